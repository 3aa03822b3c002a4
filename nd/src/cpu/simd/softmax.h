#pragma once

#include <cstdint>

// Each of these works on `rows` contiguous rows of `length`.
namespace dl4cpp::nd::cpu::simd {

/// y = factor softmax(scale x) for a positive scale. `y` may be `x`.
void softmaxRows(const float* x, int64_t rows, int64_t length, float scale, float* y, float factor = 1);

/// x = softmax(scale x + bias) for one row, or zeros if all of that sum is minus infinity.
void biasedSoftmax(float* x, int64_t length, float scale, const float* bias);

/// Turns the gradient of y = softmax(scale x) into that of x.
void softmaxGradientRows(const float* y, int64_t rows, int64_t length, float scale, float* gradient);

/// A loss for each row, and its gradient for the logits.
void crossEntropyRows(const float* logits, const float* labels, int64_t rows, int64_t length, float* losses,
                      float* gradient);

/// log(sum(exp(x))) - x[label] for one row.
float sparseCrossEntropy(const float* logits, int64_t length, int64_t label);

}  // namespace dl4cpp::nd::cpu::simd
