#include "cpu/product/shape.h"

#include "cpu/simd/pairs.h"

namespace dl4cpp::nd::cpu {
namespace {

// A transposed strip is gathered if it serves many columns, or some and would otherwise keep leaving the cache.
constexpr int64_t kNarrow = 32;
constexpr int64_t kWide = 128;

void foresee(const float* from, MatrixStrides strides, Range rows, Range columns, simd::Lookahead& ahead) {
  if (rows.size() <= 0 || columns.size() <= 0) return;
  from += rows.begin * strides.row + columns.begin * strides.column;
  ahead.add({from, strides.row, strides.column, rows.size(), columns.size()});
}

}  // namespace

void ProductShape::foreseeA(const float* from, Range rowRange, Range depthRange, simd::Lookahead& ahead) const {
  foresee(from, a, rowRange, depthRange, ahead);
}

void ProductShape::foreseeB(const float* from, Range depthRange, Range columnRange, simd::Lookahead& ahead) const {
  foresee(from, b, depthRange, columnRange, ahead);
}

simd::Gemm ProductShape::strip(const float* from, int64_t stripRows, int64_t stripDepth, int64_t stripColumns,
                               float* room) const {
  simd::Gemm gemm{stripRows, stripColumns, paired ? simd::pairCount(stripDepth) : stripDepth, room, {1}, stripRows};
  if (paired && a.column == 1) {
    simd::pairColumns(from, a.row, stripRows, stripDepth, room);
    gemm.aRows = {gemm.depth};
    gemm.aStep = 1;
  } else if (paired) {
    simd::pairRows(from, a.column, stripDepth, stripRows, room);
  } else if (a.row == 1 && a.column > 1 && stripColumns > kNarrow &&
             (a.column % kConflictingStride == 0 || stripColumns > kWide)) {
    simd::gatherRows(from, a.column, stripDepth, stripRows, room);
  } else {
    gemm = {stripRows, stripColumns, stripDepth, from, {a.row}, a.column};
  }
  gemm.cRows = {columns};
  gemm.paired = paired;
  return gemm;
}

}  // namespace dl4cpp::nd::cpu
