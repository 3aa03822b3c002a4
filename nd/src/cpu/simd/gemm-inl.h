// The register tiles of a GEMM, for the target being compiled and any way to multiply and add.
#if defined(DL4CPP_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DL4CPP_GEMM_INL_H
#undef DL4CPP_GEMM_INL_H
#else
#define DL4CPP_GEMM_INL_H
#endif

#include <hwy/cache_control.h>

#include "cpu/simd/gemm.h"
#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {

// A tile of c lives in registers: 12 of them where there are 16, and 24 where there are 32.
inline constexpr bool kHas32Registers = !HWY_ARCH_X86 || kLanes == 16;
inline constexpr int kUsualVectors = kHas32Registers ? 4 : 2;

/// A shallower tile is done before its part of c could arrive.
inline constexpr int64_t kMinDepthToPrefetch = 24;

/// How much of the depth a tile covers between two steps of the prefetch queue: 200 to 300 cycles' worth.
inline constexpr int64_t kDepthPerFetch = kHas32Registers ? 24 : 32;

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
inline int64_t panelWidth(int64_t columnsLeft) {
  const int64_t vectors = (columnsLeft + kLanes - 1) / kLanes;
  if (vectors <= HWY_MAX(kUsualVectors, 3)) return columnsLeft;
  return (vectors == kUsualVectors + 1 ? kUsualVectors - 1 : kUsualVectors) * kLanes;
}

/// Calls `body(r, offset)` for `kRows` rows from `first` on.
template <int kRows, class Body>
HWY_INLINE void forRows(const Rows rows, int64_t first, Body body) {
  if (rows.table) return unrolled<kRows>([&](int r) DL4CPP_INLINED { body(r, rows.table[first + r]); });
  unrolled<kRows>([&, start = first * rows.stride](int r) DL4CPP_INLINED { body(r, start + r * rows.stride); });
}

template <auto kMulAdd, int kRows, int kVectors, bool kFetches, class Lanes>
HWY_INLINE void multiplyTile(const Gemm& gemm, const Panel& panel, int64_t first, Lanes lanes) {
  // The last vector ends where the panel does, overlapping its neighbour if need be.
  const int64_t last = HWY_MAX(panel.width - kLanes, 0);
  const auto column = [last](int v) { return v == kVectors - 1 ? last : v * kLanes; };

  const float* a[kRows];
  Vec sums[kRows][kVectors];
  float* c = gemm.c;
  forRows<kRows>(gemm.aRows, first, [&](int r, int64_t offset) DL4CPP_INLINED { a[r] = gemm.a + offset; });
  unrolled<kRows * kVectors>([&](int i) DL4CPP_INLINED { sums[i / kVectors][i % kVectors] = zero(); });
  if (gemm.depth > kMinDepthToPrefetch) {
    const auto prefetch = [&](const float* rows, auto fetch) DL4CPP_INLINED {
      forRows<kRows>(gemm.cRows, first, [&](int, int64_t offset) DL4CPP_INLINED {
        unrolled<kVectors>([&](int v) DL4CPP_INLINED { fetch(rows + offset + column(v)); });
      });
    };
    prefetch(c + panel.start, fetchToWrite);
    if (kFetches && gemm.epilogue.addend && gemm.epilogue.addend != gemm.c)
      prefetch(gemm.epilogue.addend + panel.start, hwy::Prefetch<float>);
    if (kFetches && gemm.epilogue.reluMask) prefetch(gemm.epilogue.reluMask + panel.start, hwy::Prefetch<float>);
  }

  const int64_t aStep = gemm.aStep;
  const int64_t bStep = panel.bStep;
  for (const Segment& segment : gemm.segments) {
    int64_t at = segment.a;
    const float* b = panel.b + segment.b * panel.segmentUnit;
    const auto accumulate = [&](int64_t depth) DL4CPP_INLINED {
      for (; depth > 0; --depth, at += aStep, b += bStep) {
        // This keeps one index for all rows. A pointer for each would take adders that Intel's cores multiply with.
        asm("" : "+r"(at));
        Vec row[kVectors];
        unrolled<kVectors>([&](int v) DL4CPP_INLINED { row[v] = lanes.load(b + column(v)); });
        unrolled<kRows>([&](int r) DL4CPP_INLINED {
          const Vec factor = splat(a[r][at]);
          unrolled<kVectors>([&](int v) DL4CPP_INLINED { sums[r][v] = kMulAdd(factor, row[v], sums[r][v]); });
        });
      }
    };
    if constexpr (kFetches) {
      for (int64_t left = gemm.depth; left > 0;) {
        const int64_t run = gemm.prefetches->step() ? HWY_MIN(left, kDepthPerFetch) : left;
        left -= run;
        accumulate(run);
      }
    } else {
      accumulate(gemm.depth);
    }
  }

  const Epilogue then = gemm.epilogue;  // The stores cannot alias this copy.
  if (const float* bias = then.bias) {
    unrolled<kRows * kVectors>([&](int i) DL4CPP_INLINED {
      sums[i / kVectors][i % kVectors] += lanes.load(bias + panel.start + column(i % kVectors));
    });
  }
  int64_t at[kRows];
  forRows<kRows>(gemm.cRows, first, [&](int r, int64_t offset) DL4CPP_INLINED { at[r] = panel.start + offset; });
  // The rows of c may overlap, so they go one by one. The two usual epilogues get code without a branch in each row.
  const auto store = [&](const Epilogue& epilogue) DL4CPP_INLINED {
    unrolled<kRows>([&](int r) DL4CPP_INLINED { storeRow(sums[r], epilogue, c, at[r], column, lanes); });
  };
  if (then.relu || then.reluMask) return store(then);
  then.addend ? store({.addend = then.addend}) : store({});
}

/// Covers the rows from `first` on with tiles of `kRows`, and what is left with smaller ones, which fetch nothing.
template <auto kMulAdd, int kVectors, bool kFetches = false, int kRows = tileRows(kVectors), class Lanes>
HWY_NOINLINE void multiplyPanel(const Gemm& gemm, const Panel& panel, Lanes lanes, int64_t first = 0) {
  // Two tiles of 4 keep more sums in flight than one of 6 and one of 2.
  const int64_t end = gemm.rows - (kRows == 6 && gemm.rows % 6 == 2 ? 8 : 0);
  for (; first + kRows <= end; first += kRows)
    multiplyTile<kMulAdd, kRows, kVectors, kFetches>(gemm, panel, first, lanes);
  if constexpr (kRows > 1) {
    constexpr int kFewer = kRows > 4 ? 4 : kRows / 2;
    if (first < gemm.rows) multiplyPanel<kMulAdd, kVectors, false, kFewer>(gemm, panel, lanes, first);
  }
}

/// A shallow tile has no time to spare for asking whether anything is to be prefetched.
template <auto kMulAdd, int kVectors>
HWY_INLINE void multiplyWidePanel(const Gemm& gemm, const Panel& panel) {
  if (gemm.prefetches) return multiplyPanel<kMulAdd, kVectors, true>(gemm, panel, Whole());
  multiplyPanel<kMulAdd, kVectors>(gemm, panel, Whole());
}

template <auto kMulAdd>
void multiplyPanels(const Gemm& given) {
  static constexpr Segment kWhole;
  Gemm gemm = given;
  if (gemm.segments.empty()) gemm.segments = {&kWhole, 1};
  const int64_t packedRows = gemm.depth * std::ssize(gemm.segments);

  for (int64_t start = 0, width = 0; start < HWY_MIN(gemm.columns, gemm.endColumn); start += width) {
    width = panelWidth(gemm.columns - start);
    if (start < gemm.firstColumn) continue;
    const Panel panel = gemm.bStep == Gemm::kPacked ? Panel{start, width, gemm.b + start * packedRows, width, width}
                                                    : Panel{start, width, gemm.b + start, gemm.bStep};
    if (width < kLanes) {
      multiplyPanel<kMulAdd, 1>(gemm, panel, Part{static_cast<size_t>(width)});
    } else if (width == kLanes) {
      multiplyPanel<kMulAdd, 1>(gemm, panel, Whole());
    } else if (width <= 2 * kLanes) {
      multiplyWidePanel<kMulAdd, 2>(gemm, panel);
    } else if (width <= 3 * kLanes) {
      multiplyWidePanel<kMulAdd, 3>(gemm, panel);
    } else {
      multiplyWidePanel<kMulAdd, kUsualVectors>(gemm, panel);
    }
  }
}

}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
