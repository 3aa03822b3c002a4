#pragma once

#include <cstdint>

namespace dl4cpp::nd::cpu {

/// How the float32 GEMMs of a kernel are done.
enum class Arithmetic : uint8_t {
  Float32,
  PackedBf16,  ///< In bfloat16, by our own kernels.
  OneDnn,      ///< In bfloat16, by oneDNN.
};

/// Under the execution config in force.
Arithmetic arithmetic();

}  // namespace dl4cpp::nd::cpu
