#pragma once

#include "dl4cpp/nd/ops.h"

// A score is a sum of losses and penalties, any of which may be absent.
namespace dl4cpp::nn {

/// Gives a + b, where an absent tensor counts as zero. The result is absent if both are.
inline nd::Tensor addOptional(const nd::Tensor& a, const nd::Tensor& b) {
  if (a.defined() && b.defined()) return a + b;
  return a.defined() ? a : b;
}

/// Adds up all elements of all the tensors.
inline nd::Tensor sumOfAll(const nd::Tensors& terms) {
  nd::Tensor total;
  for (const nd::Tensor& each : terms) total = addOptional(total, nd::sum(each));
  return total;
}

}  // namespace dl4cpp::nn
