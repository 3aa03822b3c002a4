// GELU and its gradient, for the target being compiled.
#if defined(DL4CPP_GELU_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DL4CPP_GELU_INL_H
#undef DL4CPP_GELU_INL_H
#else
#define DL4CPP_GELU_INL_H
#endif

#include "cpu/simd/piecewise.h"
#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {

// With P the normal distribution, GELU is x P(x) and its slope is P(x) + x P'(x). Both P and the slope have
// f(x) = 1 - f(-x), so only their tails are approximated, to within 1e-7.

inline constexpr bool kLooksUpPieces = kLanes == Piecewise::kPieces;

/// NaN passes.
HWY_INLINE Vec evaluate(const Piecewise& function, Vec x) {
  const hn::RebindToSigned<Floats> integers;
  const Vec position = hn::Min(splat(Piecewise::kPieces - 1), x * splat(function.scale));
  const auto piece = hn::And(hn::ConvertInRangeTo(integers, position), hn::Set(integers, Piecewise::kPieces - 1));
  const auto term = [&, indices = hn::IndicesFromVec(kFloats, piece)](int power)
                        DL4CPP_INLINED { return hn::TableLookupLanes(Whole::load(function.terms[power]), indices); };
  const Vec within = position - hn::Floor(position);
  Vec sum = term(Piecewise::kTerms - 1);
  unrolled<Piecewise::kTerms - 1>(
      [&](int i) DL4CPP_INLINED { sum = hn::MulAdd(sum, within, term(Piecewise::kTerms - 2 - i)); });
  return sum;
}

HWY_INLINE Vec normalDensity(Vec x) { return splat(static_cast<float>(kPeakDensity)) * exp(splat(-0.5F) * x * x); }

/// P(-x) / P'(x) for x >= 0, from Abramowitz and Stegun 26.2.17.
HWY_INLINE Vec tailOverDensity(Vec x) {
  const Vec t = splat(1) / hn::MulAdd(x, splat(0.2316419F), splat(1));
  Vec series = splat(1.330274429F);
  constexpr float kTerms[] = {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F};
  unrolled<4>([&](int i) DL4CPP_INLINED { series = hn::MulAdd(series, t, splat(kTerms[i])); });
  return series * t;
}

/// f(x) from f(-|x|).
HWY_INLINE Vec mirrored(Vec x, Vec tail) { return hn::IfThenElse(hn::Lt(x, zero()), tail, splat(1) - tail); }

/// `tails` is `normalTail()`.
HWY_INLINE Vec gelu(const Piecewise& tails, Vec x) {
  const Vec size = hn::Abs(x);
  return x * mirrored(x, kLooksUpPieces ? evaluate(tails, size) : normalDensity(x) * tailOverDensity(size));
}

/// `tails` is `geluSlopeTail()`.
HWY_INLINE Vec geluGradient(const Piecewise& tails, Vec gradient, Vec x) {
  const Vec size = hn::Abs(x);
  const Vec tail = kLooksUpPieces ? evaluate(tails, size) : normalDensity(x) * (tailOverDensity(size) - size);
  return gradient * mirrored(x, tail);
}

}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
