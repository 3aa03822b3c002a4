#include "dl4cpp/nn/layers/normalization.h"

#include <numbers>
#include <numeric>

#include "layers/inputs.h"

namespace dl4cpp::nn {
namespace {

const bool kHasNormalization =
    Layer::registry().add<BatchNorm>(
        "batch_norm",
        "gamma (x - mean) / sqrt(variance + epsilon) + beta for each channel. Training takes the statistics from the "
        "batch's unmasked values and keeps running averages, which inference uses. A batch with fewer than two values "
        "a channel, such as one flat row, uses the running averages too and leaves them as they are. Parameters: "
        "`gamma`, `beta`, `mean`, `var`.") &&
    Layer::registry().add<LayerNorm>("layer_norm",
                                     "gamma (x - mean) / sqrt(variance + epsilon) + beta, with statistics from each "
                                     "example by itself. Parameters: `gamma`, `beta`.") &&
    Layer::registry().add<GroupNorm>("group_norm",
                                     "As layer_norm, over each group of channels and all its real steps or pixels. "
                                     "Parameters: `gamma` and `beta`, with a value for each channel.") &&
    Layer::registry().add<RMSNorm>("rms_norm",
                                   "gamma x / sqrt(mean(x²) + epsilon), with the mean from each example by itself. "
                                   "Parameters: `gamma`.") &&
    Layer::registry().add<LocalResponseNorm>("local_response_norm",
                                             "x / (k + alpha sum(x²))^beta, summed over neighbouring channels.");

struct Moments {
  nd::Tensor mean;
  nd::Tensor variance;
};

/// Gives a vector with a value for each channel, shaped to broadcast over `x`.
nd::Tensor alongChannels(const nd::Tensor& vector, const nd::Tensor& x) {
  nd::Shape shape(x.rank(), 1);
  shape[1] = x.dim(1);
  return vector.reshape(shape);
}

nd::Tensor standardize(const nd::Tensor& x, const Moments& moments, const nd::Tensor& gamma, const nd::Tensor& beta,
                       double epsilon) {
  const nd::Tensor scale = gamma * nd::rsqrt(moments.variance + epsilon);
  return (x - alongChannels(moments.mean, x)) * alongChannels(scale, x) + alongChannels(beta, x);
}

/// Gives the number of values that `mask` shows of each channel.
nd::Tensor maskedCount(const nd::Tensor& x, const nd::Tensor& mask) {
  return nd::sum(nd::notEqual(mask, 0).castTo(x.dtype())) * (x.size() / x.dim(1) / mask.size());
}

/// Gives n / (n - 1) times the variance of each channel's n values.
nd::Tensor unbiased(const nd::Tensor& variance, const nd::Tensor& x, const nd::Tensor& mask) {
  const int64_t all = x.size() / x.dim(1);
  if (!mask.defined()) return variance * (static_cast<double>(all) / static_cast<double>(all - 1));
  const nd::Tensor count = maskedCount(x, mask);
  return variance * (nd::maximum(count, 1) / nd::maximum(count - 1, 1));
}

/// Gives each channel's moments over the values that `mask` shows, or `fallback` where those are fewer than two.
Moments maskedMoments(const nd::Tensor& x, const nd::Tensor& mask, const Moments& fallback) {
  nd::Axes axes(x.rank() - 1);
  std::iota(axes.begin() + 1, axes.end(), 2);
  const nd::Tensor count = maskedCount(x, mask);
  const nd::Tensor divisor = nd::maximum(count, 1);
  const nd::Tensor mean = nd::sum(x, axes) / divisor;
  const nd::Tensor variance = nd::sum(nd::square(applyMask(x - alongChannels(mean, x), mask)), axes) / divisor;
  const nd::Tensor enough = nd::greater(count, 1);
  return {nd::where(enough, mean, fallback.mean), nd::where(enough, variance, fallback.variance)};
}

/// Gives 1 for each value of `x` that `mask` shows, or none without a mask.
nd::Tensor realValues(const nd::Tensor& x, const nd::Tensor& mask) {
  return mask.defined() ? applyMask(nd::ones(x.shape(), x.dtype()), mask) : mask;
}

/// With `real`, the other values do not count.
nd::Tensor meanOver(const nd::Tensor& x, const nd::Axes& axes, const nd::Tensor& real) {
  return real.defined() ? nd::sum(x * real, axes, true) / nd::maximum(nd::sum(real, axes, true), 1)
                        : nd::mean(x, axes, true);
}

/// Gives `x` a mean square of 1 over `axes`.
nd::Tensor normalizeOver(const nd::Tensor& x, const nd::Axes& axes, const nd::Tensor& real, double epsilon) {
  return x * nd::rsqrt(meanOver(nd::square(x), axes, real) + epsilon);
}

/// Gives `x` mean 0 and variance 1 over `axes`.
nd::Tensor standardizeOver(const nd::Tensor& x, const nd::Axes& axes, const nd::Tensor& real, double epsilon) {
  return normalizeOver(x - meanOver(x, axes, real), axes, real, epsilon);
}

/// Checks and sorts the setting `axes`, and gives the input's sizes along them.
nd::Shape sizesAlong(const Setup& setup, nd::Axes& axes) {
  const InputType input = setup.input();
  if (axes.empty()) setup.fail("axes", "axes is empty. Give at least one, or leave it out for the channels.");
  axes = exampleAxes(setup, "axes", axes);
  std::ranges::sort(axes);
  nd::Shape shape;
  for (const int64_t axis : axes) shape.push_back(input.shape()[axis - 1]);
  return shape;
}

/// Gives gamma y + beta with those of the two that the layer has, which lie along `axes`.
nd::Tensor scaleAndShift(Pass& pass, nd::Tensor y, const nd::Axes& axes) {
  nd::Shape shape(y.rank(), 1);
  for (const int64_t axis : axes) shape[axis] = y.dim(axis);
  const auto aligned = [&](const nd::Tensor& parameter) {
    if (parameter.size() != nd::elementCount(shape)) {
      throw InputError(str("its parameters have shape ", parameter.shape(), ", which does not fit axes ", axes,
                           " of a batch of shape ", y.shape(), ". Those axes should have the parameters' sizes."));
    }
    return parameter.reshape(shape);
  };
  if (const nd::Tensor gamma = pass.parameter("gamma"); gamma.defined()) y = y * aligned(gamma);
  if (const nd::Tensor beta = pass.parameter("beta"); beta.defined()) y = y + aligned(beta);
  return y;
}

void activationField(Fields& f, Settings& settings) {
  f("activation", settings.activation, "Applied to the output; none by default, whatever the network's.");
}

void scalingFields(Fields& f, double& epsilon, bool& hasGamma, bool& hasBeta) {
  f("epsilon", epsilon, "Added to the variance.").above(0);
  f("has_gamma", hasGamma, "Whether the output is scaled.");
  f("has_beta", hasBeta, "Whether the output is shifted.");
}

}  // namespace

void BatchNorm::fields(Fields& f) {
  activationField(f, settings());
  f("decay", decay_, "running = decay × running + (1 - decay) × batch").atLeast(0).atMost(1);
  f("epsilon", epsilon_, "Added to the variance.").atLeast(0);
  f("has_gamma", hasGamma_, "Whether gamma is learnt, or stays at gamma_init.");
  f("has_beta", hasBeta_, "Whether beta is learnt, or stays at beta_init.");
  f("gamma_init", gammaInit_, "The first value of gamma.");
  f("beta_init", betaInit_, "The first value of beta.");
  f("use_log_std", useLogStd_, "Whether the running variance is kept as `log10stdev` in place of `var`.");
  f("unbiased_variance", unbiasedVariance_,
    "Whether the running variance takes in the batch's over n - 1, not over n.");
  f("zeroes_masked", zeroesMasked_, "Whether masked steps of the output are zeros, or are normalised like the others.");
  TrainableLayer::fields(f);
}

InputType BatchNorm::setUp(Setup& setup) {
  InputType input = setup.input();
  if (hasGamma_) setup.parameter("gamma", {input.size}, gammaInit_);
  if (hasBeta_) setup.parameter("beta", {input.size}, betaInit_);
  setup.statistic("mean", {input.size}, 0);
  setup.statistic(useLogStd_ ? "log10stdev" : "var", {input.size}, useLogStd_ ? 0 : 1);
  return input;
}

nd::Tensor BatchNorm::forward(Pass& pass) const {
  constexpr double kLogOfVariance = 2 * std::numbers::ln10;  // ln(variance) for each unit of log10(std)
  const nd::Tensor& mask = pass.mask();
  const auto cleared = [&](const nd::Tensor& values) { return zeroesMasked_ ? applyMask(values, mask) : values; };
  const nd::Tensor x = cleared(pass.input());
  const nd::Tensor gamma = hasGamma_ ? pass.parameter("gamma") : nd::full({x.dim(1)}, gammaInit_, x.dtype());
  const nd::Tensor beta = hasBeta_ ? pass.parameter("beta") : nd::full({x.dim(1)}, betaInit_, x.dtype());
  const Moments running{pass.parameter("mean"),
                        useLogStd_ ? nd::exp(pass.parameter("log10stdev") * kLogOfVariance) : pass.parameter("var")};
  if (!pass.training() || x.size() == x.dim(1)) {
    return cleared(activate(pass, standardize(x, running, gamma, beta, epsilon_)));
  }

  nd::BatchNormResult batch;
  if (mask.defined()) {
    const Moments moments = maskedMoments(zeroesMasked_ ? x : applyMask(x, mask), mask, running);
    batch = {standardize(x, moments, gamma, beta, epsilon_), moments.mean, moments.variance};
  } else {
    batch = nd::batchNorm(x, gamma, beta, epsilon_);
  }
  if (unbiasedVariance_) batch.variance = unbiased(batch.variance, x, mask);
  pass.update("mean", running.mean + (batch.mean - running.mean) * (1 - decay_));
  const nd::Tensor variance = running.variance + (batch.variance - running.variance) * (1 - decay_);
  pass.update(useLogStd_ ? "log10stdev" : "var", useLogStd_ ? nd::log(variance) / kLogOfVariance : variance);
  return cleared(activate(pass, batch.output));
}

void LayerNorm::fields(Fields& f) {
  activationField(f, settings());
  f("axes", axes_, "What the statistics are taken over. Axis 1 is the channels. Gamma and beta have these sizes.");
  scalingFields(f, epsilon_, hasGamma_, hasBeta_);
  TrainableLayer::fields(f);
}

InputType LayerNorm::setUp(Setup& setup) {
  const nd::Shape shape = sizesAlong(setup, axes_);
  if (hasGamma_) setup.parameter("gamma", shape, 1);
  if (hasBeta_) setup.parameter("beta", shape, 0);
  return setup.input();
}

nd::Tensor LayerNorm::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Tensor y =
      axes_ == nd::Axes{1}
          ? nd::layerNorm(x, pass.parameter("gamma"), pass.parameter("beta"), 1, epsilon_)
          : scaleAndShift(pass, standardizeOver(x, axes_, realValues(x, pass.mask()), epsilon_), axes_);
  return applyMask(activate(pass, y), pass.mask());
}

void GroupNorm::fields(Fields& f) {
  activationField(f, settings());
  f("groups", groups_, "How many groups the channels form. One for each channel is instance normalisation.").atLeast(1);
  scalingFields(f, epsilon_, hasGamma_, hasBeta_);
  TrainableLayer::fields(f);
}

InputType GroupNorm::setUp(Setup& setup) {
  InputType input = setup.input();
  if (input.size % groups_ != 0) {
    setup.fail("groups", str("groups is ", groups_, ", but must divide the channels of its input, ", input, " from ",
                             quote(setup.inputName()), '.'));
  }
  if (hasGamma_) setup.parameter("gamma", {input.size}, 1);
  if (hasBeta_) setup.parameter("beta", {input.size}, 0);
  return input;
}

nd::Tensor GroupNorm::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Shape grouped{x.dim(0), groups_, -1};
  const nd::Tensor y = pass.mask().defined() ? standardizeOver(x.reshape(grouped), {2},
                                                               realValues(x, pass.mask()).reshape(grouped), epsilon_)
                                             : nd::layerNorm(x.reshape(grouped), {}, {}, 2, epsilon_);
  return applyMask(activate(pass, scaleAndShift(pass, y.reshape(x.shape()), {1})), pass.mask());
}

void RMSNorm::fields(Fields& f) {
  activationField(f, settings());
  f("axes", axes_, "What the mean is taken over. Axis 1 is the channels. Gamma has these sizes.");
  f("epsilon", epsilon_, "Added to the mean square.").above(0);
  f("has_gamma", hasGamma_, "Whether the output is scaled.");
  TrainableLayer::fields(f);
}

InputType RMSNorm::setUp(Setup& setup) {
  const nd::Shape shape = sizesAlong(setup, axes_);
  if (hasGamma_) setup.parameter("gamma", shape, 1);
  return setup.input();
}

nd::Tensor RMSNorm::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Tensor y = normalizeOver(x, axes_, realValues(x, pass.mask()), epsilon_);
  return applyMask(activate(pass, scaleAndShift(pass, y, axes_)), pass.mask());
}

void LocalResponseNorm::fields(Fields& f) {
  f("n", n_, "The sum takes in n / 2 channels on either side, rounded down.").atLeast(1);
  f("k", k_, "Added to the sum.").above(0);
  f("alpha", alpha_, "Scales the sum. It is not divided by n.").atLeast(0);
  f("beta", beta_, "The power.");
}

InputType LocalResponseNorm::setUp(Setup& setup) { return setup.input(); }

nd::Tensor LocalResponseNorm::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const int64_t channels = x.dim(1);
  nd::Shape reach(x.rank(), 0);
  reach[1] = std::min(n_ / 2, channels - 1);
  const nd::Tensor squares = nd::pad(nd::square(x), reach, reach);
  nd::Tensor total = squares.slice(1, 0, channels);
  for (int64_t first = 1; first <= 2 * reach[1]; ++first) total = total + squares.slice(1, first, first + channels);
  return x * nd::pow(k_ + alpha_ * total, -beta_);
}

}  // namespace dl4cpp::nn
