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
  virtual std::vector<InputType::Kind> acceptedInputs() const { return {InputType::Kind::FeedForward}; }
  /// Fails if the loss or the activation cannot serve so many units.
  void requireUnits(Setup& setup, int64_t nOut) const;
  /// Adds `weight` times the loss of the pre-output `z`, if there are labels.
  void addLoss(Pass& pass, const nd::Tensor& z, double weight = 1) const;
  nd::Tensor outputOf(Pass& pass, const nd::Tensor& z) const;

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
  explicit Output(std::integral auto units, Loss function = {}) { loss(std::move(function)).nOut(units); }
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
  double alpha_ = 0.05;
  double lambda_ = 2e-4;
};

/// Several small networks side by side, which share all layers before this one. Each is dense `hidden` layers and an
/// Output, and learns from its own loss. Outside training, their pre-outputs are averaged.
class EnsembleOutput : public LayerOf<EnsembleOutput, detail::BaseOutputLayer> {
 public:
  explicit EnsembleOutput(Loss function = {}) { loss(std::move(function)); }

  EnsembleOutput& loss(Loss function) { return set(loss_, std::move(function)); }
  EnsembleOutput& members(int64_t count) { return set(members_, count); }
  EnsembleOutput& hidden(std::vector<int64_t> sizes) { return set(hidden_, std::move(sizes)); }
  EnsembleOutput& hiddenActivation(Activation function) { return set(hiddenActivation_, function); }
  EnsembleOutput& hiddenDropRate(double value) { return set(hiddenDropRate_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Tensor preOutputOf(Pass& pass, int64_t member) const;

  int64_t members_ = 4;
  std::vector<int64_t> hidden_;
  Activation hiddenActivation_ = Activation::Relu;
  double hiddenDropRate_ = 0;
};

/// Continues the series in its first input, [B, series, length], for as many steps as `nOut` has room for. It takes
/// each window's level and seasonal profile out, maps what is left linearly, and puts them back. Further inputs are
/// covariates: sequences as long as the window, sequences that span the horizon too, or rows.
/// docs/forecasts.md has the formulas.
class ForecastOutput : public LayerOf<ForecastOutput, detail::BaseOutputLayer> {
 public:
  explicit ForecastOutput(Loss function = Loss::MAE) { loss(std::move(function)); }

  ForecastOutput& loss(Loss function) { return set(loss_, std::move(function)); }
  /// Sets the steps after which the series repeat.
  ForecastOutput& season(int64_t steps) { return set(season_, steps); }
  /// Sets the drop rate of the linear map's inputs. Near 1, the forecast is little more than the level and the profile.
  ForecastOutput& shrinkage(double value) { return set(shrinkage_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  std::optional<int64_t> forecastSeason() const override { return season_; }

 private:
  int64_t horizonFor(int64_t series) const { return loss_->labelSize(outputSize()) / series; }

  int64_t season_ = 1;
  double shrinkage_ = 0;
};

/// An activation and a loss without parameters, on rows, sequences, images and volumes. Each has the setters `loss`
/// and `activation`.
using LossLayer = detail::LossLayerFor<InputType::Kind::FeedForward>;
using RnnLossLayer = detail::LossLayerFor<InputType::Kind::Recurrent>;
using CnnLossLayer = detail::LossLayerFor<InputType::Kind::Convolutional>;
using Cnn3DLossLayer = detail::LossLayerFor<InputType::Kind::Convolutional3D>;

}  // namespace dl4cpp::nn
