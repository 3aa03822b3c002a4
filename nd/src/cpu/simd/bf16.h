#pragma once

#include "cpu/simd/gemm.h"

// GEMMs in bfloat16. Two values that are summed over share the place of one float, so a paired GEMM is a float32
// GEMM of half the depth, and kernels index both alike. A value without a partner is paired with 0.
namespace dl4cpp::nd::cpu::simd {

constexpr int64_t packedBf16Size(int64_t count) { return (count + 1) / 2; }

/// Whether the processor multiplies pairs in one instruction. Elsewhere they are emulated, slowly.
bool hasBf16DotProduct();

/// Pairs neighbours within each of `rows` runs of `width` that lie `stride` apart, giving [rows,
/// packedBf16Size(width)].
void packBf16Columns(const float* from, int64_t stride, int64_t rows, int64_t width, float* to);

/// Pairs each even run with the next, giving [packedBf16Size(rows), width].
void packBf16Rows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to);

/// What `multiply` and `pack` do when paired. One of b's strides must be 1.
void multiplyBf16(const Gemm& gemm);
void packBf16(const Matrix& b, float* packed);

}  // namespace dl4cpp::nd::cpu::simd
