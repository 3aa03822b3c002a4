#pragma once

#include "dl4cpp/nn/layers/subnetwork.h"

// The blocks that most networks are stacked from. Their training settings hold for all the layers in them.
namespace dl4cpp::nn {
namespace detail {

/// A layer that works out a subnetwork from its settings and its input.
class Block : public TrainableLayer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) final;
  nd::Tensor forward(Pass& pass) const final;
  std::optional<Activation> outputActivation() const final { return body_.outputActivation(); }

 protected:
  virtual std::vector<Vertex> layersFor(Setup& setup) = 0;

  /// Adds the last of `layers` to `skipped`, after stochastic depth.
  void addSum(std::vector<Vertex>& layers, const std::string& suffix, const std::string& skipped) const;

  double dropPathRate_ = 0;
  std::optional<Lora> lora_;

 private:
  Subnetwork body_;
};

class ConvolutionalBlock : public Block {
 public:
  void fields(Fields& f) override;
  int64_t minimumBatch() const override { return 2; }

 protected:
  /// Fills in `nOut`, and tells whether the output has the shape of the input.
  bool keepsShape(Setup& setup);

  std::optional<int64_t> nOut_;
  int64_t stride_ = 1;
  int64_t kernel_ = 3;
};

template <class Self>
class ConvolutionalBlockOf : public LayerOf<Self, ConvolutionalBlock> {
 public:
  /// The default is the number of channels of the input.
  Self& nOut(int64_t channels) { return this->set(this->nOut_, channels); }  // NOLINT(*-shadowing-base-method)
  Self& stride(int64_t step) { return this->set(this->stride_, step); }
  Self& kernelSize(int64_t size) { return this->set(this->kernel_, size); }
  /// Sets the share of examples for which training skips the block.
  Self& dropPathRate(double rate) { return this->set(this->dropPathRate_, rate); }
};

}  // namespace detail

/// ResNet's block: relu(f(x) + x), where f is two convolutions, each with a BatchNorm. Where the shape changes, x goes
/// through a 1x1 convolution and a BatchNorm.
class Residual : public detail::ConvolutionalBlockOf<Residual> {
 public:
  /// With true, f is ResNet-50's: 1x1 convolutions down to a quarter of the channels and back, around one more.
  Residual& bottleneck(bool value) { return set(bottleneck_, value); }

  void fields(Fields& f) override;

 private:
  std::vector<Vertex> layersFor(Setup& setup) override;

  bool bottleneck_ = false;
};

/// MobileNetV2's block: a 1x1 convolution that expands the channels, a depthwise one, and a linear 1x1 one, each with a
/// BatchNorm. The input is added if it has the output's shape. The default activation is ReLU6.
class InvertedResidual : public detail::ConvolutionalBlockOf<InvertedResidual> {
 public:
  InvertedResidual& expansion(int64_t factor) { return set(expansion_, factor); }

  void fields(Fields& f) override;

 private:
  std::vector<Vertex> layersFor(Setup& setup) override;

  int64_t expansion_ = 6;
};

/// x + attention(norm(x)), and then x + dense(activation(dense(norm(x)))). The default activation is GELU.
class Transformer : public LayerOf<Transformer, detail::Block> {
 public:
  enum class Norm : uint8_t { LayerNorm, RMSNorm };

  Transformer& nHeads(int64_t count) { return set(nHeads_, count); }
  /// These three are those of `SelfAttention`.
  Transformer& nKeyValueHeads(int64_t count) { return set(nKeyValueHeads_, count); }
  Transformer& causal(bool value) { return set(causal_, value); }
  Transformer& rotary(double base = 10'000) { return set(rotaryBase_, base); }
  /// Sets the size between the two dense layers, which by default is four times the input's.
  Transformer& hiddenSize(int64_t size) { return set(hiddenSize_, size); }
  Transformer& norm(Norm kind) { return set(norm_, kind); }
  /// With false, each norm comes after its sum, as in BERT.
  Transformer& normFirst(bool value) { return set(normFirst_, value); }
  /// Sets the dropout of each branch's output.
  Transformer& residualDropRate(double rate) { return set(residualDropRate_, rate); }
  Transformer& dropPathRate(double rate) { return set(dropPathRate_, rate); }

  void fields(Fields& f) override;
  bool setLora(const Lora& lora) override {
    lora_ = lora;
    return true;
  }

 private:
  std::vector<Vertex> layersFor(Setup& setup) override;

  int64_t nHeads_ = 1;
  std::optional<int64_t> nKeyValueHeads_;
  bool causal_ = false;
  std::optional<double> rotaryBase_;
  std::optional<int64_t> hiddenSize_;
  Norm norm_ = Norm::LayerNorm;
  bool normFirst_ = true;
  double residualDropRate_ = 0;
};
std::vector<std::string> enumNames(Transformer::Norm);

}  // namespace dl4cpp::nn
