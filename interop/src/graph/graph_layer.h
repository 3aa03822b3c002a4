#pragma once

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/layer.h"

namespace dl4cpp::interop {

/// A graph of ops as a layer. Its weights are placeholders, which the layer's parameters feed.
class GraphLayer : public nn::LayerOf<GraphLayer, nn::TrainableLayer> {
 public:
  using Names = nd::Graph::Names;

  /// What a model file stores of the layer.
  struct Description {
    void fields(Fields& f);

    std::string graph;  ///< This is JSON, which keeps the network's config small in nodes.
    Names inputs;
    Names weights;  ///< Parameter `W0` feeds the first, and so on.
    Names frozen;
    Names channelsLast;  ///< These are among the inputs and the output.
  };

  GraphLayer() = default;
  explicit GraphLayer(Description description) : description_(std::move(description)) {}

  /// A graph may take only the batch size that it was traced with.
  std::optional<int64_t> batchSize() const;

  void fields(Fields& f) override;
  nn::InputType setUp(nn::Setup& setup) override;
  nd::Tensor forward(nn::Pass& pass) const override;

 private:
  /// Takes and gives tensors with their channels first.
  nd::Tensor apply(const nd::Tensors& inputs, nd::NamedTensors feeds) const;
  /// Returns the shape of the output if each size that the inputs leave open is `standIn`.
  nd::Shape outputShape(const nn::InputTypes& inputs, int64_t standIn) const;

  Description description_;
  nd::Graph graph_;
};

}  // namespace dl4cpp::interop
