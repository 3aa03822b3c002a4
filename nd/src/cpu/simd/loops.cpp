#include "cpu/simd/loops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/split_mix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/loops.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "cpu/simd/gelu-inl.h"
#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Function>
HWY_INLINE void apply(const Function& function, const void* first, const void* second, const void* third, void* result,
                      int64_t count) {
  const auto* a = static_cast<const float*>(first);
  const auto* b = static_cast<const float*>(second);
  const auto* c = static_cast<const float*>(third);
  auto* out = static_cast<float*>(result);
  forVectors(count, [&](int64_t i, auto lanes) HWY_ATTR {
    const auto load = [&](const float* from) DL4CPP_INLINED {
      fetchAhead(from + i);
      return lanes.load(from + i);
    };
    if constexpr (std::is_invocable_v<Function, Vec>) {
      lanes.store(function(load(a)), out + i);
    } else if constexpr (std::is_invocable_v<Function, Vec, Vec>) {
      lanes.store(function(load(a), load(b)), out + i);
    } else {
      lanes.store(function(load(a), load(b), load(c)), out + i);
    }
  });
}

template <auto kFunction>
void loop(const void* first, const void* second, const void* third, void* result, int64_t count) {
  // GCC would call a function pointer for each vector, and inlines a lambda.
  const auto function = [](auto... x) DL4CPP_INLINED -> decltype(kFunction(x...)) { return kFunction(x...); };
  apply(function, first, second, third, result, count);
}

HWY_INLINE Vec truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

HWY_INLINE Vec add(Vec a, Vec b) { return a + b; }
HWY_INLINE Vec sub(Vec a, Vec b) { return a - b; }
HWY_INLINE Vec mul(Vec a, Vec b) { return a * b; }
HWY_INLINE Vec div(Vec a, Vec b) { return a / b; }
HWY_INLINE Vec neg(Vec x) { return hn::Neg(x); }
HWY_INLINE Vec abs(Vec x) { return hn::Abs(x); }
HWY_INLINE Vec square(Vec x) { return x * x; }
HWY_INLINE Vec sqrt(Vec x) { return hn::Sqrt(x); }
HWY_INLINE Vec floor(Vec x) { return hn::Floor(x); }
HWY_INLINE Vec ceil(Vec x) { return hn::Ceil(x); }
HWY_INLINE Vec round(Vec x) { return hn::Round(x); }
HWY_INLINE Vec equal(Vec a, Vec b) { return truth(hn::Eq(a, b)); }
HWY_INLINE Vec notEqual(Vec a, Vec b) { return truth(hn::Not(hn::Eq(a, b))); }
HWY_INLINE Vec less(Vec a, Vec b) { return truth(hn::Lt(a, b)); }
HWY_INLINE Vec lessEqual(Vec a, Vec b) { return truth(hn::Le(a, b)); }
HWY_INLINE Vec relu6(Vec x) { return reluUpTo(x, splat(6)); }
HWY_INLINE Vec throughRelu6(Vec gradient, Vec y) { return throughReluUpTo(gradient, y, splat(6)); }
HWY_INLINE Vec select(Vec condition, Vec a, Vec b) { return hn::IfThenElse(hn::Eq(condition, zero()), b, a); }

/// Highway's sine and cosine lose accuracy on large angles, and those go to the standard library.
template <bool kSine>
HWY_INLINE Vec wave(Vec x) {
  if (hn::AllTrue(kFloats, hn::Lt(hn::Abs(x), splat(10'000)))) return kSine ? hn::Sin(kFloats, x) : hn::Cos(kFloats, x);
  float angles[kLanes];
  Whole::store(x, angles);
  for (float& angle : angles) angle = kSine ? std::sin(angle) : std::cos(angle);
  return Whole::load(angles);
}

/// terms[0] + terms[1] x + ...
template <class Tag, size_t kCount>
HWY_INLINE hn::Vec<Tag> polynomial(Tag tag, hn::Vec<Tag> x, const double (&terms)[kCount]) {
  auto sum = hn::Set(tag, terms[kCount - 1]);
  unrolled<kCount - 1>([&](int i) DL4CPP_INLINED { sum = hn::MulAdd(sum, x, hn::Set(tag, terms[kCount - 2 - i])); });
  return sum;
}

/// (m 2^e)^b for m within a factor of sqrt(2) of 1. Ten digits in float64 are enough to keep exact powers exact.
template <class Tag, class Wide = hn::Vec<Tag>>
HWY_INLINE Wide raised(Tag tag, Wide m, Wide e, Wide b) {
  constexpr double kAtanh[] = {1, 1 / 3.0, 1 / 5.0, 1 / 7.0, 1 / 9.0, 1 / 11.0, 1 / 13.0};
  constexpr double kExp[] = {1, 1, 1 / 2.0, 1 / 6.0, 1 / 24.0, 1 / 120.0, 1 / 720.0, 1 / 5040.0, 1 / 40320.0};
  const auto all = [&](double value) HWY_ATTR { return hn::Set(tag, value); };
  const Wide s = (m - all(1)) / (m + all(1));  // ln(m) = 2 atanh(s)
  const Wide log2 = hn::MulAdd(s * all(2 / std::numbers::ln2), polynomial(tag, s * s, kAtanh), e);
  const Wide t = hn::Clamp(b * log2, all(-200), all(200));

  // Adding this rounds t, and leaves the whole number in the low bits, from where it is added to an exponent.
  const Wide rounder = all(0x1.8p52);
  const Wide whole = t + rounder;
  const Wide rest = polynomial(tag, (t - (whole - rounder)) * all(std::numbers::ln2), kExp);
  const hn::RebindToUnsigned<Tag> bits;
  return hn::BitCast(tag, hn::BitCast(bits, rest) + hn::ShiftLeft<52>(hn::BitCast(bits, whole)));
}

HWY_INLINE Vec power(Vec a, Vec b) {
  if constexpr (HWY_HAVE_FLOAT64 && kLanes > 1) {
    const auto isNormal = hn::Ge(a, splat(std::numeric_limits<float>::min()));
    if (hn::AllTrue(kFloats, hn::And(isNormal, hn::IsFinite(a + hn::Abs(b))))) {
      const hn::RebindToSigned<Floats> bits;
      const auto e = hn::ShiftRight<23>(hn::BitCast(bits, a) - hn::BitCast(bits, splat(0.70710678F)));
      const Vec m = hn::BitCast(kFloats, hn::BitCast(bits, a) - hn::ShiftLeft<23>(e));
      const hn::Repartition<double, Floats> wide;
      const auto low = [&](auto v) HWY_ATTR { return hn::PromoteLowerTo(wide, v); };
      const auto high = [&](auto v) HWY_ATTR { return hn::PromoteUpperTo(wide, v); };
      const hn::Half<Floats> half;
      return hn::Combine(kFloats, hn::DemoteTo(half, raised(wide, high(m), high(e), high(b))),
                         hn::DemoteTo(half, raised(wide, low(m), low(e), low(b))));
    }
  }
  float bases[kLanes];
  float exponents[kLanes];
  Whole::store(a, bases);
  Whole::store(b, exponents);
  for (int64_t i = 0; i < kLanes; ++i) bases[i] = std::pow(bases[i], exponents[i]);
  return Whole::load(bases);
}

void geluLoop(const void* x, const void*, const void*, void* result, int64_t count) {
  apply([tails = normalTail()](Vec value) DL4CPP_INLINED { return gelu(tails, value); }, x, nullptr, nullptr, result,
        count);
}

void geluGradientLoop(const void* gradient, const void* x, const void*, void* result, int64_t count) {
  apply([tails = geluSlopeTail()](Vec g, Vec value) DL4CPP_INLINED { return geluGradient(tails, g, value); }, gradient,
        x, nullptr, result, count);
}

Loop lookUp(std::string_view op) {
  static constexpr std::pair<std::string_view, Loop> kLoops[] = {
      {"add", loop<add>},        {"sub", loop<sub>},
      {"mul", loop<mul>},        {"div", loop<div>},
      {"pow", loop<power>},      {"minimum", loop<smaller>},
      {"maximum", loop<larger>}, {"neg", loop<neg>},
      {"abs", loop<abs>},        {"square", loop<square>},
      {"sqrt", loop<sqrt>},      {"floor", loop<floor>},
      {"ceil", loop<ceil>},      {"round", loop<round>},
      {"exp", loop<exp>},        {"log", loop<log>},
      {"sin", loop<wave<true>>}, {"cos", loop<wave<false>>},
      {"tanh", loop<tanh>},      {"sigmoid", loop<sigmoid>},
      {"relu", loop<relu>},      {"relu_gradient", loop<throughRelu>},
      {"gelu", geluLoop},        {"gelu_gradient", geluGradientLoop},
      {"equal", loop<equal>},    {"not_equal", loop<notEqual>},
      {"less", loop<less>},      {"less_equal", loop<lessEqual>},
      {"select", loop<select>},  {"is_extreme", loop<equal>},
      {"relu6", loop<relu6>},    {"relu6_gradient", loop<throughRelu6>},
  };
  for (const auto& [name, found] : kLoops) {
    if (name == op) return found;
  }
  return nullptr;
}

void fill(float* to, int64_t count, float value) {
  forVectors(count, [&](int64_t i, auto lanes) HWY_ATTR { lanes.store(splat(value), to + i); });
}

void addScaled(const float* from, float factor, float* to, int64_t count) {
  forVectors(count, [&](int64_t i, auto lanes) HWY_ATTR {
    lanes.store(hn::MulAdd(lanes.load(from + i), splat(factor), lanes.load(to + i)), to + i);
  });
}

int64_t findNonzeros(const float* x, int64_t count, int32_t* positions) {
  int64_t found = 0;
  forVectors(count, [&](int64_t i, auto lanes) HWY_ATTR {
    uint64_t bits = hn::BitsFromMask(kFloats, hn::Not(hn::Eq(lanes.load(x + i), zero())));
    for (; bits != 0; bits &= bits - 1) positions[found++] = static_cast<int32_t>(i + std::countr_zero(bits));
  });
  return found;
}

void bernoulli(uint64_t state, uint64_t threshold, float* to, int64_t count) {
  const hn::ScalableTag<uint64_t> tag;
  const auto all = [&](uint64_t value) DL4CPP_INLINED { return hn::Set(tag, value); };
  auto states = all(state) + hn::Iota(tag, 0) * all(SplitMix::kIncrement);
  const auto next = [&]() DL4CPP_INLINED {
    auto words = (states ^ hn::ShiftRight<30>(states)) * all(SplitMix::kFirstFactor);
    words = (words ^ hn::ShiftRight<27>(words)) * all(SplitMix::kSecondFactor);
    words = words ^ hn::ShiftRight<31>(words);
    states += all(hn::Lanes(tag) * SplitMix::kIncrement);
    return hn::BitCast(kFloats, hn::ShiftRight<11>(words) - all(threshold));
  };
  forVectors(count, [&](int64_t i, auto lanes) HWY_ATTR {
    // The upper half of each difference has the sign that tells whether the word is below the threshold.
    const Vec low = next();
    lanes.store(hn::IfNegativeThenElseZero(hn::ConcatOdd(kFloats, next(), low), splat(1)), to + i);
  });
}

void toTruth(const float* from, bool* to, int64_t count) {
  const hn::Rebind<uint8_t, Floats> bytes;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto truths = hn::ConvertTo(hn::RebindToSigned<Floats>(), notEqual(Whole::load(from + i), zero()));
    hn::StoreU(hn::DemoteTo(bytes, truths), bytes, reinterpret_cast<uint8_t*>(to + i));
  }
  for (; i < count; ++i) to[i] = from[i] != 0;
}

constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;

// Where Highway emulates the conversion, it does not keep infinities.
constexpr bool kHasHalfInstructions = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2);

void narrow(const float* from, Float16* to, int64_t count) {
  int64_t i = 0;
  for (; kHasHalfInstructions && i + kLanes <= count; i += kLanes) {
    hn::StoreU(hn::DemoteTo(kHalves, Whole::load(from + i)), kHalves, reinterpret_cast<hwy::float16_t*>(to + i));
  }
  for (; i < count; ++i) to[i] = Float16(from[i]);
}

void widen(const Float16* from, float* to, int64_t count) {
  int64_t i = 0;
  for (; kHasHalfInstructions && i + kLanes <= count; i += kLanes) {
    Whole::store(hn::PromoteTo(kFloats, hn::LoadU(kHalves, reinterpret_cast<const hwy::float16_t*>(from + i))), to + i);
  }
  for (; i < count; ++i) to[i] = static_cast<float>(from[i]);
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(lookUp);
HWY_EXPORT(fill);
HWY_EXPORT(addScaled);
HWY_EXPORT(findNonzeros);
HWY_EXPORT(bernoulli);
HWY_EXPORT(toTruth);
HWY_EXPORT(narrow);
HWY_EXPORT(widen);

Loop findLoop(std::string_view op) { return HWY_DYNAMIC_DISPATCH(lookUp)(op); }
void fill(float* to, int64_t count, float value) { HWY_DYNAMIC_DISPATCH(fill)(to, count, value); }
void addScaled(const float* from, float factor, float* to, int64_t count) {
  HWY_DYNAMIC_DISPATCH(addScaled)(from, factor, to, count);
}
int64_t findNonzeros(const float* x, int64_t count, int32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(findNonzeros)(x, count, positions);
}
void bernoulli(uint64_t state, uint64_t threshold, float* to, int64_t count) {
  HWY_DYNAMIC_DISPATCH(bernoulli)(state, threshold, to, count);
}
void convert(const float* from, bool* to, int64_t count) { HWY_DYNAMIC_DISPATCH(toTruth)(from, to, count); }
void convert(const float* from, Float16* to, int64_t count) { HWY_DYNAMIC_DISPATCH(narrow)(from, to, count); }
void convert(const Float16* from, float* to, int64_t count) { HWY_DYNAMIC_DISPATCH(widen)(from, to, count); }

}  // namespace dl4cpp::nd::cpu::simd
#endif
