#include "cpu/simd/bf16.h"

#include "cpu/simd/transpose.h"

// The one target that has the instructions, besides the baseline. Intel's have AMX, where oneDNN is faster.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/bf16.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr hn::Repartition<hwy::bfloat16_t, Floats> kHalves;

bool hasBf16DotProduct() { return HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16; }

HWY_INLINE Vec dotAdd(Vec a, Vec b, Vec sum) {
  Vec spare = zero();
  sum = hn::ReorderWidenMulAccumulate(kFloats, hn::BitCast(kHalves, a), hn::BitCast(kHalves, b), sum, spare);
  return hn::RearrangeToOddPlusEven(sum, spare);
}

void multiplyBf16(const Gemm& gemm) { multiplyPanels<dotAdd>(gemm); }

/// The lanes of `low` and then of `high`, rounded and taken two by two.
HWY_INLINE Vec narrowed(Vec low, Vec high) { return hn::BitCast(kFloats, hn::OrderedDemote2To(kHalves, low, high)); }

HWY_INLINE Vec zipped(Vec even, Vec odd) {
  return narrowed(hn::InterleaveWholeLower(kFloats, even, odd), hn::InterleaveWholeUpper(kFloats, even, odd));
}

void packBf16Columns(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  for (; rows > 0; --rows, from += stride, to += packedBf16Size(width)) {
    int64_t j = 0;
    for (; j + 2 * kLanes <= width; j += 2 * kLanes) {
      Whole::store(narrowed(Whole::load(from + j), Whole::load(from + j + kLanes)), to + j / 2);
    }
    if (j == width) continue;
    const auto left = static_cast<size_t>(width - j);
    const Vec high = left > kLanes ? Part{left - kLanes}.load(from + j + kLanes) : zero();
    Part{(left + 1) / 2}.store(narrowed(Part{left}.load(from + j), high), to + j / 2);
  }
}

void packBf16Rows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  constexpr int64_t kRowsAhead = 16;
  for (; rows > 0; rows -= 2, from += 2 * stride, to += width) {
    forOverlappingVectors(width, [&](int64_t j, auto lanes) HWY_ATTR {
      if (rows > kRowsAhead) {
        hwy::Prefetch(from + kRowsAhead * stride + j);
        hwy::Prefetch(from + (kRowsAhead + 1) * stride + j);
      }
      lanes.store(zipped(lanes.load(from + j), rows > 1 ? lanes.load(from + stride + j) : zero()), to + j);
    });
  }
}

void packBf16(const Matrix& b, float* packed) {
  constexpr int64_t kChunk = 128;
  for (int64_t start = 0, width = 0; start < b.columns; start += width) {
    width = panelWidth(b.columns - start);
    const float* from = b.data + start * b.columnStride;
    float* to = packed + start * packedBf16Size(b.rows);
    if (b.columnStride == 1) {
      packBf16Rows(from, b.rowStride, b.rows, width, to);
      continue;
    }
    for (int64_t row = 0; row < b.rows; row += kChunk) {
      HWY_ALIGN float pairs[HWY_MAX(kUsualVectors, 3) * kLanes * kChunk / 2];
      const int64_t rows = HWY_MIN(kChunk, b.rows - row);
      packBf16Columns(from + row, b.columnStride, width, rows, pairs);
      transpose(pairs, packedBf16Size(rows), to + row / 2 * width, width, width, packedBf16Size(rows));
    }
  }
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(hasBf16DotProduct);
HWY_EXPORT(multiplyBf16);
HWY_EXPORT(packBf16Columns);
HWY_EXPORT(packBf16Rows);
HWY_EXPORT(packBf16);

bool hasBf16DotProduct() { return HWY_DYNAMIC_DISPATCH(hasBf16DotProduct)(); }
void multiplyBf16(const Gemm& gemm) { HWY_DYNAMIC_DISPATCH(multiplyBf16)(gemm); }
void packBf16(const Matrix& b, float* packed) { HWY_DYNAMIC_DISPATCH(packBf16)(b, packed); }

void packBf16Columns(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  HWY_DYNAMIC_DISPATCH(packBf16Columns)(from, stride, rows, width, to);
}

void packBf16Rows(const float* from, int64_t stride, int64_t rows, int64_t width, float* to) {
  HWY_DYNAMIC_DISPATCH(packBf16Rows)(from, stride, rows, width, to);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
