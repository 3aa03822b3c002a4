#pragma once

#include "dl4cpp/nd/tensor.h"

// These ops work element by element. Operands broadcast as in NumPy and are promoted to one dtype. Integers wrap
// around.
namespace dl4cpp::nd {

Tensor add(const Operand& a, const Operand& b);
Tensor sub(const Operand& a, const Operand& b);
Tensor mul(const Operand& a, const Operand& b);
/// Integers divide toward zero. Integer division by zero throws, here and below.
Tensor div(const Operand& a, const Operand& b);
Tensor rsub(const Operand& a, const Operand& b);  ///< Returns b - a.
Tensor rdiv(const Operand& a, const Operand& b);  ///< Returns b / a.
Tensor floorDiv(const Operand& a, const Operand& b);
Tensor floorMod(const Operand& a, const Operand& b);  ///< The result has the sign of b.
Tensor mod(const Operand& a, const Operand& b);       ///< The result has the sign of a.
Tensor pow(const Operand& a, const Operand& b);
Tensor atan2(const Operand& y, const Operand& x);
/// These give NaN if either is NaN. At a tie the gradient goes to `a`.
Tensor minimum(const Operand& a, const Operand& b);
Tensor maximum(const Operand& a, const Operand& b);
Tensor clip(const Tensor& x, const Operand& low, const Operand& high);

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return sub(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return mul(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return div(a, b); }

// These give bool. The comparisons take strings too.
Tensor equal(const Operand& a, const Operand& b);
Tensor notEqual(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor lessEqual(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greaterEqual(const Operand& a, const Operand& b);
Tensor logicalAnd(const Operand& a, const Operand& b);
Tensor logicalOr(const Operand& a, const Operand& b);
Tensor logicalXor(const Operand& a, const Operand& b);
Tensor logicalNot(const Tensor& x);
Tensor isNaN(const Tensor& x);
Tensor isInfinite(const Tensor& x);
Tensor isFinite(const Tensor& x);

/// Returns `a` where `condition` is not zero, else `b`. A NaN on the side not taken does not show.
Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

/// Returns `x`, treated as a constant by `gradients`.
Tensor stopGradient(const Tensor& x);

Tensor neg(const Tensor& x);
inline Tensor operator-(const Tensor& x) { return neg(x); }
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
Tensor cube(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor round(const Tensor& x);  ///< Ties go to the even neighbour.

// These turn integers into the default floating type.
Tensor reciprocal(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor erfc(const Tensor& x);

// The special functions that have several operands have a gradient with respect to the last only.
Tensor lgamma(const Tensor& x);  ///< Returns log |Gamma(x)|.
Tensor digamma(const Tensor& x);
Tensor polygamma(const Operand& n, const Operand& x);  ///< Returns derivative number n of `digamma`.
Tensor zeta(const Operand& s, const Operand& q);       ///< Hurwitz's zeta sums (k + q)^-s over all k >= 0.
/// These are the lower and the upper regularised incomplete gamma function.
Tensor igamma(const Operand& a, const Operand& x);
Tensor igammac(const Operand& a, const Operand& x);
/// This is the regularised incomplete beta function.
Tensor betainc(const Operand& a, const Operand& b, const Operand& x);

// These work on the bits of integers. A shift by a negative count, or by the width or more, moves every bit out.
Tensor bitwiseAnd(const Operand& a, const Operand& b);
Tensor bitwiseOr(const Operand& a, const Operand& b);
Tensor bitwiseXor(const Operand& a, const Operand& b);
Tensor shiftLeft(const Operand& x, const Operand& count);
Tensor shiftRight(const Operand& x, const Operand& count);  ///< It keeps the sign.

// These are the activation functions.
Tensor relu(const Tensor& x);
Tensor relu6(const Tensor& x);
Tensor leakyRelu(const Tensor& x, const Operand& slope = 0.01);
Tensor elu(const Tensor& x, double alpha = 1);
Tensor selu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor hardSigmoid(const Tensor& x);  ///< Returns clip(0.2 x + 0.5, 0, 1).
Tensor hardTanh(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor softsign(const Tensor& x);
Tensor swish(const Tensor& x);
Tensor mish(const Tensor& x);

/// This says how `gelu` computes the normal distribution function in x * Phi(x).
enum class GeluForm : uint8_t { Erf, Tanh, Sigmoid };
Tensor gelu(const Tensor& x, GeluForm form = GeluForm::Erf);

}  // namespace dl4cpp::nd
