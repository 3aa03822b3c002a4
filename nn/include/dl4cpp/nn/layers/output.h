#pragma once

#include "dl4cpp/nn/layer.h"
#include "dl4cpp/nn/loss.h"

// Layers that take labels. The loss is MCXENT unless set, and the activation is the one that the loss implies.
// A sequence's loss is summed over time, and an image's over its pixels.
namespace dl4cpp::nn {
namespace detail {

/// What the output layers with parameters have in common.
class BaseOutputLayer : public FeedForwardLayer {
 public:
  void fields(Fields& f) override;
  void inherit(const Settings& defaults) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  const Loss* lossFunction() const override { return &loss_; }
  void setLossFunction(const Loss& loss) override { loss_ = loss; }

 protected:
  virtual std::vector<InputType::Kind> acceptedInputs() const = 0;

  Loss loss_;
};

/// What the loss layers have in common: an activation and a loss, without parameters.
class BaseLossLayer : public Layer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  const Loss* lossFunction() const override { return &loss_; }
  void setLossFunction(const Loss& loss) override { loss_ = loss; }
  bool labelsEachStep() const override { return inputKind() == InputType::Kind::Recurrent; }
  std::optional<Activation> outputActivation() const override { return activation_; }

 protected:
  virtual InputType::Kind inputKind() const = 0;

  Loss loss_;
  std::optional<Activation> activation_;
};

template <InputType::Kind kKind>
class LossLayerFor : public LayerOf<LossLayerFor<kKind>, BaseLossLayer> {
 public:
  explicit LossLayerFor(Loss function = {}) { loss(std::move(function)); }
  LossLayerFor& loss(Loss function) { return this->set(this->loss_, std::move(function)); }
  LossLayerFor& activation(Activation function) { return this->set(this->activation_, function); }

 private:
  InputType::Kind inputKind() const override { return kKind; }
};

}  // namespace detail

/// A Dense layer and a loss.
class Output : public LayerOf<Output, detail::BaseOutputLayer> {
 public:
  explicit Output(Loss function = {}) { loss(std::move(function)); }
  Output& loss(Loss function) { return set(loss_, std::move(function)); }

 private:
  std::vector<InputType::Kind> acceptedInputs() const override;
};

/// A Dense layer and a loss at every step of a sequence.
class RnnOutput : public LayerOf<RnnOutput, detail::BaseOutputLayer> {
 public:
  explicit RnnOutput(Loss function = {}) { loss(std::move(function)); }
  RnnOutput& loss(Loss function) { return set(loss_, std::move(function)); }

  bool labelsEachStep() const override { return true; }

 private:
  std::vector<InputType::Kind> acceptedInputs() const override;
};

/// An Output that also draws each example's features toward the running centre `cL` of its class.
class CenterLossOutput : public LayerOf<CenterLossOutput, detail::BaseOutputLayer> {
 public:
  explicit CenterLossOutput(Loss function = {}) { loss(std::move(function)); }
  CenterLossOutput& loss(Loss function) { return set(loss_, std::move(function)); }
  /// Sets how fast the centres move.
  CenterLossOutput& alpha(double value) { return set(alpha_, value); }
  /// The loss gains lambda / 2 |x - centre|^2.
  CenterLossOutput& lambda(double value) { return set(lambda_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  std::vector<InputType::Kind> acceptedInputs() const override;

  double alpha_ = 0.05;
  double lambda_ = 2e-4;
};

/// An activation and a loss without parameters, on rows, sequences, images and volumes. Each has the setters `loss`
/// and `activation`.
using LossLayer = detail::LossLayerFor<InputType::Kind::FeedForward>;
using RnnLossLayer = detail::LossLayerFor<InputType::Kind::Recurrent>;
using CnnLossLayer = detail::LossLayerFor<InputType::Kind::Convolutional>;
using Cnn3DLossLayer = detail::LossLayerFor<InputType::Kind::Convolutional3D>;

}  // namespace dl4cpp::nn
