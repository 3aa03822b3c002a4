#pragma once

#include "cpu/simd/epilogue.h"
#include "cpu/simd/matrix.h"

// GEMMs in 16-bit integers, of which AVX2 multiplies twice as many at a time as it does floats.
//
// Each row of a and each column of b is quantized with a scale of its own, which brings its 2-norm up to nearly
// sqrt(2^31). By the Cauchy-Schwarz inequality, no dot product of two of them overflows 32 bits.
namespace dl4cpp::nd::cpu::simd {

/// A panel has so many rows of a, or columns of b. The two are stored alike, in 32-bit words: a row of scales, and then
/// a row for each two steps of the depth, with a pair of integers in the place of each float.
inline constexpr int64_t kInt16Panel = 16;

/// Two panels of this depth stay in the first-level cache. Their integers then have about 11 bits, besides the sign.
inline constexpr int64_t kMaxInt16Depth = 384;

constexpr int64_t int16PanelFloats(int64_t depth) { return (1 + (depth + 1) / 2) * kInt16Panel; }

/// Makes a panel of the columns of `from`, one of whose strides must be 1. A column that is not finite gets a scale
/// of NaN.
void quantize(const Matrix& from, float* panel);

/// c [rows, columns] = a b, after the epilogue. The panels of an operand lie one after another.
struct Int16Gemm {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const float* a;
  const float* b;
  float* c;
  int64_t cStride;
  Epilogue epilogue;
};

/// Runs on the calling thread.
void multiplyInt16(const Int16Gemm& gemm);

/// Whether the float32 kernels run on AVX2. With AVX-512 they are as fast as these.
bool hasFastInt16();

}  // namespace dl4cpp::nd::cpu::simd
