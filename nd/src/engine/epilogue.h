#pragma once

#include <cstddef>

/// What the compiler may ask the kernel of a product or convolution to do to its result, in this order: add a bias, add
/// an addend, apply a ReLU (the attribute "relu") that stops at "ceiling", and zero it where a gate is not positive.
/// These are the places of those inputs. Addend and gate have the result's shape, and any may be absent or left off.
namespace dl4cpp::nd::epilogue {

inline constexpr size_t kBias = 2;
inline constexpr size_t kAddend = 3;
inline constexpr size_t kGate = 4;

}  // namespace dl4cpp::nd::epilogue
