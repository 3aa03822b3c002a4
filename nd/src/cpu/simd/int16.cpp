#include "cpu/simd/int16.h"

#include <algorithm>

#include "cpu/simd/sparse.h"
#include "cpu/simd/transpose.h"

// AVX-512 multiplies and adds floats as fast as it does these integers.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS                                                                                  \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | \
   HWY_NEON_BF16 | HWY_RVV)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/int16.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kWords;
constexpr hn::Repartition<int16_t, Floats> kHalves;
using Words = hn::Vec<hn::RebindToSigned<Floats>>;

constexpr int kVectors = kInt16Panel / kLanes;
constexpr int kRows = HWY_MAX(8 / kVectors, 1);

/// This is sqrt(2^31), less what rounding may add to a norm.
constexpr float kMaxNorm = 46300;

/// The scale of a smaller column would be denormal.
constexpr float kMinLargest = 0x1p-110F;

/// Adding this leaves a float's nearest integer in its low bits.
constexpr float kRounder = 0x1.8p23F;

/// Folds each of `kLanes` columns. Four rows go side by side, so that none waits for the one before.
template <class Step, class Join>
HWY_INLINE Vec foldRows(const float* values, int64_t depth, Step step, Join join) {
  Vec parts[4] = {zero(), zero(), zero(), zero()};
  for (int64_t row = 0; row < depth; row += 4) {
    unrolled<4>([&](int i)
                    DL4CPP_INLINED { parts[i] = step(parts[i], Whole::load(values + (row + i) * kInt16Panel)); });
  }
  return join(join(parts[0], parts[1]), join(parts[2], parts[3]));
}

/// scale = max(2-norm / kMaxNorm, largest / INT16_MAX)
HWY_INLINE Vec scalesOf(const float* values, int64_t depth) {
  const auto maxAbs = [](Vec most, Vec x) DL4CPP_INLINED { return hn::Max(most, hn::Abs(x)); };
  const Vec largest = maxAbs(foldRows(values, depth, maxAbs, maxAbs), splat(kMinLargest));
  // The largest value is brought to 4, so that neither the squares nor this factor overflow or vanish.
  const Vec factor = splat(4) / largest;
  const auto addSquare = [&](Vec sum, Vec x) DL4CPP_INLINED { return hn::MulAdd(x * factor, x * factor, sum); };
  const Vec norm = hn::Sqrt(foldRows(values, depth, addSquare, [](Vec a, Vec b) DL4CPP_INLINED { return a + b; }));
  return larger(norm / splat(kMaxNorm), splat(4.0F / INT16_MAX)) / factor;
}

/// Does `kLanes` columns of `values` [depth, kInt16Panel], whose last row is followed by three of zeros.
void quantizeColumns(const float* values, int64_t depth, float* panel) {
  const Vec scale = scalesOf(values, depth);
  Whole::store(scale, panel);

  const Vec factor = splat(1) / scale;
  const auto rounded = [&](int64_t row) DL4CPP_INLINED {
    return hn::BitCast(kWords, hn::MulAdd(Whole::load(values + row * kInt16Panel), factor, splat(kRounder)));
  };
  for (int64_t row = 0; row < depth; row += 2) {
    const auto pairs =
        hn::OddEven(hn::BitCast(kHalves, hn::ShiftLeft<16>(rounded(row + 1))), hn::BitCast(kHalves, rounded(row)));
    Whole::store(hn::BitCast(kFloats, pairs), panel + (1 + row / 2) * kInt16Panel);
  }
}

void quantize(const Matrix from, float* panel) {
  HWY_ALIGN float values[(kMaxInt16Depth + 3) * kInt16Panel];
  // Zeros follow the last row, and stand in for the columns that a narrow panel lacks.
  const int64_t firstZeroed = from.columns == kInt16Panel ? from.rows : 0;
  std::fill(values + firstZeroed * kInt16Panel, values + (from.rows + 3) * kInt16Panel, 0.0F);
  if (from.columnStride != 1) {
    transpose(from.data, from.columnStride, values, kInt16Panel, from.columns, from.rows);
  } else if (from.columns == kInt16Panel) {
    const float* source = from.data;
    for (float* to = values; to < values + from.rows * kInt16Panel; to += kInt16Panel, source += from.rowStride)
      unrolled<kVectors>([&](int v)
                             DL4CPP_INLINED { Whole::store(Whole::load(source + v * kLanes), to + v * kLanes); });
  } else {
    for (int64_t row = 0; row < from.rows; ++row)
      std::copy_n(from.data + row * from.rowStride, from.columns, values + row * kInt16Panel);
  }
  for (int64_t j = 0; j < kInt16Panel; j += kLanes) quantizeColumns(values + j, from.rows, panel + j);
}

/// Sets `kRows` rows of a tile's sums. `a` points at the first of them in its panel's first pairs.
HWY_INLINE void sumRows(const float* a, const float* b, int64_t pairs, int32_t* to) {
  Words sums[kRows][kVectors];
  unrolled<kRows * kVectors>([&](int i) DL4CPP_INLINED { sums[i / kVectors][i % kVectors] = hn::Zero(kWords); });
#pragma GCC unroll 8
  for (const float* end = b + pairs * kInt16Panel; b < end; a += kInt16Panel, b += kInt16Panel) {
    unrolled<kRows>([&](int r) DL4CPP_INLINED {
      const auto factor = hn::BitCast(kHalves, splat(a[r]));
      unrolled<kVectors>([&](int v) DL4CPP_INLINED {
        const auto column = hn::BitCast(kHalves, Whole::load(b + v * kLanes));
        sums[r][v] += hn::WidenMulPairwiseAdd(kWords, factor, column);
#if HWY_ARCH_X86
        // The compiler may reorder integer sums, and would run out of registers doing so.
        asm("" : "+x"(sums[r][v].raw));
#endif
      });
    });
  }
  unrolled<kRows * kVectors>(
      [&](int i) DL4CPP_INLINED { hn::Store(sums[i / kVectors][i % kVectors], kWords, to + i * kLanes); });
}

/// Does the part of c that starts at `row` and `column`, for which each of a and b has one panel.
HWY_INLINE void multiplyTile(const Int16Gemm& gemm, int64_t row, int64_t column) {
  const int64_t size = int16PanelFloats(gemm.depth);
  const float* a = gemm.a + row / kInt16Panel * size;
  const float* b = gemm.b + column / kInt16Panel * size;
  const int64_t rows = HWY_MIN(kInt16Panel, gemm.rows - row);
  const int64_t corner = row * gemm.cStride + column;

  HWY_ALIGN int32_t sums[kInt16Panel][kInt16Panel];
  for (int64_t first = 0; first < rows; first += kRows) {
    unrolled<kRows>([&](int r) DL4CPP_INLINED {
      fetchToWrite(gemm.c + corner + (first + r) * gemm.cStride);
      if (gemm.epilogue.addend) hwy::Prefetch(gemm.epilogue.addend + corner + (first + r) * gemm.cStride);
    });
    sumRows(a + kInt16Panel + first, b + kInt16Panel, (gemm.depth + 1) / 2, sums[first]);
  }
  // A panel starts with its scales.
  const auto store = [&](const Epilogue& then) DL4CPP_INLINED {
    forVectors(HWY_MIN(kInt16Panel, gemm.columns - column), [&](int64_t j, auto lanes) DL4CPP_INLINED {
      const Vec scales = Whole::load(b + j);
      const Vec bias = gemm.epilogue.bias ? lanes.load(gemm.epilogue.bias + column + j) : zero();
#pragma GCC unroll 4
      for (int64_t i = 0; i < rows; ++i) {
        const Vec sum = hn::MulAdd(hn::ConvertTo(kFloats, hn::Load(kWords, sums[i] + j)), splat(a[i]) * scales, bias);
        const int64_t at = corner + i * gemm.cStride + j;
        lanes.store(finished(sum, then, at, 0, lanes), gemm.c + at);
      }
    });
  };
  // The two usual epilogues get code without a branch in each row.
  Epilogue then = gemm.epilogue;
  then.bias = nullptr;
  if (then.relu || then.reluMask) return store(then);
  if (then.addend) return store({.addend = then.addend});
  store({});
}

void multiplyInt16(const Int16Gemm& given) {
  const Int16Gemm gemm = given;  // The stores cannot alias this copy.
  for (int64_t row = 0; row < gemm.rows; row += kInt16Panel) {
    for (int64_t column = 0; column < gemm.columns; column += kInt16Panel) multiplyTile(gemm, row, column);
  }
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(quantize);
HWY_EXPORT(multiplyInt16);

bool hasFastInt16() { return HWY_ARCH_X86 && vectorWidth() * sizeof(float) == 32; }
void quantize(const Matrix& from, float* panel) { HWY_DYNAMIC_DISPATCH(quantize)(from, panel); }
void multiplyInt16(const Int16Gemm& gemm) { HWY_DYNAMIC_DISPATCH(multiplyInt16)(gemm); }

}  // namespace dl4cpp::nd::cpu::simd
#endif
