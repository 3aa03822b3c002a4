#include "cpu/simd/normalize.h"

#include <cmath>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/normalize.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

/// Calls `body(offset in the run, offset in the constants, lanes)` for each vector.
template <class Body>
HWY_INLINE void forChannels(const ChannelRun& run, Body body) {
  for (int64_t row = 0; row < run.count; row += run.width) {
    forVectors(HWY_MIN(run.width, run.count - row), [&](int64_t c, auto lanes) HWY_ATTR { body(row + c, c, lanes); });
  }
}

template <class Lanes>
HWY_INLINE Vec deviation(const ChannelRun& run, int64_t at, int64_t c, Lanes lanes) {
  fetchAhead(run.x + at);
  return lanes.load(run.x + at) - lanes.load(run.mean + c);
}

template <class Lanes>
HWY_INLINE Vec normalized(const ChannelRun& run, Vec centred, int64_t c, Lanes lanes) {
  return hn::MulAdd(centred, lanes.load(run.scale + c), lanes.load(run.shift + c));
}

template <class Lanes>
HWY_INLINE Vec arriving(const ChannelRun& run, const float* gradient, Vec centred, int64_t c, Lanes lanes) {
  fetchAhead(gradient);
  const Vec given = lanes.load(gradient);
  return run.relu ? throughReluUpTo(given, normalized(run, centred, c, lanes), splat(run.clampMax)) : given;
}

template <class Lanes>
HWY_INLINE void accumulate(Vec a, Vec b, float* sum, float* productSum, Lanes lanes) {
  lanes.store(lanes.load(sum) + a, sum);
  lanes.store(hn::MulAdd(a, b, lanes.load(productSum)), productSum);
}

void sumDeviations(const ChannelRun run, float* first, float* second) {
  forChannels(run, [&](int64_t at, int64_t c, auto lanes) HWY_ATTR {
    const Vec centred = deviation(run, at, c, lanes);
    accumulate(centred, centred, first + c, second + c, lanes);
  });
}

void addWidened(const float* x, double* sums, int64_t count) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  const auto lanes = static_cast<int64_t>(hn::Lanes(wide));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(hn::LoadU(wide, sums + i) + hn::PromoteTo(wide, hn::LoadU(narrow, x + i)), wide, sums + i);
  for (; i < count; ++i) sums[i] += x[i];
}

void normalizeChannels(const ChannelRun run, const float* addend, float* y) {
  forChannels(run, [&](int64_t at, int64_t c, auto lanes) HWY_ATTR {
    Vec value = normalized(run, deviation(run, at, c, lanes), c, lanes);
    if (addend) value += lanes.load(addend + at);
    fetchAhead(y + at);
    lanes.store(run.relu ? reluUpTo(value, splat(run.clampMax)) : value, y + at);
  });
}

void sumGradients(const ChannelRun run, const float* gradient, float* first, float* second) {
  forChannels(run, [&](int64_t at, int64_t c, auto lanes) HWY_ATTR {
    const Vec centred = deviation(run, at, c, lanes);
    accumulate(arriving(run, gradient + at, centred, c, lanes), centred, first + c, second + c, lanes);
  });
}

void channelGradient(const ChannelRun run, const float* gradient, const float* slope, const float* offset,
                     float* target) {
  forChannels(run, [&](int64_t at, int64_t c, auto lanes) HWY_ATTR {
    const Vec centred = deviation(run, at, c, lanes);
    const Vec correction = hn::MulAdd(centred, lanes.load(slope + c), lanes.load(offset + c));
    lanes.store(hn::MulAdd(arriving(run, gradient + at, centred, c, lanes), lanes.load(run.scale + c), correction),
                target + at);
  });
}

/// Turns one row into standard scores.
struct Standardizer {
  HWY_INLINE Standardizer(const float* row, int64_t length, float epsilon) : x(row) {
    const auto count = static_cast<float>(length);
    Vec sum = zero();
    forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR {
      hwy::Prefetch(x + i + kAhead);
      sum += lanes.load(x + i);
    });
    mean = splat(total(sum) / count);
    sum = zero();
    forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR {
      const Vec centred = lanes.padded(lanes.load(x + i) - mean, zero());
      sum = hn::MulAdd(centred, centred, sum);
    });
    scale = splat(1 / std::sqrt(total(sum) / count + epsilon));
  }

  template <class Lanes>
  HWY_INLINE Vec operator()(int64_t i, Lanes lanes) const {
    return (lanes.load(x + i) - mean) * scale;
  }

  const float* x;
  Vec mean;
  Vec scale;
};

void normalizeRows(const NormalizedRows rows, const float* bias, float* y) {
  for (int64_t row = 0; row < rows.rows * rows.length; row += rows.length) {
    const Standardizer standard(rows.x + row, rows.length, rows.epsilon);
    forOverlappingVectors(rows.length, [&](int64_t i, auto lanes) HWY_ATTR {
      hwy::Prefetch(y + row + i + kAhead);
      const Vec gain = rows.gain ? lanes.load(rows.gain + i) : splat(1);
      lanes.store(hn::MulAdd(standard(i, lanes), gain, bias ? lanes.load(bias + i) : zero()), y + row + i);
    });
  }
}

/// With z the standard scores and h = gain g: dx = scale (h - mean(h) - z mean(h z)).
void rowGradient(const NormalizedRows rows, const float* gradient, float* target, float* gainSum, float* biasSum) {
  for (int64_t row = 0; row < rows.rows * rows.length; row += rows.length) {
    const Standardizer standard(rows.x + row, rows.length, rows.epsilon);
    const auto scaled = [&](int64_t i, auto lanes) HWY_ATTR {
      return lanes.load(gradient + row + i) * (rows.gain ? lanes.load(rows.gain + i) : splat(1));
    };
    Vec sum = zero();
    Vec productSum = zero();
    forVectors(rows.length, [&](int64_t i, auto lanes) HWY_ATTR {
      hwy::Prefetch(gradient + row + i + kAhead);
      sum += scaled(i, lanes);
      productSum = hn::MulAdd(scaled(i, lanes), standard(i, lanes), productSum);
      accumulate(lanes.load(gradient + row + i), standard(i, lanes), biasSum + i, gainSum + i, lanes);
    });
    const Vec mean = splat(total(sum) / static_cast<float>(rows.length));
    const Vec productMean = splat(total(productSum) / static_cast<float>(rows.length));
    forVectors(rows.length, [&](int64_t i, auto lanes) HWY_ATTR {
      lanes.store(standard.scale * hn::NegMulAdd(standard(i, lanes), productMean, scaled(i, lanes) - mean),
                  target + row + i);
    });
  }
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(sumDeviations);
HWY_EXPORT(addWidened);
HWY_EXPORT(normalizeChannels);
HWY_EXPORT(sumGradients);
HWY_EXPORT(channelGradient);
HWY_EXPORT(normalizeRows);
HWY_EXPORT(rowGradient);

void sumDeviations(const ChannelRun& run, float* first, float* second) {
  HWY_DYNAMIC_DISPATCH(sumDeviations)(run, first, second);
}

void addWidened(const float* x, double* sums, int64_t count) { HWY_DYNAMIC_DISPATCH(addWidened)(x, sums, count); }

void normalizeChannels(const ChannelRun& run, const float* addend, float* y) {
  HWY_DYNAMIC_DISPATCH(normalizeChannels)(run, addend, y);
}

void sumGradients(const ChannelRun& run, const float* gradient, float* first, float* second) {
  HWY_DYNAMIC_DISPATCH(sumGradients)(run, gradient, first, second);
}

void channelGradient(const ChannelRun& run, const float* gradient, const float* slope, const float* offset,
                     float* target) {
  HWY_DYNAMIC_DISPATCH(channelGradient)(run, gradient, slope, offset, target);
}

void normalizeRows(const NormalizedRows& rows, const float* bias, float* y) {
  HWY_DYNAMIC_DISPATCH(normalizeRows)(rows, bias, y);
}

void rowGradient(const NormalizedRows& rows, const float* gradient, float* target, float* gainSum, float* biasSum) {
  HWY_DYNAMIC_DISPATCH(rowGradient)(rows, gradient, target, gainSum, biasSum);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
