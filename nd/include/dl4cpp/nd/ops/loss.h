#pragma once

#include "dl4cpp/nd/tensor.h"

// These losses compare predictions with labels of the same shape. The last axis holds an example's outputs. Weights
// broadcast against the predictions: [B, 1] weighs examples, [1, n] outputs, and [B, n] both.
namespace dl4cpp::nd {

/// The means count an example's weight, or its share of non-zero weights, as the mean over its outputs. Both give zero
/// when all weights are zero.
enum class LossReduction : uint8_t {
  None,                ///< Each example has a loss of its own.
  Sum,                 ///< The losses are summed.
  MeanByWeight,        ///< Their sum is divided by the sum of the examples' weights.
  MeanByNonZeroCount,  ///< Their sum is divided by the number of examples whose weight is not zero.
};

/// An example's loss is the mean of w (p - y)^2 over its outputs.
[[nodiscard]] Tensor mseLoss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
                             LossReduction reduction = LossReduction::MeanByNonZeroCount);
/// An example's loss is the sum of w |p - y|.
[[nodiscard]] Tensor l1Loss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
                            LossReduction reduction = LossReduction::MeanByNonZeroCount);
/// An example's loss is the sum of w (p - y)^2.
[[nodiscard]] Tensor l2Loss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
                            LossReduction reduction = LossReduction::MeanByNonZeroCount);
/// An example's loss is the sum of -w y log(p), for probabilities p. From logits, `softmaxCrossEntropy` is more
/// accurate.
[[nodiscard]] Tensor mcxentLoss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
                                LossReduction reduction = LossReduction::MeanByNonZeroCount);

}  // namespace dl4cpp::nd
