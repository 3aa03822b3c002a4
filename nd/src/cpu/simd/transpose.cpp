#include "cpu/simd/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/transpose.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

/// Four values from each of `kRows` rows. Rows r and r + 4 share a vector, so no shuffle has to cross its halves.
template <int kRows>
HWY_INLINE void transposeBlock(const float* from, int64_t fromStride, float* to, int64_t toStride) {
  const hn::FixedTag<float, kRows> tag;
  const hn::FixedTag<float, 4> quad;
  const auto load = [&](int r) HWY_ATTR {
    if constexpr (kRows == 4) {
      return hn::LoadU(quad, from + r * fromStride);
    } else {
      return hn::Combine(tag, hn::LoadU(quad, from + (r + 4) * fromStride), hn::LoadU(quad, from + r * fromStride));
    }
  };
  const auto lowEven = hn::InterleaveLower(tag, load(0), load(2));
  const auto lowOdd = hn::InterleaveLower(tag, load(1), load(3));
  const auto highEven = hn::InterleaveUpper(tag, load(0), load(2));
  const auto highOdd = hn::InterleaveUpper(tag, load(1), load(3));
  hn::StoreU(hn::InterleaveLower(tag, lowEven, lowOdd), tag, to);
  hn::StoreU(hn::InterleaveUpper(tag, lowEven, lowOdd), tag, to + toStride);
  hn::StoreU(hn::InterleaveLower(tag, highEven, highOdd), tag, to + 2 * toStride);
  hn::StoreU(hn::InterleaveUpper(tag, highEven, highOdd), tag, to + 3 * toStride);
}

/// Ragged edges are covered by blocks that overlap their neighbours.
template <int kRows>
void transposeBlocks(const float* from, int64_t fromStride, float* to, int64_t toStride, int64_t rows,
                     int64_t columns) {
  constexpr int64_t kBand = 16;  // Fills a cache line of the target.
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t column = 0; column < columns; column += 4) {
      for (int64_t row = band; row < HWY_MIN(band + kBand, rows); row += kRows) {
        const int64_t r = HWY_MIN(row, rows - kRows);
        const int64_t c = HWY_MIN(column, columns - 4);
        transposeBlock<kRows>(from + r * fromStride + c, fromStride, to + c * toStride + r, toStride);
      }
    }
  }
}

void transposeAll(const float* from, int64_t fromStride, float* to, int64_t toStride, int64_t rows, int64_t columns) {
  if constexpr (kLanes >= 4) {
    constexpr int kWide = HWY_MIN(kLanes, 8);
    if (rows >= kWide && columns >= 4) return transposeBlocks<kWide>(from, fromStride, to, toStride, rows, columns);
    if (rows >= 4 && columns >= 4) return transposeBlocks<4>(from, fromStride, to, toStride, rows, columns);
  }
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) to[c * toStride + r] = from[r * fromStride + c];
  }
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(transposeAll);

void transpose(const float* from, int64_t fromStride, float* to, int64_t toStride, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transposeAll)(from, fromStride, to, toStride, rows, columns);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
