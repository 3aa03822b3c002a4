#include "cpu/simd/compounds.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/compounds.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dl4cpp::nd::cpu::simd::HWY_NAMESPACE {
namespace {

using pattern::kAny;
using pattern::kScalar;
using pattern::op;
using pattern::Pattern;
using pattern::Term;

/// Says where a leaf of a pattern is among a compound's operands.
struct Leaf {
  bool isScalar;
  size_t index;
};

constexpr size_t leafCount(const Pattern& ops) { return std::ranges::count_if(ops.terms(), &Term::isLeaf); }

constexpr std::array<Leaf, Pattern::kMaxTerms> leavesOf(const Pattern& ops) {
  std::array<Leaf, Pattern::kMaxTerms> leaves{};
  size_t arrays = 0;
  size_t scalars = 0;
  for (const Term& term : ops.terms()) {
    if (!term.isLeaf()) continue;
    Leaf& leaf = leaves[arrays + scalars];
    leaf.isScalar = term.kind == Term::Kind::Scalar;
    leaf.index = leaf.isScalar ? scalars++ : arrays++;
  }
  return leaves;
}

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
  const Compound::Operands operands = given;  // No store can change this copy.
  forVectors(count, [&](int64_t i, auto lanes) DL4CPP_INLINED {
    const auto read = [&](auto leaf) DL4CPP_INLINED {
      if (leaf.isScalar) return splat(operands.scalars[leaf.index]);
      hwy::Prefetch(operands.arrays[leaf.index] + i + kAhead);
      return lanes.load(operands.arrays[leaf.index] + i);
    };
    Results{kFunction(read(kLeaves)...)}.store(operands, i, lanes);
  });
}

/// `kFunction` takes the pattern's leaves from left to right.
template <const Pattern& kPattern, auto kFunction>
constexpr Compound compound(std::string_view name) {
  return [&]<size_t... kIndices>(std::index_sequence<kIndices...>) {
    return Compound{name, &kPattern, loop<kFunction, leavesOf(kPattern)[kIndices]...>};
  }(std::make_index_sequence<leafCount(kPattern)>());
}

constexpr Pattern kMultiplyAdd = kAny * kAny + kAny;
HWY_INLINE Vec multiplyAdd(Vec a, Vec b, Vec c) { return hn::MulAdd(a, b, c); }

constexpr Pattern kSubtractProduct = kAny - kAny * kAny;
HWY_INLINE Vec subtractProduct(Vec c, Vec a, Vec b) { return hn::NegMulAdd(a, b, c); }

constexpr Pattern kGlu = kAny * op("sigmoid", kAny);
HWY_INLINE Vec glu(Vec a, Vec b) { return a * sigmoid(b); }

constexpr Pattern kAddRelu = op("relu", kAny + kAny);
HWY_INLINE Vec addRelu(Vec a, Vec b) { return relu(a + b); }

// The rest are the moments and steps of updaters, for the weights w, the gradient g and the moments m and v. A step is
// what an update subtracts from the weights.

constexpr Pattern kFirstMoment = kAny * kScalar + kAny * kScalar;
HWY_INLINE Vec firstMoment(Vec m, Vec decay, Vec g, Vec share) { return hn::MulAdd(m, decay, g * share); }

constexpr Pattern kSecondMoment = kAny * kScalar + op("square", kAny) * kScalar;
HWY_INLINE Vec secondMoment(Vec v, Vec decay, Vec g, Vec share) { return firstMoment(v, decay, g * g, share); }

constexpr Pattern stepOf(const Pattern& m, const Pattern& v) { return m * kScalar / (op("sqrt", v) + kScalar); }
constexpr Pattern stored(const Pattern& moment) { return moment.usedAs(pattern::Use::Output); }

constexpr Pattern kAdaptiveStep = stepOf(kAny, kAny);
HWY_INLINE Vec adaptiveStep(Vec m, Vec rate, Vec v, Vec epsilon) { return m * rate / (hn::Sqrt(v) + epsilon); }

constexpr Pattern kAdaptiveUpdate = kAny - kAdaptiveStep;
HWY_INLINE Vec adaptiveUpdate(Vec w, Vec m, Vec rate, Vec v, Vec epsilon) {
  return w - adaptiveStep(m, rate, v, epsilon);
}

constexpr Pattern kRmsPropUpdate = kAny - stepOf(kAny, stored(kSecondMoment));
HWY_INLINE Results<2> rmsPropUpdate(Vec w, Vec g, Vec rate, Vec v, Vec decay, Vec gAgain, Vec share, Vec epsilon) {
  v = secondMoment(v, decay, gAgain, share);
  return {v, adaptiveUpdate(w, g, rate, v, epsilon)};
}

constexpr Pattern kAdamStep = stepOf(stored(kFirstMoment), stored(kSecondMoment));
HWY_INLINE Results<3> adamStep(Vec m, Vec beta1, Vec g, Vec share1, Vec rate, Vec v, Vec beta2, Vec gAgain, Vec share2,
                               Vec epsilon) {
  m = firstMoment(m, beta1, g, share1);
  v = secondMoment(v, beta2, gAgain, share2);
  return {m, v, adaptiveStep(m, rate, v, epsilon)};
}

constexpr Pattern kAdamUpdate = kAny - kAdamStep;
HWY_INLINE Results<3> adamUpdate(Vec w, Vec m, Vec beta1, Vec g, Vec share1, Vec rate, Vec v, Vec beta2, Vec gAgain,
                                 Vec share2, Vec epsilon) {
  Results<3> results = adamStep(m, beta1, g, share1, rate, v, beta2, gAgain, share2, epsilon);
  results.values[2] = w - results.values[2];
  return results;
}

/// Where a gradient and both moments are 0, Adam changes nothing. That holds for most rows of a pretrained embedding,
/// and passing over them spares two thirds of the traffic to memory.
void adamUpdateOfNonzeros(const Compound::Operands& all, int64_t count) {
  constexpr auto kLoop = compound<kAdamUpdate, adamUpdate>("").loop;
  constexpr int64_t kRun = 128;
  const auto [w, m, g, v, gAgain] = all.arrays;
  const bool isInPlace = std::ranges::equal(all.results, std::array{m, v, w}) && g == gAgain;
  // Looking for zeros would slow a dense layer down, and the first value gives nearly every one away.
  if (!isInPlace || count < kRun || v[0] != 0) return kLoop(all, count);

  const auto update = [&](int64_t begin, int64_t end) HWY_ATTR {
    Compound::Operands part = all;
    for (const float*& array : part.arrays) array += begin;
    for (float*& result : part.results) result += begin;
    if (begin < end) kLoop(part, end - begin);
  };
  int64_t done = 0;
  for (int64_t run = 0; run + kRun <= count; run += kRun) {
    if (v[run] != 0) continue;
    Vec bits = zero();
    for (int64_t i = run; i < run + kRun; i += kLanes) {
      hwy::Prefetch(m + i + kAhead);
      hwy::Prefetch(v + i + kAhead);
      bits = hn::Or3(bits, Whole::load(g + i), hn::Or(Whole::load(m + i), Whole::load(v + i)));
    }
    if (hn::AllTrue(kFloats, hn::Eq(bits, zero()))) update(std::exchange(done, run + kRun), run);
  }
  update(done, count);
}

std::span<const Compound> listCompounds() {
  static constexpr Compound kCompounds[] = {
      {"adam_update", &kAdamUpdate, adamUpdateOfNonzeros},
      compound<kAdamStep, adamStep>("adam_step"),
      compound<kRmsPropUpdate, rmsPropUpdate>("rms_prop_update"),
      compound<kAdaptiveUpdate, adaptiveUpdate>("adaptive_update"),
      compound<kAdaptiveStep, adaptiveStep>("adaptive_step"),
      compound<kSecondMoment, secondMoment>("second_moment"),
      compound<kFirstMoment, firstMoment>("first_moment"),
      compound<kMultiplyAdd, multiplyAdd>("multiply_add"),
      compound<kSubtractProduct, subtractProduct>("subtract_product"),
      compound<kGlu, glu>("glu"),
      compound<kAddRelu, addRelu>("add_relu"),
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
