// Float vectors for the target being compiled. Highway includes each kernel file once per target, and this with it.
#if defined(DL4CPP_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DL4CPP_VECTOR_INL_H
#undef DL4CPP_VECTOR_INL_H
#else
#define DL4CPP_VECTOR_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "cpu/simd/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

/// The processor loses a stream that is read in bursts, so loops ask for what they will read this many floats later.
inline constexpr int64_t kAhead = 512;

/// Asks for a stream in main memory to come to the second-level cache, which can wait for more lines than the first.
HWY_INLINE void fetchAhead(const float* at) { __builtin_prefetch(at + 2 * kAhead, 0, 2); }

/// Asks for a line that is about to be written. Another core may hold it, and a store would wait for that to let go.
HWY_INLINE void fetchToWrite(const float* at) {
#if HWY_ARCH_X86
  asm volatile("prefetchw (%0)" : : "r"(at));  // The builtin gives a plain prefetch on Highway's targets.
#else
  __builtin_prefetch(at, 1);
#endif
}

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec zero() { return hn::Zero(kFloats); }
HWY_INLINE float total(Vec v) { return hn::ReduceSum(kFloats, v); }

/// Access to a whole vector's worth of memory.
struct Whole {
  HWY_INLINE static Vec load(const float* from) { return hn::LoadU(kFloats, from); }
  HWY_INLINE static void store(Vec v, float* to) { hn::StoreU(v, kFloats, to); }
  HWY_INLINE static Vec padded(Vec v, Vec /*padding*/) { return v; }
};

/// Access to the first `count` lanes alone. The rest load as zero.
struct Part {
  size_t count;

  HWY_INLINE Vec load(const float* from) const { return hn::LoadN(kFloats, from, count); }
  HWY_INLINE void store(Vec v, float* to) const { hn::StoreN(v, kFloats, to, count); }
  HWY_INLINE Vec padded(Vec v, Vec padding) const { return hn::IfThenElse(hn::FirstN(kFloats, count), v, padding); }
};

/// Calls `body(i, lanes)` for each vector of [0, count), where `lanes` is a Whole or, at the end, a Part.
template <class Body>
HWY_INLINE void forVectors(int64_t count, Body body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole());
  if (i < count) body(i, Part{static_cast<size_t>(count - i)});
}

/// As `forVectors`, but the last vector is a whole one that overlaps the one before, which is quicker than a Part.
/// For bodies that can safely do an element twice.
template <class Body>
HWY_INLINE void forOverlappingVectors(int64_t count, Body body) {
  if (count < kLanes) return body(0, Part{static_cast<size_t>(count)});
  for (int64_t i = 0; i < count; i += kLanes) body(HWY_MIN(i, count - kLanes), Whole());
}

#undef DL4CPP_INLINED
#define DL4CPP_INLINED HWY_ATTR __attribute__((always_inline))

/// Calls `body(i)` for each i below `kCount`, unrolled, so that arrays indexed by i can live in registers.
template <int kCount, class Body>
HWY_INLINE void unrolled(Body body) {
#pragma GCC unroll 32
  for (int i = 0; i < kCount; ++i) body(i);
}

/// The larger of the two, or NaN if either is.
HWY_INLINE Vec larger(Vec a, Vec b) { return hn::IfThenElse(hn::Or(hn::Ge(a, b), hn::IsNaN(a)), a, b); }
HWY_INLINE Vec smaller(Vec a, Vec b) { return hn::IfThenElse(hn::Or(hn::Le(a, b), hn::IsNaN(a)), a, b); }

/// NaN passes, so that a diverging run is noticed.
HWY_INLINE Vec relu(Vec x) { return hn::IfThenZeroElse(hn::Le(x, zero()), x); }

HWY_INLINE Vec reluUpTo(Vec x, Vec clampMax) { return hn::IfThenElse(hn::Gt(x, clampMax), clampMax, relu(x)); }

/// `gradient` where the ReLU that gave `y` was open.
HWY_INLINE Vec throughRelu(Vec gradient, Vec y) { return hn::IfThenElseZero(hn::Gt(y, zero()), gradient); }

HWY_INLINE Vec throughReluUpTo(Vec gradient, Vec y, Vec clampMax) {
  return hn::IfThenZeroElse(hn::Ge(y, clampMax), throughRelu(gradient, y));
}

/// `sum` after the epilogue, where it lies `at` floats into the result and at `column`.
template <class Lanes>
HWY_INLINE Vec finished(Vec sum, const Epilogue& epilogue, int64_t at, int64_t column, Lanes lanes) {
  if (epilogue.bias) sum += lanes.load(epilogue.bias + column);
  if (epilogue.addend) sum += lanes.load(epilogue.addend + at);
  if (epilogue.relu) sum = reluUpTo(sum, splat(epilogue.clampMax));
  return epilogue.reluMask ? throughRelu(sum, lanes.load(epilogue.reluMask + at)) : sum;
}

/// Stores a row of sums at `c + at`, after all of the epilogue but its bias. Vector v lies `column(v)` further on.
/// All loads come before any store, since the addend may be c and the vectors may overlap.
template <int kVectors, class Column, class Lanes>
HWY_INLINE void storeRow(Vec (&sums)[kVectors], const Epilogue& then, float* c, int64_t at, Column column,
                         Lanes lanes) {
  const auto forRow = [&](auto body) DL4CPP_INLINED {
    unrolled<kVectors>([&](int v) DL4CPP_INLINED { body(sums[v], at + column(v)); });
  };
  if (then.addend) forRow([&](Vec& sum, int64_t i) DL4CPP_INLINED { sum += lanes.load(then.addend + i); });
  if (then.relu) forRow([&](Vec& sum, int64_t) DL4CPP_INLINED { sum = reluUpTo(sum, splat(then.clampMax)); });
  if (then.reluMask)
    forRow([&](Vec& sum, int64_t i) DL4CPP_INLINED { sum = throughRelu(sum, lanes.load(then.reluMask + i)); });
  forRow([&](Vec& sum, int64_t i) DL4CPP_INLINED { lanes.store(sum, c + i); });
}

// Highway's functions hold within a range. These extend them to every float.

/// Whether one instruction scales by 2^n, which makes a shorter way to exponentials.
inline constexpr bool kScalesByPowers = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

/// e^x = 2^n e^r with |r| <= ln(2) / 2.
struct Exponential {
  /// NaN passes as a second operand.
  HWY_INLINE explicit Exponential(Vec x) {
    x = hn::Max(splat(-110), hn::Min(splat(100), x));
    n = hn::Round(x * splat(1.442695041F));
    r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
    constexpr float kTerms[] = {1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1};
    unrolled<6>([&](int i) DL4CPP_INLINED { slope = hn::MulAdd(slope, r, splat(kTerms[i])); });
  }

  Vec n;
  Vec r;
  Vec slope = splat(1 / 5040.0F);  ///< (e^r - 1) / r
};

HWY_INLINE Vec exp(Vec x) {
  if constexpr (kScalesByPowers) {
    const Exponential e(x);
    return hn::MulByFloorPow2(hn::MulAdd(e.slope, e.r, splat(1)), e.n);
  } else {
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(kFloats, hn::Min(x, splat(100))));
  }
}

HWY_INLINE Vec tanh(Vec x) {
  if constexpr (kScalesByPowers) {
    // -m / (m + 2) for m = e^(-2|x|) - 1, which is summed so that small values keep their digits.
    const Exponential e(hn::Abs(x) * splat(-2));
    const Vec power = hn::MulByFloorPow2(splat(1), e.n);
    const Vec m = hn::MulAdd(e.slope, e.r * power, power - splat(1));
    return hn::CopySign(m / (m + splat(2)), x);
  } else {
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(kFloats, hn::Clamp(x, splat(-20), splat(20))));
  }
}

HWY_INLINE Vec log(Vec x) {
  const Vec infinity = hn::Inf(kFloats);
  const Vec outside = hn::IfThenElse(hn::Eq(x, zero()), hn::Neg(infinity), hn::Sqrt(x));  // NaN below 0.
  return hn::IfThenElse(hn::And(hn::Gt(x, zero()), hn::Lt(x, infinity)), hn::Log(kFloats, x), outside);
}

HWY_INLINE Vec sigmoid(Vec x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }

}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
