#pragma once

#include <optional>
#include <vector>

#include "dl4cpp/nn/activation.h"
#include "dl4cpp/nn/updater.h"
#include "dl4cpp/nn/weight_init.h"

namespace dl4cpp::nn {

/// How a window meets the ends of its input. docs/layers.md has the sizes.
enum class ConvolutionMode : uint8_t {
  Truncate,  ///< What does not fill a last window is left out.
  Strict,    ///< Input that does not fill a last window is an error.
  Same,      ///< Padding makes the output the input over the stride, rounded up.
  Causal,    ///< All of that padding is at the start, so that no step sees a later one.
};
std::vector<std::string> enumNames(ConvolutionMode);

/// How a layer's gradient g is limited, by a threshold t.
enum class GradientNormalization : uint8_t {
  None,
  RenormalizeL2PerLayer,         ///< g / |g|
  RenormalizeL2PerParamType,     ///< This does the same for each parameter by itself.
  ClipElementWiseAbsoluteValue,  ///< Each element is clamped to [-t, t].
  ClipL2PerLayer,                ///< g t / |g| where |g| is above t.
  ClipL2PerParamType,
  // The others act on a gradient that includes those of l1 and l2, as Keras and PyTorch do.
  ClipValue,       ///< Each element is clamped.
  ClipNorm,        ///< The norm of each parameter's gradient is limited.
  ClipGlobalNorm,  ///< One norm is taken over all layers that have this setting.
};
std::vector<std::string> enumNames(GradientNormalization);

/// Random noise on a layer's input in training. It keeps the mean, so inference needs no correction.
struct Dropout {
  enum class Kind : uint8_t {
    Plain,
    Spatial,   ///< Whole channels are dropped.
    Gaussian,  ///< Values are multiplied by a normal draw of mean 1 and variance rate / (1 - rate).
    Alpha,     ///< This keeps the variance of Selu activations too.
  };

  /// Tells whether any field was given, even one to turn dropout off.
  bool isSet() const { return dropRate || keepProbability || noiseStddev; }
  [[nodiscard]] nd::Tensor operator()(const nd::Tensor& x, nd::Random& random) const;

  void fields(Fields& f);
  void check() const;

  std::optional<Kind> kind;
  std::optional<double> dropRate;
  std::optional<double> keepProbability;  ///< Give this or `dropRate`, not both.
  std::optional<double> noiseStddev;      ///< Gaussian noise of this deviation is added.
};
std::vector<std::string> enumNames(Dropout::Kind);

/// A rule that is enforced on parameters after every update.
struct Constraint {
  enum class Kind : uint8_t { MaxNorm, MinMaxNorm, UnitNorm, NonNegative };

  static Constraint maxNorm(double max, nd::Axes axes = {});
  static Constraint minMaxNorm(double min, double max, double rate = 1, nd::Axes axes = {});
  static Constraint unitNorm(nd::Axes axes = {});
  static Constraint nonNegative();

  [[nodiscard]] nd::Tensor operator()(const nd::Tensor& parameter) const;

  void fields(Fields& f);
  void check() const;

  Kind kind = Kind::MaxNorm;
  std::optional<double> min;
  std::optional<double> max;
  std::optional<double> rate;  ///< A step goes this share of the way to the allowed norm, by default all.
  /// Norms are taken over these axes. The default is each unit's incoming weights: axis 0 of a matrix, and otherwise
  /// all but axis 0.
  nd::Axes axes;
  /// These are names such as `W` and `b`. The default is the layer's weights.
  std::vector<std::string> parameters;
  nd::Shape shape;                ///< If this is given, `axes` are those of the parameter reshaped to it.
  std::optional<double> epsilon;  ///< This is added to a norm that is divided by.
};
std::vector<std::string> enumNames(Constraint::Kind);

/// The l1 and l2 of single parameters, in place of those of their layer.
struct Penalty {
  void fields(Fields& f);

  std::vector<std::string> parameters;  ///< These are names such as `RW` and `gamma`.
  double l1 = 0;
  double l2 = 0;
};

/// Random draws that each training step adds to the weights, or multiplies them by.
struct WeightNoise {
  void fields(Fields& f);

  WeightInit distribution = WeightInit::Zero;
  bool additive = true;
};

/// What a layer may set for itself, and the network for all its layers. What is empty falls back on the network's.
struct Settings {
  /// Fills in what is empty here.
  void inherit(const Settings& defaults);

  /// Lists all settings, as in `model.defaults`.
  void fields(Fields& f);
  /// Lists the settings that concern parameters.
  void trainingFields(Fields& f);
  void check() const;

  std::optional<Activation> activation;
  Dropout dropout;
  std::optional<ConvolutionMode> convolutionMode;

  std::optional<WeightInit> weightInit;
  std::optional<double> biasInit;
  AnyUpdater updater;
  AnyUpdater biasUpdater;
  std::optional<Schedule> l1;
  std::optional<Schedule> l2;
  std::optional<Schedule> weightDecay;
  std::optional<Schedule> l1Bias;
  std::optional<Schedule> l2Bias;
  std::optional<Schedule> weightDecayBias;
  std::optional<bool> weightDecayAppliesRate;
  std::optional<GradientNormalization> gradientNormalization;
  std::optional<double> gradientNormalizationThreshold;
  std::optional<std::vector<Constraint>> constraints;
  std::optional<double> weightDropRate;
  std::optional<double> weightNoiseStddev;
  std::optional<std::vector<Penalty>> penalties;
  std::optional<Schedule> decoupledWeightDecay;
  std::optional<double> emaDecay;
  std::optional<double> learningRateMultiplier;
  std::optional<WeightNoise> weightNoise;
  std::optional<bool> biasNoise;
};

/// Chainable setters for a class that has `Settings& settings()`.
template <class Self>
class SettingsSetters {
 public:
  Self& activation(Activation value) { return put(&Settings::activation, value); }
  Self& weightInit(WeightInit value) { return put(&Settings::weightInit, value); }
  Self& biasInit(double value) { return put(&Settings::biasInit, value); }
  Self& updater(AnyUpdater value) { return put(&Settings::updater, std::move(value)); }
  Self& biasUpdater(AnyUpdater value) { return put(&Settings::biasUpdater, std::move(value)); }
  Self& l1(Schedule value) { return put(&Settings::l1, std::move(value)); }
  Self& l2(Schedule value) { return put(&Settings::l2, std::move(value)); }
  Self& l1Bias(Schedule value) { return put(&Settings::l1Bias, std::move(value)); }
  Self& l2Bias(Schedule value) { return put(&Settings::l2Bias, std::move(value)); }
  Self& weightDecay(Schedule value, bool appliesRate = true) {
    put(&Settings::weightDecayAppliesRate, appliesRate);
    return put(&Settings::weightDecay, std::move(value));
  }
  Self& weightDecayBias(Schedule value) { return put(&Settings::weightDecayBias, std::move(value)); }
  Self& gradientNormalization(GradientNormalization kind, double threshold = 1) {
    put(&Settings::gradientNormalizationThreshold, threshold);
    return put(&Settings::gradientNormalization, kind);
  }
  Self& constraints(std::vector<Constraint> value) { return put(&Settings::constraints, std::move(value)); }
  Self& penalties(std::vector<Penalty> value) { return put(&Settings::penalties, std::move(value)); }
  /// Sets AdamW's decay, which shrinks every trained parameter and is no part of the score.
  Self& decoupledWeightDecay(Schedule value) { return put(&Settings::decoupledWeightDecay, std::move(value)); }
  /// Keeps an exponential moving average of the trained parameters, for `ComputationGraph::averagedParams`.
  Self& emaDecay(double value) { return put(&Settings::emaDecay, value); }
  /// Scales every step of the updater and of weight decay.
  Self& learningRateMultiplier(double value) { return put(&Settings::learningRateMultiplier, value); }
  Self& dropout(Dropout value) { return put(&Settings::dropout, value); }
  Self& dropRate(double value) { return dropout({.dropRate = value}); }
  Self& keepProbability(double value) { return dropout({.keepProbability = value}); }
  /// Sets DropConnect: the share of weights that each training step sets to zero.
  Self& weightDropRate(double value) { return put(&Settings::weightDropRate, value); }
  Self& weightNoiseStddev(double value) { return put(&Settings::weightNoiseStddev, value); }
  Self& weightNoise(WeightNoise value) { return put(&Settings::weightNoise, value); }
  /// With true, the biases get the noise and the DropConnect of the weights too.
  Self& biasNoise(bool value) { return put(&Settings::biasNoise, value); }

 private:
  template <class Member, class Value>
  Self& put(Member Settings::* member, Value value) {
    auto& self = static_cast<Self&>(*this);
    self.settings().*member = std::move(value);
    return self;
  }
};

}  // namespace dl4cpp::nn
