#include "dl4cpp/nn/settings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/tagged.h"
#include "dl4cpp/nd/ops.h"

namespace dl4cpp::nn {
namespace {

/// Sets dropped values to Selu's lower limit, then restores a mean of 0 and a variance of 1.
nd::Tensor alphaDropout(const nd::Tensor& x, const nd::Tensor& kept, double keep) {
  constexpr double kLimit = -1.0507009873554805 * 1.6732632423543772;
  const double scale = 1 / std::sqrt(keep + kLimit * kLimit * keep * (1 - keep));
  return nd::where(kept, x, kLimit) * scale - scale * (1 - keep) * kLimit;
}

nd::Tensor drop(const nd::Tensor& x, Dropout::Kind kind, double keep, nd::Random& random) {
  if (kind == Dropout::Kind::Gaussian) return x * random.normal(x.shape(), 1, std::sqrt((1 - keep) / keep), x.dtype());
  nd::Shape shape = x.shape();
  if (kind == Dropout::Kind::Spatial && shape.size() > 2) std::fill(shape.begin() + 2, shape.end(), 1);
  // The mask is drawn with its channels last, as kernels lay out sequences and images.
  const bool hasPositions = shape.size() > 2;
  if (hasPositions) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  nd::Tensor kept = random.bernoulli(shape, keep, x.dtype());
  if (hasPositions) kept = kept.moveAxis(-1, 1);
  return kind == Dropout::Kind::Alpha ? alphaDropout(x, kept, keep) : x * (kept * (1 / keep));
}

nd::Axes incomingAxes(int64_t rank) {
  if (rank <= 2) return rank == 0 ? nd::Axes{} : nd::Axes{0};
  nd::Axes axes(rank - 1);
  std::iota(axes.begin(), axes.end(), 1);
  return axes;
}

}  // namespace

std::vector<std::string> enumNames(ConvolutionMode /*mode*/) { return {"truncate", "strict", "same", "causal"}; }

std::vector<std::string> enumNames(GradientNormalization /*kind*/) {
  return {"none",
          "renormalize_l2_per_layer",
          "renormalize_l2_per_param_type",
          "clip_element_wise_absolute_value",
          "clip_l2_per_layer",
          "clip_l2_per_param_type",
          "clip_value",
          "clip_norm",
          "clip_global_norm"};
}

std::vector<std::string> enumNames(Dropout::Kind /*kind*/) { return {"plain", "spatial", "gaussian", "alpha"}; }

nd::Tensor Dropout::operator()(const nd::Tensor& x, nd::Random& random) const {
  const double keep = keepProbability.value_or(1 - dropRate.value_or(0));
  const nd::Tensor y = keep < 1 ? drop(x, kind.value_or(Kind::Plain), keep, random) : x;
  return noiseStddev > 0.0 ? y + random.normal(x.shape(), 0, *noiseStddev, x.dtype()) : y;
}

void Dropout::fields(Fields& f) {
  f("drop_rate", dropRate, "The share of the layer's input that is dropped in training.").atLeast(0).below(1);
  f("keep_probability", keepProbability, "Instead of drop_rate, the share that is kept.").above(0).atMost(1);
  f("dropout_type", kind, "How values are dropped; plain by default.");
  f("noise_stddev", noiseStddev, "Of Gaussian noise that is added to the layer's input in training.").atLeast(0);
}

void Dropout::check() const {
  if (dropRate && keepProbability) throw InputError(R"(give "drop_rate" or "keep_probability", not both.)");
  if (kind && !dropRate && !keepProbability) {
    throw InputError(R"("dropout_type" needs a "drop_rate" or a "keep_probability".)");
  }
}

std::vector<std::string> enumNames(Constraint::Kind /*kind*/) {
  return {"max_norm", "min_max_norm", "unit_norm", "non_negative"};
}

Constraint Constraint::maxNorm(double max, nd::Axes axes) {
  return {.kind = Kind::MaxNorm, .max = max, .axes = std::move(axes)};
}

Constraint Constraint::minMaxNorm(double min, double max, double rate, nd::Axes axes) {
  return {.kind = Kind::MinMaxNorm, .min = min, .max = max, .rate = rate, .axes = std::move(axes)};
}

Constraint Constraint::unitNorm(nd::Axes axes) { return {.kind = Kind::UnitNorm, .axes = std::move(axes)}; }

Constraint Constraint::nonNegative() { return {.kind = Kind::NonNegative}; }

nd::Tensor Constraint::operator()(const nd::Tensor& parameter) const {
  if (kind == Kind::NonNegative) return nd::relu(parameter);
  const nd::Tensor w = shape.empty() ? parameter : parameter.reshape(shape);
  const nd::Tensor norm = nd::norm2(w, axes.empty() ? incomingAxes(w.rank()) : axes, true);
  if (kind == Kind::UnitNorm)
    return (w / (epsilon ? norm + *epsilon : nd::where(norm, norm, 1))).reshape(parameter.shape());

  constexpr double kEpsilon = 1e-6;
  nd::Tensor allowed = nd::clip(norm, min.value_or(0), max.value_or(HUGE_VAL));
  if (rate && *rate < 1) allowed = allowed * *rate + norm * (1 - *rate);
  return (w * (allowed / (norm + epsilon.value_or(kEpsilon)))).reshape(parameter.shape());
}

void Constraint::fields(Fields& f) {
  f("type", kind, "The rule.").required().shorthand();
  f("min", min, "The minimum norm.").atLeast(0);
  f("max", max, "The maximum norm.").above(0);
  f("rate", rate, "How much of the way to the allowed norm a step goes; 1 by default.").above(0).atMost(1);
  f("axes", axes, "What a norm is taken over; by default each unit's incoming weights.");
  f("parameters", parameters, "Names such as W and b; by default the layer's weights.");
  f("shape", shape, "What the parameter is reshaped to before its axes are counted.").atLeast(1);
  f("epsilon", epsilon, "Added to a norm that is divided by; 1e-6 by default, and none under unit_norm.").above(0);
}

void Constraint::check() const {
  const Node type = toNode(kind);
  const bool bounded = kind == Kind::MaxNorm || kind == Kind::MinMaxNorm;
  allowOnly(kind == Kind::MinMaxNorm, min, "min", type);
  allowOnly(bounded, max, "max", type);
  allowOnly(bounded, rate, "rate", type);
  if (bounded && !max) throw InputError(str(type.asString(), R"( needs a "max".)"));
  if (min > max) throw InputError(R"("min" is above "max".)");
}

void Penalty::fields(Fields& f) {
  f("parameters", parameters, "Names such as RW and gamma.").required();
  f("l1", l1, "The score gains l1 sum|w|.").atLeast(0);
  f("l2", l2, "The score gains l2 / 2 sum(w^2).").atLeast(0);
}

void WeightNoise::fields(Fields& f) {
  f("distribution", distribution, "What is drawn, written as a weight_init is.").required();
  f("additive", additive, "Whether the draws are added, or multiply the weights.");
}

void Settings::inherit(const Settings& defaults) {
  const auto fill = [&](auto... members) {
    ((this->*members = this->*members ? this->*members : defaults.*members), ...);
  };
  using S = Settings;
  fill(&S::activation, &S::convolutionMode, &S::weightInit, &S::biasInit, &S::updater, &S::biasUpdater, &S::l1, &S::l2,
       &S::weightDecay, &S::l1Bias, &S::l2Bias, &S::weightDecayBias, &S::weightDecayAppliesRate,
       &S::gradientNormalization, &S::gradientNormalizationThreshold, &S::constraints, &S::weightDropRate,
       &S::weightNoiseStddev, &S::penalties, &S::decoupledWeightDecay, &S::emaDecay, &S::learningRateMultiplier,
       &S::weightNoise, &S::biasNoise);
  if (!dropout.isSet()) dropout = defaults.dropout;
}

void Settings::fields(Fields& f) {
  f("activation", activation, "Of the dense, convolutional and recurrent layers.");
  f("convolution_mode", convolutionMode, "The mode of the convolution and pooling layers.");
  dropout.fields(f);
  trainingFields(f);
}

void Settings::trainingFields(Fields& f) {
  f("weight_init", weightInit, "How weights start; xavier by default.");
  f("bias_init", biasInit, "What biases start at; 0 by default.");
  f("updater", updater, "Sgd by default.");
  f("bias_updater", biasUpdater, "For the biases, in place of the updater.");
  f("learning_rate_multiplier", learningRateMultiplier, "Scales every step of the updater and of weight decay.")
      .atLeast(0);
  f("l1", l1, "The score gains l1 sum|w|.").atLeast(0);
  f("l2", l2, "The score gains l2 / 2 sum(w^2).").atLeast(0);
  f("weight_decay", weightDecay, "As l2, but it shrinks the weights without passing through the updater.").atLeast(0);
  f("l1_bias", l1Bias, "l1 for the biases.").atLeast(0);
  f("l2_bias", l2Bias, "l2 for the biases.").atLeast(0);
  f("weight_decay_bias", weightDecayBias, "weight_decay for the biases.").atLeast(0);
  f("weight_decay_applies_rate", weightDecayAppliesRate,
    "Whether decay is scaled by the learning rate; true by default.");
  f("penalties", penalties, "The l1 and l2 of single parameters, in place of the layer's.");
  f("decoupled_weight_decay", decoupledWeightDecay,
    "Each step shrinks every trained parameter by this times the learning rate. It is no part of the score.")
      .atLeast(0);
  f("ema_decay", emaDecay, "A run validates and saves a moving average of the parameters, with this decay a step.")
      .above(0)
      .below(1);
  f("gradient_normalization", gradientNormalization, "How the layer's gradient is limited.");
  f("gradient_normalization_threshold", gradientNormalizationThreshold, "Its limit; 1 by default.").above(0);
  f("constraints", constraints, "Rules that are enforced after every update.");
  f("weight_drop_rate", weightDropRate, "The share of weights that a training step drops.").atLeast(0).below(1);
  f("weight_noise_stddev", weightNoiseStddev, "Of Gaussian noise that a training step adds to weights.").atLeast(0);
  f("weight_noise", weightNoise,
    "Noise of any distribution, which a training step adds to weights or multiplies them by.");
  f("bias_noise", biasNoise, "Whether the three settings above also reach the biases.");
}

void Settings::check() const { dropout.check(); }

}  // namespace dl4cpp::nn
