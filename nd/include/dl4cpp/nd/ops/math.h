#pragma once

#include "dl4cpp/nd/tensor.h"

// These ops work element by element. Operands broadcast as in NumPy and are promoted to one dtype. Integers wrap
// around.
namespace dl4cpp::nd {

[[nodiscard]] Tensor add(const Operand& a, const Operand& b);
[[nodiscard]] Tensor sub(const Operand& a, const Operand& b);
[[nodiscard]] Tensor mul(const Operand& a, const Operand& b);
/// Integers divide toward zero. Integer division by zero throws, here and below.
[[nodiscard]] Tensor div(const Operand& a, const Operand& b);
[[nodiscard]] Tensor rsub(const Operand& a, const Operand& b);  ///< Returns b - a.
[[nodiscard]] Tensor rdiv(const Operand& a, const Operand& b);  ///< Returns b / a.
[[nodiscard]] Tensor floorDiv(const Operand& a, const Operand& b);
[[nodiscard]] Tensor floorMod(const Operand& a, const Operand& b);  ///< The result has the sign of b.
[[nodiscard]] Tensor mod(const Operand& a, const Operand& b);       ///< The result has the sign of a.
[[nodiscard]] Tensor pow(const Operand& a, const Operand& b);
[[nodiscard]] Tensor atan2(const Operand& y, const Operand& x);
/// These give NaN if either is NaN. At a tie the gradient goes to `a`.
[[nodiscard]] Tensor minimum(const Operand& a, const Operand& b);
[[nodiscard]] Tensor maximum(const Operand& a, const Operand& b);
[[nodiscard]] Tensor clip(const Tensor& x, const Operand& low, const Operand& high);

[[nodiscard]] inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
[[nodiscard]] inline Tensor operator-(const Operand& a, const Operand& b) { return sub(a, b); }
[[nodiscard]] inline Tensor operator*(const Operand& a, const Operand& b) { return mul(a, b); }
[[nodiscard]] inline Tensor operator/(const Operand& a, const Operand& b) { return div(a, b); }

// These give bool. The comparisons take strings too.
[[nodiscard]] Tensor equal(const Operand& a, const Operand& b);
[[nodiscard]] Tensor notEqual(const Operand& a, const Operand& b);
[[nodiscard]] Tensor less(const Operand& a, const Operand& b);
[[nodiscard]] Tensor lessEqual(const Operand& a, const Operand& b);
[[nodiscard]] Tensor greater(const Operand& a, const Operand& b);
[[nodiscard]] Tensor greaterEqual(const Operand& a, const Operand& b);
[[nodiscard]] inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
[[nodiscard]] inline Tensor operator<=(const Operand& a, const Operand& b) { return lessEqual(a, b); }
[[nodiscard]] inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
[[nodiscard]] inline Tensor operator>=(const Operand& a, const Operand& b) { return greaterEqual(a, b); }
[[nodiscard]] Tensor logicalAnd(const Operand& a, const Operand& b);
[[nodiscard]] Tensor logicalOr(const Operand& a, const Operand& b);
[[nodiscard]] Tensor logicalXor(const Operand& a, const Operand& b);
[[nodiscard]] Tensor logicalNot(const Tensor& x);
[[nodiscard]] Tensor isNaN(const Tensor& x);
[[nodiscard]] Tensor isInfinite(const Tensor& x);
[[nodiscard]] Tensor isFinite(const Tensor& x);

/// Returns `a` where `condition` is not zero, else `b`. A NaN on the side not taken does not show.
[[nodiscard]] Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

/// Returns `x`, treated as a constant by `gradients`.
[[nodiscard]] Tensor stopGradient(const Tensor& x);

[[nodiscard]] Tensor neg(const Tensor& x);
[[nodiscard]] inline Tensor operator-(const Tensor& x) { return neg(x); }
[[nodiscard]] Tensor abs(const Tensor& x);
[[nodiscard]] Tensor sign(const Tensor& x);
[[nodiscard]] Tensor square(const Tensor& x);
[[nodiscard]] Tensor cube(const Tensor& x);
[[nodiscard]] Tensor floor(const Tensor& x);
[[nodiscard]] Tensor ceil(const Tensor& x);
[[nodiscard]] Tensor round(const Tensor& x);  ///< Ties go to the even neighbour.

// These turn integers into the default floating type.
[[nodiscard]] Tensor reciprocal(const Tensor& x);
[[nodiscard]] Tensor sqrt(const Tensor& x);
[[nodiscard]] Tensor rsqrt(const Tensor& x);
[[nodiscard]] Tensor exp(const Tensor& x);
[[nodiscard]] Tensor expm1(const Tensor& x);
[[nodiscard]] Tensor log(const Tensor& x);
[[nodiscard]] Tensor log1p(const Tensor& x);
[[nodiscard]] Tensor sin(const Tensor& x);
[[nodiscard]] Tensor cos(const Tensor& x);
[[nodiscard]] Tensor tan(const Tensor& x);
[[nodiscard]] Tensor asin(const Tensor& x);
[[nodiscard]] Tensor acos(const Tensor& x);
[[nodiscard]] Tensor atan(const Tensor& x);
[[nodiscard]] Tensor sinh(const Tensor& x);
[[nodiscard]] Tensor cosh(const Tensor& x);
[[nodiscard]] Tensor tanh(const Tensor& x);
[[nodiscard]] Tensor asinh(const Tensor& x);
[[nodiscard]] Tensor acosh(const Tensor& x);
[[nodiscard]] Tensor atanh(const Tensor& x);
[[nodiscard]] Tensor erf(const Tensor& x);
[[nodiscard]] Tensor erfc(const Tensor& x);

// The special functions that have several operands have a gradient with respect to the last only.
[[nodiscard]] Tensor lgamma(const Tensor& x);  ///< Returns log |Gamma(x)|.
[[nodiscard]] Tensor digamma(const Tensor& x);
[[nodiscard]] Tensor polygamma(const Operand& n, const Operand& x);  ///< Returns derivative number n of `digamma`.
[[nodiscard]] Tensor zeta(const Operand& s, const Operand& q);  ///< Hurwitz's zeta sums (k + q)^-s over all k >= 0.
/// These are the lower and the upper regularised incomplete gamma function.
[[nodiscard]] Tensor igamma(const Operand& a, const Operand& x);
[[nodiscard]] Tensor igammac(const Operand& a, const Operand& x);
/// This is the regularised incomplete beta function.
[[nodiscard]] Tensor betainc(const Operand& a, const Operand& b, const Operand& x);

// These work on the bits of integers. A shift by a negative count, or by the width or more, moves every bit out.
[[nodiscard]] Tensor bitwiseAnd(const Operand& a, const Operand& b);
[[nodiscard]] Tensor bitwiseOr(const Operand& a, const Operand& b);
[[nodiscard]] Tensor bitwiseXor(const Operand& a, const Operand& b);
[[nodiscard]] Tensor shiftLeft(const Operand& x, const Operand& count);
[[nodiscard]] Tensor shiftRight(const Operand& x, const Operand& count);  ///< It keeps the sign.

// These are the activation functions.
[[nodiscard]] Tensor relu(const Tensor& x);
[[nodiscard]] Tensor relu6(const Tensor& x);
[[nodiscard]] Tensor leakyRelu(const Tensor& x, const Operand& slope = 0.01);
[[nodiscard]] Tensor elu(const Tensor& x, double alpha = 1);
[[nodiscard]] Tensor selu(const Tensor& x);
[[nodiscard]] Tensor sigmoid(const Tensor& x);
[[nodiscard]] Tensor hardSigmoid(const Tensor& x);  ///< Returns clip(0.2 x + 0.5, 0, 1).
[[nodiscard]] Tensor hardTanh(const Tensor& x);
[[nodiscard]] Tensor softplus(const Tensor& x);
[[nodiscard]] Tensor softsign(const Tensor& x);
[[nodiscard]] Tensor swish(const Tensor& x);
[[nodiscard]] Tensor mish(const Tensor& x);

/// This says how `gelu` computes the normal distribution function in x * Phi(x).
enum class GeluForm : uint8_t { Erf, Tanh, Sigmoid };
[[nodiscard]] Tensor gelu(const Tensor& x, GeluForm form = GeluForm::Erf);

}  // namespace dl4cpp::nd
