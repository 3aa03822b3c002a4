#include "cpu/simd/depthwise.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

using depthwise::Run;
using depthwise::Runs;
using depthwise::Tap;

/// Calls `body(first pixel, count as a constant)` on groups of pixels, which share each load of a weight.
template <class Body>
HWY_INLINE void forGroups(int64_t pixels, Body body) {
  int64_t first = 0;
  for (; first + 4 <= pixels; first += 4) body(first, std::integral_constant<int, 4>());
  for (; first < pixels; ++first) body(first, std::integral_constant<int, 1>());
}

/// Each value of the source is first read by the tap that lies furthest on, so the stream is fetched ahead of that.
HWY_INLINE int64_t furthestOf(std::span<const Tap> taps) {
  return taps.empty() ? 0 : HWY_MAX(taps.front().source, taps.back().source);
}

void convolve(const Runs image, const float* source, const float* weights, const Epilogue epilogue, float* target) {
  for (const Run run : image.runs) {
    const int64_t furthest = furthestOf(run.taps);
    forGroups(run.pixels, [&](int64_t first, auto count) DL4CPP_INLINED {
      const float* x = source + run.source + first * image.sourceStride;
      const int64_t at = run.target + first * image.targetStride;
      forVectors(image.channels, [&](int64_t c, auto lanes) DL4CPP_INLINED {
        Vec sums[count];
        unrolled<count>([&](int p) DL4CPP_INLINED {
          sums[p] = zero();
          fetchAhead(x + furthest + (count + p) * image.sourceStride + c);
          fetchAhead(target + at + (count + p) * image.targetStride + c);
        });
        for (const Tap tap : run.taps) {
          const Vec weight = lanes.load(weights + tap.weights + c);
          unrolled<count>([&](int p) DL4CPP_INLINED {
            sums[p] = hn::MulAdd(lanes.load(x + tap.source + p * image.sourceStride + c), weight, sums[p]);
          });
        }
        unrolled<count>([&](int p) DL4CPP_INLINED {
          const int64_t i = at + p * image.targetStride + c;
          lanes.store(finished(sums[p], epilogue, i, c, lanes), target + i);
        });
      });
    });
  }
}

void addWeightGradient(const Runs image, const float* source, const float* target, float* weights) {
  for (const Run run : image.runs) {
    const int64_t furthest = furthestOf(run.taps);
    forGroups(run.pixels, [&](int64_t first, auto count) DL4CPP_INLINED {
      const float* x = source + run.source + first * image.sourceStride;
      const float* y = target + run.target + first * image.targetStride;
      forVectors(image.channels, [&](int64_t c, auto lanes) DL4CPP_INLINED {
        Vec gradients[count];
        unrolled<count>([&](int p) DL4CPP_INLINED {
          gradients[p] = lanes.load(y + p * image.targetStride + c);
          fetchAhead(x + furthest + (count + p) * image.sourceStride + c);
          fetchAhead(y + (count + p) * image.targetStride + c);
        });
        for (const Tap tap : run.taps) {
          Vec sum = lanes.load(weights + tap.weights + c);
          unrolled<count>([&](int p) DL4CPP_INLINED {
            sum = hn::MulAdd(lanes.load(x + tap.source + p * image.sourceStride + c), gradients[p], sum);
          });
          lanes.store(sum, weights + tap.weights + c);
        }
      });
    });
  }
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(convolve);
HWY_EXPORT(addWeightGradient);

void depthwise::convolve(const Runs& runs, const float* source, const float* weights, const Epilogue& epilogue,
                         float* target) {
  HWY_DYNAMIC_DISPATCH(convolve)(runs, source, weights, epilogue, target);
}

void depthwise::addWeightGradient(const Runs& runs, const float* source, const float* target, float* weights) {
  HWY_DYNAMIC_DISPATCH(addWeightGradient)(runs, source, target, weights);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
