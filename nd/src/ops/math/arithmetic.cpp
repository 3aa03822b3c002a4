#include <cmath>

#include "ops/math/elementwise_op.h"

namespace dl4cpp::nd {
namespace {

/// Divides toward zero. The one quotient that overflows, the lowest integer over -1, wraps like the other ops.
template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "integer division by zero");
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return -a;
  }
  return a / b;
}

template <class T>
T truncatedRemainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return a - quotient(a, b) * b;
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
bool isNegative(T x) {
  return std::less()(x, T{0});
}

template <class T>
T flooredRemainder(T a, T b) {
  const T remainder = truncatedRemainder(a, b);
  return remainder != 0 && isNegative(remainder) != isNegative(b) ? remainder + b : remainder;
}

template <class T>
T flooredQuotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return quotient(a, b) - (flooredRemainder(a, b) != truncatedRemainder(a, b) ? 1 : 0);
  } else {
    return std::floor(a / b);
  }
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    require(!isNegative(exponent), "an integer cannot be raised to the negative power ", exponent);
    T result = 1;
    for (; exponent > 0; exponent /= 2, base *= base) result *= exponent % 2 == 1 ? base : 1;
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

template <class T>
T magnitude(T x) {
  if constexpr (std::is_unsigned_v<T>) {
    return x;
  } else {
    return std::is_integral_v<T> ? (x < 0 ? -x : x) : std::abs(x);
  }
}

/// Integers are whole already, and the largest would not survive a trip through double.
template <class T, class Rounding>
T rounded(T x, Rounding rounding) {
  return std::is_integral_v<T> ? x : static_cast<T>(rounding(x));
}

Tensors toChosen(const Tensor& choseFirst, const Tensor& gradient) {
  return {where(choseFirst, gradient, 0), where(choseFirst, 0, gradient)};
}

// clang-format off
const Op kAdd(onNumbers("add", [](auto a, auto b) { return a + b; },
    [](const Backward& b) -> Tensors { return {b.gradient(), b.gradient()}; },
    {.commutative = true}));

const Op kSub(onNumbers("sub", [](auto a, auto b) { return a - b; },
    [](const Backward& b) -> Tensors { return {b.gradient(), -b.gradient()}; }));

const Op kMul(onNumbers("mul", [](auto a, auto b) { return a * b; },
    [](const Backward& b) -> Tensors { return {b.gradient() * b.input(1), b.gradient() * b.input(0)}; },
    {.commutative = true, .sparsity = Sparsity::Preserves}));

const Op kDiv(onNumbers("div", [](auto a, auto b) { return quotient(a, b); },
    [](const Backward& b) -> Tensors {
      const Tensor share = b.gradient() / b.input(1);
      return {share, -share * b.output()};
    }));

const Op kFloorDiv(onNumbers("floor_div", [](auto a, auto b) { return flooredQuotient(a, b); }, zeroGradient));

/// This serves remainders r = a - q b, with a whole q.
Tensors remainderGradient(const Backward& b) {
  return {b.gradient(), b.gradient() * round((b.output() - b.input(0)) / b.input(1))};
}
const Op kFloorMod(onNumbers("floor_mod", [](auto a, auto b) { return flooredRemainder(a, b); }, remainderGradient));
const Op kMod(onNumbers("mod", [](auto a, auto b) { return truncatedRemainder(a, b); }, remainderGradient));

const Op kPow(onNumbers("pow", [](auto a, auto b) { return power(a, b); },
    [](const Backward& b) -> Tensors {
      const Tensor& base = b.input(0);
      const Tensor& exponent = b.input(1);
      return {where(equal(exponent, 0), 0, b.gradient() * exponent * pow(base, exponent - 1)),
              where(greater(base, 0), b.gradient() * b.output() * log(base), 0)};
    }));

const Op kMinimum(onNumbers("minimum", [](auto a, auto b) { return a <= b || std::isnan(a) ? a : b; },
    [](const Backward& b) { return toChosen(lessEqual(b.input(0), b.input(1)), b.gradient()); },
    {.sparsity = Sparsity::Preserves}));

const Op kMaximum(onNumbers("maximum", [](auto a, auto b) { return a >= b || std::isnan(a) ? a : b; },
    [](const Backward& b) { return toChosen(greaterEqual(b.input(0), b.input(1)), b.gradient()); }));

const Op kNeg(onNumbers("neg", [](auto x) { return -x; },
    [](const Backward& b) -> Tensors { return {-b.gradient()}; }));

const Op kAbs(onNumbers("abs", [](auto x) { return magnitude(x); },
    [](const Backward& b) -> Tensors { return {b.gradient() * sign(b.input())}; }));

const Op kSquare(onNumbers("square", [](auto x) { return x * x; },
    [](const Backward& b) -> Tensors { return {b.gradient() * 2 * b.input()}; }));

const Op kSign(onNumbers("sign", [](auto x) { return x > 0 ? 1 : isNegative(x) ? -1 : x; }, zeroGradient));
const Op kFloor(onNumbers("floor", [](auto x) { return rounded(x, [](double v) { return std::floor(v); }); }, zeroGradient));
const Op kCeil(onNumbers("ceil", [](auto x) { return rounded(x, [](double v) { return std::ceil(v); }); }, zeroGradient));
const Op kRound(onNumbers("round", [](auto x) { return rounded(x, [](double v) { return std::nearbyint(v); }); }, zeroGradient));
// clang-format on

}  // namespace

Spec broadcastSpec(const Tensors& inputs) {
  Spec spec{DataType::Bool, {}};
  for (const Tensor& input : inputs) {
    spec.shape = broadcastShapes(spec.shape, input.shape());
    const bool isNarrower = input.dtype() != DataType::Bool && sizeOf(input.dtype()) < sizeOf(spec.dtype);
    if (spec.dtype == DataType::Bool || isNarrower) spec.dtype = input.dtype();
  }
  return spec;
}

Specs inferElementwise(const Tensors& inputs, const Attributes& /*attributes*/) {
  const Spec spec = broadcastSpec(inputs);
  require(spec.dtype != DataType::String, "does not take strings");
  return {spec};
}

Tensor add(const Operand& a, const Operand& b) { return kAdd({a, b}); }
Tensor sub(const Operand& a, const Operand& b) { return kSub({a, b}); }
Tensor mul(const Operand& a, const Operand& b) { return kMul({a, b}); }
Tensor div(const Operand& a, const Operand& b) { return kDiv({a, b}); }
Tensor rsub(const Operand& a, const Operand& b) { return kSub({b, a}); }
Tensor rdiv(const Operand& a, const Operand& b) { return kDiv({b, a}); }
Tensor floorDiv(const Operand& a, const Operand& b) { return kFloorDiv({a, b}); }
Tensor floorMod(const Operand& a, const Operand& b) { return kFloorMod({a, b}); }
Tensor mod(const Operand& a, const Operand& b) { return kMod({a, b}); }
Tensor pow(const Operand& a, const Operand& b) { return kPow({a, b}); }
Tensor minimum(const Operand& a, const Operand& b) { return kMinimum({a, b}); }
Tensor maximum(const Operand& a, const Operand& b) { return kMaximum({a, b}); }
Tensor clip(const Tensor& x, const Operand& low, const Operand& high) { return minimum(maximum(x, low), high); }
Tensor neg(const Tensor& x) { return kNeg({x}); }
Tensor abs(const Tensor& x) { return kAbs({x}); }
Tensor sign(const Tensor& x) { return kSign({x}); }
Tensor square(const Tensor& x) { return kSquare({x}); }
Tensor cube(const Tensor& x) { return square(x) * x; }
Tensor floor(const Tensor& x) { return kFloor({x}); }
Tensor ceil(const Tensor& x) { return kCeil({x}); }
Tensor round(const Tensor& x) { return kRound({x}); }

}  // namespace dl4cpp::nd
