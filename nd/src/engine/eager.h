#pragma once

#include "dl4cpp/nd/op.h"

// Running one op at once, on arrays, with the backend of their device.
namespace dl4cpp::nd {

/// Computes an op that is not a composite, on inputs that are already promoted.
Tensors compute(const Op& op, Tensors inputs, const Attributes& attributes);

/// Computes an elementwise op into `target`, which may also be the first input.
void computeInto(const Op& op, const Tensors& inputs, const Tensor& target);

/// Converts between arrays of one shape that do not overlap.
void copyElements(const Tensor& source, const Tensor& target);

}  // namespace dl4cpp::nd
