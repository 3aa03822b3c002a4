#include "cpu/simd/compounds.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/compounds.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

/// A pattern, read while compiling.
template <size_t kSize>
struct Pattern {
  struct Leaf {
    bool isScalar;
    size_t index;  ///< Among those of its kind.
  };

  constexpr Pattern(const char (&given)[kSize]) {
    size_t arrays = 0;
    size_t scalars = 0;
    for (size_t i = 0; i < kSize; ++i) {
      text[i] = given[i];
      if (given[i] == '_') leaves[leafCount++] = {false, arrays++};
      if (given[i] == '$') leaves[leafCount++] = {true, scalars++};
    }
  }

  char text[kSize]{};
  Leaf leaves[kSize]{};
  size_t leafCount = 0;
};

template <size_t kCount>
struct Results {
  static_assert(kCount <= Compound::kMaxResults);

  template <class Lanes>
  HWY_INLINE void store(const Compound::Operands& to, int64_t i, Lanes lanes) const {
    unrolled<kCount>([&](int k) DL4CPP_INLINED { lanes.store(values[k], to.results[k] + i); });
  }

  Vec values[kCount];
};
Results(Vec) -> Results<1>;

template <auto kFunction, auto... kLeaves>
void loop(const Compound::Operands& given, int64_t count) {
  static_assert(((kLeaves.index < (kLeaves.isScalar ? Compound::kMaxScalars : Compound::kMaxArrays)) && ...));
  const Compound::Operands operands = given;  // A copy, which no store can change.
  forVectors(count, [&](int64_t i, auto lanes) DL4CPP_INLINED {
    const auto read = [&](auto leaf) DL4CPP_INLINED {
      if (leaf.isScalar) return splat(operands.scalars[leaf.index]);
      hwy::Prefetch(operands.arrays[leaf.index] + i + kAhead);
      return lanes.load(operands.arrays[leaf.index] + i);
    };
    Results{kFunction(read(kLeaves)...)}.store(operands, i, lanes);
  });
}

/// `kFunction` takes the pattern's leaves in order.
template <Pattern kPattern, auto kFunction>
constexpr Compound compound() {
  return []<size_t... kIndices>(std::index_sequence<kIndices...>) {
    return Compound{kPattern.text, loop<kFunction, kPattern.leaves[kIndices]...>};
  }(std::make_index_sequence<kPattern.leafCount>());
}

HWY_INLINE Vec affine(Vec a, Vec s, Vec b) { return hn::MulAdd(a, s, b); }
HWY_INLINE Vec plusProduct(Vec b, Vec a, Vec s) { return hn::MulAdd(a, s, b); }
HWY_INLINE Vec minusProduct(Vec b, Vec a, Vec s) { return hn::NegMulAdd(a, s, b); }
HWY_INLINE Vec gated(Vec a, Vec gate) { return a * sigmoid(gate); }
HWY_INLINE Vec reluOfSum(Vec a, Vec b) { return relu(a + b); }

// The running means and steps of updaters.
HWY_INLINE Vec blend(Vec a, Vec s, Vec b, Vec t) { return hn::MulAdd(a, s, b * t); }
HWY_INLINE Vec blendSquare(Vec a, Vec s, Vec b, Vec t) { return blend(a, s, b * b, t); }
HWY_INLINE Vec overRoot(Vec a, Vec rate, Vec b, Vec epsilon) { return a * rate / (hn::Sqrt(b) + epsilon); }
HWY_INLINE Vec descend(Vec w, Vec a, Vec rate, Vec b, Vec epsilon) { return w - overRoot(a, rate, b, epsilon); }

/// A step along `a`, over the root of a running mean of squares.
HWY_INLINE Results<2> descendByMean(Vec w, Vec a, Vec rate, Vec v, Vec s, Vec b, Vec t, Vec epsilon) {
  v = blendSquare(v, s, b, t);
  return {v, descend(w, a, rate, v, epsilon)};
}

/// One running mean over the root of another.
HWY_INLINE Results<3> ratioOfMeans(Vec m, Vec p, Vec a, Vec q, Vec rate, Vec v, Vec s, Vec b, Vec t, Vec epsilon) {
  m = blend(m, p, a, q);
  v = blendSquare(v, s, b, t);
  return {m, v, overRoot(m, rate, v, epsilon)};
}

HWY_INLINE Results<3> descendByMeans(Vec w, Vec m, Vec p, Vec a, Vec q, Vec rate, Vec v, Vec s, Vec b, Vec t,
                                     Vec epsilon) {
  Results<3> results = ratioOfMeans(m, p, a, q, rate, v, s, b, t, epsilon);
  results.values[2] = w - results.values[2];
  return results;
}

std::span<const Compound> listCompounds() {
  static constexpr Compound kCompounds[] = {
      compound<"sub(_,div(mul(=add(mul(_,$),mul(_,$)),$),add(sqrt(=add(mul(_,$),mul(square(_),$))),$)))",
               descendByMeans>(),
      compound<"div(mul(=add(mul(_,$),mul(_,$)),$),add(sqrt(=add(mul(_,$),mul(square(_),$))),$))", ratioOfMeans>(),
      compound<"sub(_,div(mul(_,$),add(sqrt(=add(mul(_,$),mul(square(_),$))),$)))", descendByMean>(),
      compound<"sub(_,div(mul(_,$),add(sqrt(_),$)))", descend>(),
      compound<"div(mul(_,$),add(sqrt(_),$))", overRoot>(),
      compound<"add(mul(_,$),mul(square(_),$))", blendSquare>(),
      compound<"add(mul(_,$),mul(_,$))", blend>(),
      compound<"add(mul(_,_),_)", affine>(),
      compound<"add(_,mul(_,_))", plusProduct>(),
      compound<"sub(_,mul(_,_))", minusProduct>(),
      compound<"mul(_,sigmoid(_))", gated>(),
      compound<"relu(add(_,_))", reluOfSum>(),
  };
  return kCompounds;
}

}  // namespace
}  // namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dl4cpp::nd::cpu::simd {

HWY_EXPORT(listCompounds);

std::span<const Compound> compounds() { return HWY_DYNAMIC_DISPATCH(listCompounds)(); }

}  // namespace dl4cpp::nd::cpu::simd
#endif
