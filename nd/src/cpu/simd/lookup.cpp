#include "cpu/simd/lookup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/lookup.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

/// Calls `body(i, column, lanes, where the table has that vector)`, with about `kAhead` floats on their way.
template <class Body>
HWY_INLINE void forVectorsOfRows(const Matrix table, std::span<const int64_t> rows, Body body) {
  const size_t distance = HWY_MIN(kAhead / table.columns + 1, 16);
  for (size_t i = 0; i < rows.size(); ++i) {
    const float* row = table.data + rows[i] * table.rowStride;
    const float* later = table.data + rows[HWY_MIN(i + distance, rows.size() - 1)] * table.rowStride;
    forVectors(table.columns, [&](int64_t column, auto lanes) DL4CPP_INLINED {
      __builtin_prefetch(later + column);
      body(i, column, lanes, row + column);
    });
  }
}

void copyRows(const Matrix& table, std::span<const int64_t> rows, float* to) {
  const int64_t width = table.columns;
  if (width == 1) {
    for (const int64_t row : rows) *to++ = table.data[row * table.rowStride];
  } else if (table.columnStride != 1) {
    for (const int64_t row : rows) {
      for (int64_t i = 0; i < width; ++i) *to++ = table.data[row * table.rowStride + i * table.columnStride];
    }
  } else {
    forVectorsOfRows(table, rows, [=](size_t i, int64_t column, auto lanes, const float* from) DL4CPP_INLINED {
      lanes.store(lanes.load(from), to + i * width + column);
    });
  }
}

void sumRows(const Matrix& table, std::span<const int64_t> rows, const float* weights, float* to) {
  forVectors(table.columns, [=](int64_t column, auto lanes) DL4CPP_INLINED { lanes.store(zero(), to + column); });
  forVectorsOfRows(table, rows, [=](size_t i, int64_t column, auto lanes, const float* from) DL4CPP_INLINED {
    if (weights[i] != 0)
      lanes.store(hn::MulAdd(splat(weights[i]), lanes.load(from), lanes.load(to + column)), to + column);
  });
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(copyRows);
HWY_EXPORT(sumRows);

void copyRows(const Matrix& table, std::span<const int64_t> rows, float* to) {
  HWY_DYNAMIC_DISPATCH(copyRows)(table, rows, to);
}

void sumRows(const Matrix& table, std::span<const int64_t> rows, const float* weights, float* to) {
  HWY_DYNAMIC_DISPATCH(sumRows)(table, rows, weights, to);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
