#include "cpu/simd/gemm.h"

#include "cpu/simd/bf16.h"
#include "cpu/simd/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec mulAdd(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }

void multiplyFloats(const Gemm& gemm) { multiplyPanels<mulAdd>(gemm); }

int64_t usualPanelWidth() { return kUsualVectors * kLanes; }

void gatherRows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  constexpr int64_t kRowsAhead = 16;  // The processor does not see long strides coming.
  for (; rows > 0; --rows, from += stride, to += width) {
    forOverlappingVectors(width, [&](int64_t j, auto lanes) HWY_ATTR {
      hwy::Prefetch(from + kRowsAhead * stride + j);
      lanes.store(lanes.load(from + j), to + j);
    });
  }
}

void packFloats(const Matrix& b, float* packed) {
  for (int64_t start = 0, width = 0; start < b.columns; start += width) {
    width = panelWidth(b.columns - start);
    const float* from = b.data + start * b.columnStride;
    float* to = packed + start * b.rows;
    if (b.columnStride == 1) {
      gatherRows(from, b.rowStride, b.rows, width, to);
    } else if (b.rowStride == 1) {
      transpose(from, b.columnStride, to, width, width, b.rows);
    } else {
      for (int64_t i = 0; i < b.rows * width; ++i) to[i] = from[i / width * b.rowStride + i % width * b.columnStride];
    }
  }
}

void finish(const Epilogue epilogue, float* c, int64_t count) {
  forVectors(count, [&](int64_t i, auto lanes)
                        HWY_ATTR { lanes.store(finished(lanes.load(c + i), epilogue, i, 0, lanes), c + i); });
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(multiplyFloats);
HWY_EXPORT(usualPanelWidth);
HWY_EXPORT(panelWidth);
HWY_EXPORT(packFloats);
HWY_EXPORT(gatherRows);
HWY_EXPORT(finish);

void multiply(const Gemm& gemm) { gemm.bf16 ? multiplyBf16(gemm) : HWY_DYNAMIC_DISPATCH(multiplyFloats)(gemm); }

int64_t usualPanelWidth() { return HWY_DYNAMIC_DISPATCH(usualPanelWidth)(); }

int64_t panelWidth(int64_t columnsLeft) { return HWY_DYNAMIC_DISPATCH(panelWidth)(columnsLeft); }

void gatherRows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  HWY_DYNAMIC_DISPATCH(gatherRows)(from, stride, rows, width, to);
}

void pack(const Matrix& b, float* packed, bool bf16) {
  bf16 ? packBf16(b, packed) : HWY_DYNAMIC_DISPATCH(packFloats)(b, packed);
}

void finish(const Epilogue& epilogue, float* c, int64_t count) { HWY_DYNAMIC_DISPATCH(finish)(epilogue, c, count); }

}  // namespace dl4cpp::nd::cpu::simd
#endif
