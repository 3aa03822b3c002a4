#pragma once

#include <cstdint>

// Each of these works on `rows` contiguous rows of `length`.
namespace dl4cpp::nd::cpu::simd {

/// y = softmax(scale x) for a positive scale. `y` may be `x`.
void softmaxRows(const float* x, int64_t rows, int64_t length, float scale, float* y);

/// Turns the gradient of y = softmax(scale x) into that of x.
void softmaxGradientRows(const float* y, int64_t rows, int64_t length, float scale, float* gradient);

/// A loss for each row, and its gradient for the logits.
void crossEntropyRows(const float* logits, const float* labels, int64_t rows, int64_t length, float* losses,
                      float* gradient);

}  // namespace dl4cpp::nd::cpu::simd
