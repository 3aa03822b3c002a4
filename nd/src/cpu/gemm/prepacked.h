#pragma once

#include "backend/kernel.h"
#include "cpu/gemm/shape.h"

// GEMMs whose b is packed whole into panels of columns, by a step of its own that a plan may keep.
namespace dl4cpp::nd::cpu {

/// A larger b is taken in blocks.
inline constexpr int64_t kMaxCachedFloats = 2 * kBlockFloats;

/// Packs an input whole, read as the matrix `b`.
Packing packingOf(simd::Matrix b, bool bf16, size_t input = 1);

/// Does share `part` of `parts` of a GEMM whose b is packed whole and whose c has evenly spaced rows.
void multiplyChunk(const simd::Gemm& gemm, int part, int parts);

/// Does what `simd::pack` does, on as many threads as pay.
void packInParallel(const simd::Matrix& b, float* packed, bool bf16);

/// Limits a GEMM to the panels of some columns. Their ends are multiples of the usual panel width, or past the last.
simd::Gemm withColumns(simd::Gemm gemm, Range columns);

}  // namespace dl4cpp::nd::cpu
