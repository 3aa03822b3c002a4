#include "dl4cpp/nn/layers/normalization.h"

#include <numbers>
#include <numeric>

#include "layers/axes.h"

namespace dl4cpp::nn {
namespace {

const bool kRegistered =
    Layer::registry().add<BatchNorm>(
        "batch_norm",
        "gamma (x - mean) / sqrt(variance + epsilon) + beta for each channel. Training takes the statistics from the "
        "batch's unmasked values and keeps running averages, which inference uses. A batch with fewer than two values "
        "a channel, such as one flat row, uses the running averages too and leaves them as they are. Parameters: "
        "`gamma`, `beta`, `mean`, `var`.") &&
    Layer::registry().add<LayerNorm>("layer_norm",
                                     "gamma (x - mean) / sqrt(variance + epsilon) + beta, with statistics from each "
                                     "example by itself. Parameters: `gamma`, `beta`.") &&
    Layer::registry().add<LocalResponseNorm>("local_response_norm",
                                             "x / (k + alpha sum(x²))^beta, summed over neighbouring channels.");

struct Moments {
  nd::Tensor mean;
  nd::Tensor variance;
};

/// A vector with a value for each channel, shaped to broadcast over `x`.
nd::Tensor perChannel(const nd::Tensor& vector, const nd::Tensor& x) {
  nd::Shape shape(x.rank(), 1);
  shape[1] = x.dim(1);
  return vector.reshape(shape);
}

nd::Tensor standardize(const nd::Tensor& x, const Moments& moments, const nd::Tensor& gamma, const nd::Tensor& beta,
                       double epsilon) {
  const nd::Tensor scale = gamma * nd::rsqrt(moments.variance + epsilon);
  return (x - perChannel(moments.mean, x)) * perChannel(scale, x) + perChannel(beta, x);
}

/// Each channel's moments over the values that `mask` shows, or `fallback` where those are fewer than two.
Moments maskedMoments(const nd::Tensor& x, const nd::Tensor& mask, const Moments& fallback) {
  nd::Axes axes(x.rank() - 1);
  std::iota(axes.begin() + 1, axes.end(), 2);
  const nd::Tensor count = nd::sum(nd::notEqual(mask, 0).castTo(x.dtype())) * (x.size() / x.dim(1) / mask.size());
  const nd::Tensor divisor = nd::maximum(count, 1);
  const nd::Tensor mean = nd::sum(x, axes) / divisor;
  const nd::Tensor variance = nd::sum(nd::square(applyMask(x - perChannel(mean, x), mask)), axes) / divisor;
  const nd::Tensor enough = nd::greater(count, 1);
  return {nd::where(enough, mean, fallback.mean), nd::where(enough, variance, fallback.variance)};
}

/// Layer normalisation over several axes, which are moved to the end and joined.
nd::Tensor normalizeAxes(nd::Tensor x, const nd::Axes& axes, const nd::Tensor& gamma, const nd::Tensor& beta,
                         double epsilon) {
  nd::Axes order;
  nd::Shape rows;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) continue;
    order.push_back(axis);
    rows.push_back(x.dim(axis));
  }
  order.insert(order.end(), axes.begin(), axes.end());
  rows.push_back(-1);
  nd::Axes inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = i;

  const auto flat = [](const nd::Tensor& values) { return values.defined() ? values.reshape({-1}) : values; };
  x = x.permute(order);
  return nd::layerNorm(x.reshape(rows), flat(gamma), flat(beta), -1, epsilon).reshape(x.shape()).permute(inverse);
}

}  // namespace

void BatchNorm::fields(Fields& f) {
  f("activation", settings().activation, "Applied to the output; none by default, whatever the network's.");
  f("decay", decay_, "running = decay × running + (1 - decay) × batch").atLeast(0).atMost(1);
  f("epsilon", epsilon_, "Added to the variance.").atLeast(0);
  f("has_gamma", hasGamma_, "Whether gamma is learnt, or stays at gamma_init.");
  f("has_beta", hasBeta_, "Whether beta is learnt, or stays at beta_init.");
  f("gamma_init", gammaInit_, "The first value of gamma.");
  f("beta_init", betaInit_, "The first value of beta.");
  f("use_log_std", useLogStd_, "Whether the running variance is kept as `log10stdev` in place of `var`.");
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
  const nd::Tensor x = applyMask(pass.input(), mask);
  const nd::Tensor gamma = hasGamma_ ? pass.parameter("gamma") : nd::full({x.dim(1)}, gammaInit_, x.dtype());
  const nd::Tensor beta = hasBeta_ ? pass.parameter("beta") : nd::full({x.dim(1)}, betaInit_, x.dtype());
  const Moments running{pass.parameter("mean"),
                        useLogStd_ ? nd::exp(pass.parameter("log10stdev") * kLogOfVariance) : pass.parameter("var")};
  if (!pass.training() || x.size() == x.dim(1)) {
    return applyMask(activate(pass, standardize(x, running, gamma, beta, epsilon_)), mask);
  }

  nd::BatchNormResult batch;
  if (mask.defined()) {
    const Moments moments = maskedMoments(x, mask, running);
    batch = {standardize(x, moments, gamma, beta, epsilon_), moments.mean, moments.variance};
  } else {
    batch = nd::batchNorm(x, gamma, beta, epsilon_);
  }
  pass.update("mean", running.mean + (batch.mean - running.mean) * (1 - decay_));
  const nd::Tensor variance = running.variance + (batch.variance - running.variance) * (1 - decay_);
  pass.update(useLogStd_ ? "log10stdev" : "var", useLogStd_ ? nd::log(variance) / kLogOfVariance : variance);
  return applyMask(activate(pass, batch.output), mask);
}

void LayerNorm::fields(Fields& f) {
  f("activation", settings().activation, "Applied to the output; none by default, whatever the network's.");
  f("axes", axes_, "What the statistics are taken over. Axis 1 is the channels. Gamma and beta have these sizes.");
  f("epsilon", epsilon_, "Added to the variance.").above(0);
  f("has_gamma", hasGamma_, "Whether the output is scaled.");
  f("has_beta", hasBeta_, "Whether the output is shifted.");
  TrainableLayer::fields(f);
}

InputType LayerNorm::setUp(Setup& setup) {
  InputType input = setup.input();
  if (axes_.empty()) setup.fail("axes", "axes is empty. Give at least one, or leave it out for the channels.");
  checkExampleAxes(setup, "axes", axes_, input);
  nd::Shape shape;
  for (const int64_t axis : axes_) shape.push_back(input.shape()[axis - 1]);
  if (hasGamma_) setup.parameter("gamma", shape, 1);
  if (hasBeta_) setup.parameter("beta", shape, 0);
  return input;
}

nd::Tensor LayerNorm::forward(Pass& pass) const {
  const nd::Tensor x = applyMask(pass.input(), pass.mask());
  const nd::Tensor gamma = pass.parameter("gamma");
  const nd::Tensor beta = pass.parameter("beta");
  const nd::Tensor y = axes_.size() == 1 ? nd::layerNorm(x, gamma, beta, axes_[0], epsilon_)
                                         : normalizeAxes(x, axes_, gamma, beta, epsilon_);
  return applyMask(activate(pass, y), pass.mask());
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
