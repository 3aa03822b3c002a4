#include "cpu/simd/gemm.h"

#include "cpu/simd/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

// A tile of c lives in registers: 12 of them where there are 16, and 24 where there are 32.
constexpr bool kHas32Registers = !HWY_ARCH_X86 || kLanes == 16;
constexpr int kUsualVectors = kHas32Registers ? 4 : 2;

constexpr int tileRows(int vectors) { return HWY_MIN(8, (kHas32Registers ? 24 : 12) / vectors); }

/// A run of columns, one tile wide.
struct Panel {
  int64_t start;
  int64_t width;
  const float* b;
  int64_t bStep;
  int64_t segmentUnit = 1;
};

/// The width of the next panel. No panel after the first is left with a single vector, which would be slow and would
/// have no room to overlap a ragged end.
int64_t panelWidth(int64_t columnsLeft) {
  const int64_t vectors = (columnsLeft + kLanes - 1) / kLanes;
  if (vectors <= HWY_MAX(kUsualVectors, 3)) return columnsLeft;
  return (vectors == kUsualVectors + 1 ? kUsualVectors - 1 : kUsualVectors) * kLanes;
}

template <int kRows, int kVectors, class Lanes>
HWY_INLINE void multiplyTile(const Gemm& gemm, const Panel& panel, int64_t first, Lanes lanes) {
  // The last vector ends where the panel does, overlapping its neighbour if need be.
  const int64_t last = HWY_MAX(panel.width - kLanes, 0);
  const auto column = [last](int v) { return v == kVectors - 1 ? last : v * kLanes; };

  const float* a[kRows];
  Vec sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    a[r] = gemm.a + gemm.aRows[first + r];
    hwy::Prefetch(gemm.c + gemm.cRows[first + r] + panel.start);
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) sums[r][v] = zero();
  }

  const int64_t aStep = gemm.aStep;
  const int64_t bStep = panel.bStep;
  for (const Segment& segment : gemm.segments) {
    int64_t at = segment.a;
    const float* b = panel.b + segment.b * panel.segmentUnit;
    for (int64_t left = gemm.depth; left > 0; --left, at += aStep, b += bStep) {
      Vec row[kVectors];
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) row[v] = lanes.load(b + column(v));
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Vec factor = splat(a[r][at]);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
      }
    }
  }

  const Epilogue epilogue = gemm.epilogue;
  const Rows cRows = gemm.cRows;
  float* c = gemm.c;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    const int64_t offset = cRows[first + r] + panel.start;
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      if (epilogue.bias) sums[r][v] += lanes.load(epilogue.bias + panel.start + column(v));
      if (epilogue.addend) sums[r][v] += lanes.load(epilogue.addend + offset + column(v));
      if (epilogue.relu) sums[r][v] = relu(sums[r][v]);
    }
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) lanes.store(sums[r][v], c + offset + column(v));
  }
}

/// Covers the rows from `first` on with tiles of `kRows`, and what is left with smaller ones.
template <int kVectors, int kRows = tileRows(kVectors), class Lanes>
HWY_NOINLINE void multiplyPanel(const Gemm& gemm, const Panel& panel, Lanes lanes, int64_t first = 0) {
  // Two tiles of 4 keep more sums in flight than one of 6 and one of 2.
  const int64_t end = gemm.rows - (kRows == 6 && gemm.rows % 6 == 2 ? 8 : 0);
  for (; first + kRows <= end; first += kRows) multiplyTile<kRows, kVectors>(gemm, panel, first, lanes);
  if constexpr (kRows > 1) {
    if (first < gemm.rows) multiplyPanel<kVectors, (kRows > 4 ? 4 : kRows / 2)>(gemm, panel, lanes, first);
  }
}

void multiplyAll(const Gemm& given) {
  static constexpr Segment kWhole;
  Gemm gemm = given;
  if (gemm.segments.empty()) gemm.segments = {&kWhole, 1};
  const int64_t packedRows = gemm.depth * std::ssize(gemm.segments);

  for (int64_t start = 0; start < gemm.columns;) {
    const int64_t width = panelWidth(gemm.columns - start);
    const Panel panel = gemm.bStep == Gemm::kPacked ? Panel{start, width, gemm.b + start * packedRows, width, width}
                                                    : Panel{start, width, gemm.b + start, gemm.bStep};
    if (width < kLanes) {
      multiplyPanel<1>(gemm, panel, Part{static_cast<size_t>(width)});
    } else if (width == kLanes) {
      multiplyPanel<1>(gemm, panel, Whole());
    } else if (width <= 2 * kLanes) {
      multiplyPanel<2>(gemm, panel, Whole());
    } else if (width <= 3 * kLanes) {
      multiplyPanel<3>(gemm, panel, Whole());
    } else {
      multiplyPanel<kUsualVectors>(gemm, panel, Whole());
    }
    start += width;
  }
}

void gatherRows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  constexpr int64_t kRowsAhead = 16;  // The processor does not see long strides coming.
  for (; rows > 0; --rows, from += stride, to += width) {
    hwy::Prefetch(from + kRowsAhead * stride + width - 1);
    forOverlappingVectors(width, [&](int64_t j, auto lanes) HWY_ATTR { lanes.store(lanes.load(from + j), to + j); });
  }
}

void packAll(const float* b, int64_t rowStride, int64_t columnStride, int64_t depth, int64_t columns, float* packed) {
  for (int64_t start = 0; start < columns;) {
    const int64_t width = panelWidth(columns - start);
    const float* from = b + start * columnStride;
    float* to = packed + start * depth;
    if (columnStride == 1) {
      gatherRows(from, rowStride, depth, width, to);
    } else if (rowStride == 1) {
      transpose(from, columnStride, to, width, width, depth);
    } else {
      for (int64_t i = 0; i < depth * width; ++i) to[i] = from[i / width * rowStride + i % width * columnStride];
    }
    start += width;
  }
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(multiplyAll);
HWY_EXPORT(packAll);
HWY_EXPORT(gatherRows);

void multiply(const Gemm& gemm) { HWY_DYNAMIC_DISPATCH(multiplyAll)(gemm); }

void gatherRows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  HWY_DYNAMIC_DISPATCH(gatherRows)(from, stride, rows, width, to);
}

void pack(const float* b, int64_t rowStride, int64_t columnStride, int64_t depth, int64_t columns, float* packed) {
  HWY_DYNAMIC_DISPATCH(packAll)(b, rowStride, columnStride, depth, columns, packed);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
