#include "cpu/simd/pooling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/pooling.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

void maxPool(const Windows& given, const float* x, float* y, float* winners) {
  const Windows windows = given;
  for (const int64_t position : windows.positions) {
    forOverlappingVectors(windows.channels, [&](int64_t c, auto lanes) HWY_ATTR {
      Vec best = lanes.load(x + position + c);
      Vec winner = zero();
      Vec number = zero();
      for (const int64_t cell : windows.cells.subspan(1)) {
        const Vec value = lanes.load(x + position + cell + c);
        const auto wins = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
        number += splat(1);
        best = hn::IfThenElse(wins, value, best);
        winner = hn::IfThenElse(wins, number, winner);
      }
      lanes.store(best, y + c);
      lanes.store(winner, winners + c);
    });
    y += windows.channels;
    winners += windows.channels;
  }
}

void sumPool(const Windows& given, const float* scales, const float* x, float* y) {
  const Windows windows = given;
  for (const int64_t position : windows.positions) {
    const Vec scale = splat(*scales++);
    forOverlappingVectors(windows.channels, [&](int64_t c, auto lanes) HWY_ATTR {
      Vec sum = zero();
      for (const int64_t cell : windows.cells) sum += lanes.load(x + position + cell + c);
      lanes.store(sum * scale, y + c);
    });
    y += windows.channels;
  }
}

/// Gives each cell of each window `share(index of the position, offset in the output, cell number, lanes)`.
template <class Share>
HWY_INLINE void spread(const Windows windows, float* target, Share share) {
  for (size_t index = 0; index < windows.positions.size(); ++index) {
    float* window = target + windows.positions[index];
    const auto visit = [&](int64_t c, auto lanes) DL4CPP_INLINED {
      Vec number = zero();
      for (const int64_t cell : windows.cells) {
        const Vec value = share(index, index * windows.channels + c, number, lanes);
        lanes.store(windows.overlap ? value + lanes.load(window + cell + c) : value, window + cell + c);
        number += splat(1);
      }
    };
    if (windows.overlap) {
      forVectors(windows.channels, visit);
    } else {
      forOverlappingVectors(windows.channels, visit);
    }
  }
}

void maxPoolGradient(const Windows& windows, const float* gradient, const float* winners, float* target) {
  spread(windows, target, [=](size_t, int64_t at, Vec number, auto lanes) DL4CPP_INLINED {
    return hn::IfThenElseZero(hn::Eq(lanes.load(winners + at), number), lanes.load(gradient + at));
  });
}

void sumPoolGradient(const Windows& windows, const float* scales, const float* gradient, float* target) {
  spread(windows, target, [=](size_t index, int64_t at, Vec, auto lanes) DL4CPP_INLINED {
    return lanes.load(gradient + at) * splat(scales[index]);
  });
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(maxPool);
HWY_EXPORT(sumPool);
HWY_EXPORT(maxPoolGradient);
HWY_EXPORT(sumPoolGradient);

void maxPool(const Windows& windows, const float* x, float* y, float* winners) {
  HWY_DYNAMIC_DISPATCH(maxPool)(windows, x, y, winners);
}

void sumPool(const Windows& windows, const float* scales, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(sumPool)(windows, scales, x, y);
}

void maxPoolGradient(const Windows& windows, const float* gradient, const float* winners, float* target) {
  HWY_DYNAMIC_DISPATCH(maxPoolGradient)(windows, gradient, winners, target);
}

void sumPoolGradient(const Windows& windows, const float* scales, const float* gradient, float* target) {
  HWY_DYNAMIC_DISPATCH(sumPoolGradient)(windows, scales, gradient, target);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
