#pragma once

#include <cstdint>
#include <limits>

namespace dl4cpp::nd::cpu::simd {

/// What happens to a GEMM c on its way to memory, in this order.
struct Epilogue {
  const float* bias = nullptr;    ///< There is one per column.
  const float* addend = nullptr;  ///< This is laid out like c, and may be c.
  bool relu = false;
  float clampMax = std::numeric_limits<float>::infinity();  ///< The ReLU stops rising here.
  const float* reluMask = nullptr;  ///< This is laid out like c, which is zeroed where this is not positive.

  /// Gives the epilogue for the part of c that starts `offset` floats in, at `column`.
  Epilogue from(int64_t offset, int64_t column = 0) const {
    return {bias ? bias + column : nullptr, addend ? addend + offset : nullptr, relu, clampMax,
            reluMask ? reluMask + offset : nullptr};
  }
};

/// Applies an epilogue without a bias to `count` values, in place.
void finish(const Epilogue& epilogue, float* c, int64_t count);

}  // namespace dl4cpp::nd::cpu::simd
