#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// activation(gamma (x - mean) / sqrt(variance + epsilon) + beta) for each channel. Training takes the statistics from
/// the batch's unmasked values and keeps running averages of them, which inference uses. A batch with fewer than two
/// values a channel has no variance: it uses the running averages too, and leaves them as they are.
class BatchNorm : public LayerOf<BatchNorm, TrainableLayer> {
 public:
  /// running = decay * running + (1 - decay) * batch
  BatchNorm& decay(double value) { return set(decay_, value); }
  BatchNorm& epsilon(double value) { return set(epsilon_, value); }
  /// With false, gamma is no parameter and stays at `gammaInit`. The same holds for beta.
  BatchNorm& hasGamma(bool value) { return set(hasGamma_, value); }
  BatchNorm& hasBeta(bool value) { return set(hasBeta_, value); }
  BatchNorm& gammaInit(double value) { return set(gammaInit_, value); }
  BatchNorm& betaInit(double value) { return set(betaInit_, value); }
  /// Keeps the running variance as `log10stdev` in place of `var`.
  BatchNorm& useLogStd(bool value) { return set(useLogStd_, value); }
  /// The running variance takes in the batch's over n - 1, as in PyTorch. Otherwise that is over n.
  BatchNorm& unbiasedVariance(bool value) { return set(unbiasedVariance_, value); }
  /// With false, masked steps are normalised like the others, though they do not count in the statistics.
  BatchNorm& zeroesMasked(bool value) { return set(zeroesMasked_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;
  int64_t minimumBatch() const override { return 2; }

 private:
  double decay_ = 0.9;
  double epsilon_ = 1e-5;
  bool hasGamma_ = true;
  bool hasBeta_ = true;
  double gammaInit_ = 1;
  double betaInit_ = 0;
  bool useLogStd_ = false;
  bool unbiasedVariance_ = false;
  bool zeroesMasked_ = true;
};

/// The formula of `BatchNorm` with statistics from one example: by default, over the channels of each step or pixel.
class LayerNorm : public LayerOf<LayerNorm, TrainableLayer> {
 public:
  /// Sets the axes of [examples, channels, ...] to normalise over. Gamma and beta have their sizes, in order of axis.
  LayerNorm& axes(nd::Axes value) { return set(axes_, std::move(value)); }
  LayerNorm& epsilon(double value) { return set(epsilon_, value); }
  LayerNorm& hasGamma(bool value) { return set(hasGamma_, value); }
  LayerNorm& hasBeta(bool value) { return set(hasBeta_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Axes axes_{1};
  double epsilon_ = 1e-5;
  bool hasGamma_ = true;
  bool hasBeta_ = true;
};

/// A `LayerNorm` with statistics from each group of an example's channels, over all its real steps or pixels. Gamma and
/// beta have a value for each channel.
class GroupNorm : public LayerOf<GroupNorm, TrainableLayer> {
 public:
  /// The number of groups must divide the channels, and is 32 by default.
  GroupNorm& groups(int64_t count) { return set(groups_, count); }
  GroupNorm& epsilon(double value) { return set(epsilon_, value); }
  GroupNorm& hasGamma(bool value) { return set(hasGamma_, value); }
  GroupNorm& hasBeta(bool value) { return set(hasBeta_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t groups_ = 32;
  double epsilon_ = 1e-5;
  bool hasGamma_ = true;
  bool hasBeta_ = true;
};

/// activation(gamma x / sqrt(mean(x^2) + epsilon)): a `LayerNorm` that neither centres nor shifts.
class RMSNorm : public LayerOf<RMSNorm, TrainableLayer> {
 public:
  /// Sets the axes to normalise over, as in `LayerNorm`.
  RMSNorm& axes(nd::Axes value) { return set(axes_, std::move(value)); }
  RMSNorm& epsilon(double value) { return set(epsilon_, value); }
  RMSNorm& hasGamma(bool value) { return set(hasGamma_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Axes axes_{1};
  double epsilon_ = 1e-6;
  bool hasGamma_ = true;
};

/// x / (k + alpha sum(x^2))^beta, where the sum takes in n / 2 channels on either side.
class LocalResponseNorm : public LayerOf<LocalResponseNorm> {
 public:
  LocalResponseNorm& n(int64_t value) { return set(n_, value); }
  LocalResponseNorm& k(double value) { return set(k_, value); }
  LocalResponseNorm& alpha(double value) { return set(alpha_, value); }
  LocalResponseNorm& beta(double value) { return set(beta_, value); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  int64_t n_ = 5;
  double k_ = 2;
  double alpha_ = 1e-4;
  double beta_ = 0.75;
};

}  // namespace dl4cpp::nn
