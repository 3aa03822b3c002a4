#pragma once

#include "dl4cpp/nn/config.h"

// Layers that are made of other layers. A part's parameters have its name and a dot in front, as in `tower_hidden.W`.
namespace dl4cpp::nn {

class ComputationGraph;

/// Layers with connections of their own, as one layer. It can be `Frozen` or `Shared` like any other.
class Subnetwork : public LayerOf<Subnetwork> {
 public:
  Subnetwork() = default;
  /// The first layer reads `inputs`, and the last gives the output.
  explicit Subnetwork(std::vector<Vertex> layers, std::vector<std::string> inputs = {"input"});
  /// Takes a network up to the layer `output`, which by default is its only output. The layers keep their settings but
  /// for their updaters, since the network around them trains them.
  explicit Subnetwork(const GraphConfig& config, const std::string& output = {});
  /// This also starts from a copy of the network's present parameters. A model file keeps those, and YAML does not.
  explicit Subnetwork(const ComputationGraph& network, const std::string& output = {});

  /// Gives the name of the block that a config wrote it out from, if any.
  const std::string& block() const { return block_; }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

  const Loss* lossFunction() const override { return last() != nullptr ? last()->lossFunction() : nullptr; }
  void setLossFunction(const Loss& loss) override { layers_.back().layer->innermost().setLossFunction(loss); }
  bool labelsEachStep() const override { return last() != nullptr && last()->labelsEachStep(); }
  std::optional<Activation> outputActivation() const override;
  std::optional<int64_t> vocabularySize() const override;
  void setVocabularySize(int64_t size) override { layers_.front().layer->setVocabularySize(size); }
  int64_t minimumBatch() const override;
  std::vector<Layer*> parts() override;
  /// Freezes the layers that cannot be adapted, unless none can.
  bool setLora(const Lora& lora) override;

 private:
  const Layer* last() const { return layers_.empty() || !layers_.back().layer ? nullptr : &*layers_.back().layer; }
  /// Gives the position of the vertex whose layer and parameters the one at `index` uses.
  size_t ownerAt(size_t index) const;

  std::string block_;
  std::vector<std::string> inputs_{"input"};
  std::vector<Vertex> layers_;
  Named<nd::Tensor> start_;
};

/// Copies of a layer, each with parameters of its own. Each takes the output of the one before as its first input.
class Repeat : public LayerOf<Repeat> {
 public:
  Repeat() = default;
  Repeat(int64_t times, AnyLayer layer) : times_(times), layer_(std::move(layer)) {}

  int64_t times() const { return times_; }
  const Layer& layer() const { return *layer_; }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

  std::optional<Activation> outputActivation() const override;
  int64_t minimumBatch() const override { return layer_ ? layer_->minimumBatch() : 1; }
  std::vector<Layer*> parts() override { return {&*layer_}; }
  bool setLora(const Lora& lora) override { return layer_->setLora(lora); }

 private:
  int64_t times_ = 1;
  AnyLayer layer_;
  std::vector<AnyLayer> copies_;
};

}  // namespace dl4cpp::nn
