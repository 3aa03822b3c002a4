#pragma once

#include "dl4cpp/nd/tensor.h"

// Losses of predictions against labels of the same shape. The last axis holds an example's outputs. Weights broadcast
// against the predictions: [B, 1] weighs examples, [1, n] outputs, and [B, n] both.
namespace dl4cpp::nd {

/// The means count an example's weight, or its share of non-zero weights, as the mean over its outputs. Both give zero
/// when all weights are zero.
enum class LossReduction : uint8_t {
  None,                ///< A loss for each example.
  Sum,                 ///< Their sum.
  MeanByWeight,        ///< Their sum over the sum of the examples' weights.
  MeanByNonZeroCount,  ///< Their sum over the number of examples whose weight is not zero.
};

/// The mean of w (p - y)^2 over an example's outputs.
Tensor mseLoss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
               LossReduction reduction = LossReduction::MeanByNonZeroCount);
/// The sum of w |p - y|.
Tensor l1Loss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
              LossReduction reduction = LossReduction::MeanByNonZeroCount);
/// The sum of w (p - y)^2.
Tensor l2Loss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
              LossReduction reduction = LossReduction::MeanByNonZeroCount);
/// The sum of -w y log(p), for probabilities p. From logits, `softmaxCrossEntropy` is more accurate.
Tensor mcxentLoss(const Tensor& predictions, const Tensor& labels, const Tensor& weights = {},
                  LossReduction reduction = LossReduction::MeanByNonZeroCount);

}  // namespace dl4cpp::nd
