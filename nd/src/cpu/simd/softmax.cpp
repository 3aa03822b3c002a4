#include "cpu/simd/softmax.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec largest(const float* x, int64_t length) {
  Vec best = hn::Neg(hn::Inf(kFloats));
  forOverlappingVectors(
      length, [&](int64_t i, auto lanes) HWY_ATTR { best = hn::Max(best, lanes.padded(lanes.load(x + i), best)); });
  return hn::MaxOfLanes(kFloats, best);
}

/// Writes exp(scale (x - top)) and gives its sum.
HWY_INLINE float exponentiate(const float* x, int64_t length, Vec top, Vec scale, float* y) {
  Vec sum = zero();
  forVectors(length, [&](int64_t i, auto lanes) DL4CPP_INLINED {
    const Vec value = lanes.padded(exp((lanes.load(x + i) - top) * scale), zero());
    lanes.store(value, y + i);
    sum += value;
  });
  return total(sum);
}

void softmaxRows(const float* x, int64_t rows, int64_t length, float scale, float* y, float factor) {
  for (; rows > 0; --rows, x += length, y += length) {
    const Vec share = splat(factor / exponentiate(x, length, largest(x, length), splat(scale), y));
    forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR { lanes.store(lanes.load(y + i) * share, y + i); });
  }
}

void biasedSoftmax(float* x, int64_t length, float scale, const float* bias) {
  forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR {
    lanes.store(hn::MulAdd(lanes.load(x + i), splat(scale), lanes.load(bias + i)), x + i);
  });
  if (std::all_of(x, x + length, [](float score) { return score == -HUGE_VALF; })) {
    std::fill_n(x, length, 0.0F);
  } else {
    softmaxRows(x, 1, length, 1, x, 1);
  }
}

void softmaxGradientRows(const float* y, int64_t rows, int64_t length, float scale, float* gradient) {
  for (; rows > 0; --rows, y += length, gradient += length) {
    Vec sum = zero();
    forVectors(length, [&](int64_t i, auto lanes)
                           HWY_ATTR { sum = hn::MulAdd(lanes.load(y + i), lanes.load(gradient + i), sum); });
    sum = hn::SumOfLanes(kFloats, sum);
    forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR {
      lanes.store((lanes.load(gradient + i) - sum) * lanes.load(y + i) * splat(scale), gradient + i);
    });
  }
}

/// With s = logits - top: loss = sum(labels) log(sum(exp(s))) - sum(labels s).
void crossEntropyRows(const float* logits, const float* labels, int64_t rows, int64_t length, float* losses,
                      float* gradient) {
  for (; rows > 0; --rows, logits += length, labels += length, gradient += length) {
    const Vec top = largest(logits, length);
    const float sum = exponentiate(logits, length, top, splat(1), gradient);
    Vec masses = zero();
    Vec scores = zero();
    forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR {
      const Vec label = lanes.load(labels + i);
      masses += label;
      scores = hn::MulAdd(label, lanes.load(logits + i) - top, scores);
    });
    const float mass = total(masses);
    *losses++ = mass * std::log(sum) - total(scores);
    forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR {
      lanes.store(hn::MulSub(lanes.load(gradient + i), splat(mass / sum), lanes.load(labels + i)), gradient + i);
    });
  }
}

float sparseCrossEntropy(const float* logits, int64_t length, int64_t label) {
  const Vec top = largest(logits, length);
  Vec sum = zero();
  forVectors(length, [&](int64_t i, auto lanes) HWY_ATTR {
    __builtin_prefetch(logits + length + i, 0, 2);  // The next row arrives while this one is in cache.
    sum += lanes.padded(exp(lanes.load(logits + i) - top), zero());
  });
  return std::log(total(sum)) - (logits[label] - hn::GetLane(top));
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(softmaxRows);
HWY_EXPORT(biasedSoftmax);
HWY_EXPORT(softmaxGradientRows);
HWY_EXPORT(crossEntropyRows);
HWY_EXPORT(sparseCrossEntropy);

float sparseCrossEntropy(const float* logits, int64_t length, int64_t label) {
  return HWY_DYNAMIC_DISPATCH(sparseCrossEntropy)(logits, length, label);
}

void softmaxRows(const float* x, int64_t rows, int64_t length, float scale, float* y, float factor) {
  HWY_DYNAMIC_DISPATCH(softmaxRows)(x, rows, length, scale, y, factor);
}

void biasedSoftmax(float* x, int64_t length, float scale, const float* bias) {
  HWY_DYNAMIC_DISPATCH(biasedSoftmax)(x, length, scale, bias);
}

void softmaxGradientRows(const float* y, int64_t rows, int64_t length, float scale, float* gradient) {
  HWY_DYNAMIC_DISPATCH(softmaxGradientRows)(y, rows, length, scale, gradient);
}

void crossEntropyRows(const float* logits, const float* labels, int64_t rows, int64_t length, float* losses,
                      float* gradient) {
  HWY_DYNAMIC_DISPATCH(crossEntropyRows)(logits, labels, rows, length, losses, gradient);
}

}  // namespace dl4cpp::nd::cpu::simd
#endif
