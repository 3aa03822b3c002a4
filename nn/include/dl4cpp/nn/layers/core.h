#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// activation(x W + b). An image is flattened first, and a sequence is mapped step by step.
class Dense : public LayerOf<Dense, FeedForwardLayer> {
 public:
  Dense() = default;
  explicit Dense(int64_t units, std::optional<Activation> function = {}) {
    nOut(units).settings().activation = std::move(function);
  }

  /// Standardises x W over the units and scales it by a gain `g` before the bias is added.
  Dense& hasLayerNorm(bool value) { return set(hasLayerNorm_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  bool setLora(const Lora& lora) override {
    lora_ = lora;
    return true;
  }

 private:
  bool hasLayerNorm_ = false;
  std::optional<Lora> lora_;
};

/// Applies an activation function. Given none, it takes the network's.
class ActivationLayer : public LayerOf<ActivationLayer> {
 public:
  ActivationLayer() = default;
  explicit ActivationLayer(Activation function) : activation_(function) {}

  ActivationLayer& activation(Activation function) { return set(activation_, function); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  std::optional<Activation> outputActivation() const override { return activation_; }

 private:
  std::optional<Activation> activation_;
};

/// Keeps a layer's parameters as they are and runs it as in inference. Gradients still flow through it.
class Frozen : public LayerOf<Frozen, WrapperLayer> {
 public:
  using LayerOf::LayerOf;

  /// With true, the layer is told when the network trains, so that its dropout still acts.
  Frozen& keepsMode(bool value) { return set(keepsMode_, value); }
  bool keepsMode() const { return keepsMode_; }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  bool keepsMode_ = false;
};

/// Applies the layer named `original`, with the same parameters, to other inputs.
class Shared : public LayerOf<Shared> {
 public:
  Shared() = default;
  explicit Shared(std::string original) : original_(std::move(original)) {}

  const std::string& original() const { return original_; }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  std::string original_;
};

}  // namespace dl4cpp::nn
