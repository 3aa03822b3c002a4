#pragma once

#include <cstdint>

namespace dl4cpp::nd::cpu::simd {

/// A run of `count` channels-last values, and the constants that apply to it. Each constant is an array of `width`: the
/// channels, repeated so that even a few of them fill whole vectors.
struct ChannelRun {
  int64_t count;
  int64_t width;
  const float* x;
  const float* mean;
  const float* scale;
  const float* shift;
  bool relu;       ///< Whether a ReLU follows (x - mean) scale + shift.
  float clampMax;  ///< The ReLU stops rising here.
};

/// Adds x - mean to `first` and its square to `second`, both of `width`.
void sumDeviations(const ChannelRun& run, float* first, float* second);

/// sums += x
void addWidened(const float* x, double* sums, int64_t count);

/// `addend` comes before the ReLU, and may be null.
void normalizeChannels(const ChannelRun& run, const float* addend, float* y);

/// Adds the gradient g, behind the ReLU if there is one, to `first` and g (x - mean) to `second`.
void sumGradients(const ChannelRun& run, const float* gradient, float* first, float* second);

/// target = scale g + slope (x - mean) + offset
void channelGradient(const ChannelRun& run, const float* gradient, const float* slope, const float* offset,
                     float* target);

/// `rows` rows of `length`, each standardised by itself. Gain and bias may be null.
struct NormalizedRows {
  int64_t rows;
  int64_t length;
  const float* x;
  const float* gain;
  float epsilon;
};

void normalizeRows(const NormalizedRows& rows, const float* bias, float* y);

/// Adds to the gradients of the gain and the bias. `target` may be `gradient`.
void rowGradient(const NormalizedRows& rows, const float* gradient, float* target, float* gainSum, float* biasSum);

}  // namespace dl4cpp::nd::cpu::simd
