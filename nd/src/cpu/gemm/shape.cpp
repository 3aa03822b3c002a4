#include "cpu/gemm/shape.h"

#include "cpu/simd/bf16.h"
#include "cpu/simd/transpose.h"

namespace dl4cpp::nd::cpu {
namespace {

// A transposed row panel is gathered if it serves many columns, or some and would otherwise keep leaving the cache.
constexpr int64_t kNarrow = 32;
constexpr int64_t kWide = 128;

void prefetch(const float* from, MatrixStrides strides, Range rows, Range columns, simd::PrefetchQueue& ahead) {
  if (rows.size() <= 0 || columns.size() <= 0) return;
  from += rows.begin * strides.row + columns.begin * strides.column;
  ahead.add({from, strides.row, strides.column, rows.size(), columns.size()});
}

}  // namespace

void GemmShape::prefetchA(const float* from, Range rowRange, Range depthRange, simd::PrefetchQueue& ahead) const {
  prefetch(from, a, rowRange, depthRange, ahead);
}

void GemmShape::prefetchB(const float* from, Range depthRange, Range columnRange, simd::PrefetchQueue& ahead) const {
  prefetch(from, b, depthRange, columnRange, ahead);
}

simd::Gemm GemmShape::rowPanel(const float* from, int64_t panelRows, int64_t panelDepth, int64_t panelColumns,
                               float* buffer) const {
  simd::Gemm gemm{panelRows, panelColumns, bf16 ? simd::packedBf16Size(panelDepth) : panelDepth,
                  buffer,    {1},          panelRows};
  if (bf16 && a.column == 1) {
    simd::packBf16Columns(from, a.row, panelRows, panelDepth, buffer);
    gemm.aRows = {gemm.depth};
    gemm.aStep = 1;
  } else if (bf16) {
    simd::packBf16Rows(from, a.column, panelDepth, panelRows, buffer);
  } else if (a.row == 1 && a.column > 1 && panelColumns > kWide && panelDepth >= kWide) {
    // A deep panel does not stay in the first-level cache. Row-major, each tile brings in only its own rows again.
    simd::transpose(from, a.column, buffer, panelDepth, panelDepth, panelRows);
    gemm.aRows = {panelDepth};
    gemm.aStep = 1;
  } else if (a.row == 1 && a.column > 1 && panelColumns > kNarrow &&
             (a.column % kConflictingStride == 0 || panelColumns > kWide)) {
    simd::gatherRows(from, a.column, panelDepth, panelRows, buffer);
  } else {
    gemm = {panelRows, panelColumns, panelDepth, from, {a.row}, a.column};
  }
  gemm.cRows = {columns};
  gemm.bf16 = bf16;
  return gemm;
}

}  // namespace dl4cpp::nd::cpu
