#pragma once

#include "network/network.h"

namespace dl4cpp::nn {

/// A step in two halves, `computeGradientAndScore` and `applyGradient`, between which the caller sees the gradients.
class ManualStep {
 public:
  explicit ManualStep(const Network& net);

  /// Finds the gradients for `arguments` and gives the score. They can be inspected even if that is not finite.
  double computeGradients();
  /// Finds them from errors of the outputs instead, and gives those of the inputs.
  nd::Tensors backpropagate(const nd::Tensors& errors);
  /// Updates the network, unless the gradients come from a score that was not finite.
  void applyGradients();

  /// Gives zeros for a slot that is not trained.
  nd::Tensor gradient(size_t slot) const;
  /// Takes a gradient for each slot, and ignores those of the slots that `fit` does not train.
  void setGradients(const nd::Tensors& gradients);
  /// Takes what the same network in any dtype has computed.
  void copyGradients(const ManualStep& other);

  void recompile();

  nd::Tensors arguments;

 private:
  const Network& net_;
  nd::Function compute_;
  nd::Function backpropagate_;
  nd::Function apply_;
  nd::Tensors outputs_;
  nd::Tensors pending_;  ///< Each slot has its gradient here, a statistic's next value, or an absent tensor.
  double pendingScore_ = 0;
};

}  // namespace dl4cpp::nn
