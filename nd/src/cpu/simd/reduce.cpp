#include "cpu/simd/reduce.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/reduce.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

// Longer runs are halved and their results combined, so rounding errors grow with the logarithm of the length.
constexpr int64_t kLongestRow = 2048;
constexpr int64_t kMaxRows = 512;

constexpr int64_t kColumnBlock = 1024;

template <Reduction kReduction>
struct Reducer {
  HWY_INLINE static Vec identity() {
    if (kReduction == Reduction::Sum || kReduction == Reduction::Product)
      return splat(kReduction == Reduction::Product);
    return kReduction == Reduction::Max ? hn::Neg(hn::Inf(kFloats)) : hn::Inf(kFloats);
  }

  HWY_INLINE static Vec combine(Vec a, Vec b) {
    if (kReduction == Reduction::Sum || kReduction == Reduction::Product)
      return kReduction == Reduction::Sum ? a + b : a * b;
    return kReduction == Reduction::Max ? larger(a, b) : smaller(a, b);
  }

  template <class Lanes>
  HWY_INLINE static Vec ofFour(Lanes lanes, const float* x, int64_t stride) {
    return combine(combine(lanes.load(x), lanes.load(x + stride)),
                   combine(lanes.load(x + 2 * stride), lanes.load(x + 3 * stride)));
  }

  /// A vector whose lanes are still to be combined.
  static Vec ofRow(const float* x, int64_t length) {
    if (length > kLongestRow) {
      const int64_t half = length / 2 / kLanes * kLanes;
      const Vec first = ofRow(x, half);
      return combine(first, ofRow(x + half, length - half));
    }
    Vec result = identity();
    int64_t i = 0;
    for (; i + 4 * kLanes <= length; i += 4 * kLanes) result = combine(result, ofFour(Whole(), x + i, kLanes));
    forVectors(length - i, [&](int64_t j, auto lanes)
                               HWY_ATTR { result = combine(result, lanes.padded(lanes.load(x + i + j), identity())); });
    return result;
  }

  static void rows(const float* x, int64_t count, int64_t length, float* out) {
    for (int64_t r = 0; r < count; ++r) {
      Vec result = ofRow(x + r * length, length);
      for (int64_t half = kLanes / 2; half > 0; half /= 2)
        result = combine(result, hn::SlideDownLanes(kFloats, result, half));
      out[r] = hn::GetLane(result);
    }
  }

  /// For at most kColumnBlock columns.
  static void block(const float* x, int64_t count, int64_t width, int64_t stride, float* out) {
    if (count > kMaxRows) {
      float rest[kColumnBlock];
      block(x, count / 2, width, stride, out);
      block(x + count / 2 * stride, count - count / 2, width, stride, rest);
      return forVectors(width, [&](int64_t c, auto lanes) HWY_ATTR {
        lanes.store(combine(lanes.load(out + c), lanes.load(rest + c)), out + c);
      });
    }
    // Ragged ends overlap in x but have a vector of their own here.
    Vec results[kColumnBlock / kLanes];
    forOverlappingVectors(width, [&](int64_t c, auto) HWY_ATTR { results[(c + kLanes - 1) / kLanes] = identity(); });
    for (int64_t r = 0; r < count; r += count - r >= 4 ? 4 : 1) {
      forOverlappingVectors(width, [&](int64_t c, auto lanes) HWY_ATTR {
        const float* first = x + r * stride + c;
        Vec& result = results[(c + kLanes - 1) / kLanes];
        result = combine(result, count - r >= 4 ? ofFour(lanes, first, stride) : lanes.load(first));
      });
    }
    forOverlappingVectors(
        width, [&](int64_t c, auto lanes) HWY_ATTR { lanes.store(results[(c + kLanes - 1) / kLanes], out + c); });
  }

  static void columns(const float* x, int64_t count, int64_t width, int64_t stride, float* out) {
    for (int64_t c = 0; c < width; c += kColumnBlock)
      block(x + c, count, HWY_MIN(kColumnBlock, width - c), stride, out + c);
  }
};

template <class Action>
void withReducer(Reduction reduction, Action action) {
  if (reduction == Reduction::Sum) return action(Reducer<Reduction::Sum>());
  if (reduction == Reduction::Product) return action(Reducer<Reduction::Product>());
  if (reduction == Reduction::Max) return action(Reducer<Reduction::Max>());
  action(Reducer<Reduction::Min>());
}

void reduceRows(Reduction reduction, const float* x, int64_t rows, int64_t length, float* out) {
  withReducer(reduction, [&](auto reducer) { reducer.rows(x, rows, length, out); });
}

void reduceColumns(Reduction reduction, const float* x, int64_t rows, int64_t columns, int64_t stride, float* out) {
  withReducer(reduction, [&](auto reducer) { reducer.columns(x, rows, columns, stride, out); });
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(reduceRows);
HWY_EXPORT(reduceColumns);

void reduceRows(Reduction reduction, const float* x, int64_t rows, int64_t length, float* out) {
  HWY_DYNAMIC_DISPATCH(reduceRows)(reduction, x, rows, length, out);
}

void reduceColumns(Reduction reduction, const float* x, int64_t rows, int64_t columns, int64_t stride, float* out) {
  HWY_DYNAMIC_DISPATCH(reduceColumns)(reduction, x, rows, columns, stride, out);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
