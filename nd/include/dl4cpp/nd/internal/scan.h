#pragma once

#include <functional>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

struct ScanResult {
  Tensors carry;
  Tensors outputs;
};

/// Takes the carry and one step of each sequence. It gives the next carry, of the same shapes and dtypes, and the
/// step's outputs. It may read any tensor from outside.
using ScanStep = std::function<ScanResult(const Tensors& carry, const Tensors& inputs)>;

/// Runs `step` along axis 0 of the sequences, and returns the last carry and the outputs stacked along a new axis 0.
///
/// In a `Function`, `step` is recorded once and becomes a loop, and so does its gradient. It is unrolled instead if it
/// draws random numbers or needs a tensor's value, on arrays or in a `Graph`, and where plans are not optimised.
ScanResult scan(const ScanStep& step, const Tensors& initial, const Tensors& sequences);

}  // namespace dl4cpp::nd
