#pragma once

#include "cpu/simd/gemm.h"

// Products in bfloat16. Two values that are summed over share the place of one float, so a paired product is a float32
// product of half the depth, and kernels index both alike. A value without a partner is paired with 0.
namespace dl4cpp::nd::cpu::simd {

constexpr int64_t pairCount(int64_t count) { return (count + 1) / 2; }

/// Whether the processor multiplies pairs in one instruction. Elsewhere they are emulated, slowly.
bool multipliesPairs();

/// Pairs neighbours within each of `rows` runs of `width` that lie `stride` apart, giving [rows, pairCount(width)].
void pairColumns(const float* from, int64_t stride, int64_t rows, int64_t width, float* to);

/// Pairs each even run with the next, giving [pairCount(rows), width].
void pairRows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to);

/// What `multiply` and `pack` do when paired. One of b's strides must be 1.
void multiplyPairs(const Gemm& gemm);
void packPairs(const Matrix& b, float* packed);

}  // namespace dl4cpp::nd::cpu::simd
