#include <cmath>
#include <numbers>

#include "ops/math/elementwise_op.h"

namespace dl4cpp::nd {
namespace {

/// This is the gradient rule of y = f(x), given f'(x) as a function of x and y.
template <class Derivative>
GradientRule slope(Derivative /*derivative*/) {
  return [](const Backward& b) -> Tensors { return {b.gradient() * Derivative()(b.input(), b.output())}; };
}

using X = const Tensor&;
constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;

// clang-format off
const Op kSqrt(onFloats("sqrt", [](auto x) { return std::sqrt(x); }, slope([](X, X y) { return 0.5 / y; })));
const Op kExp(onFloats("exp", [](auto x) { return std::exp(x); }, slope([](X, X y) { return y; })));
const Op kExpm1(onFloats("expm1", [](auto x) { return std::expm1(x); }, slope([](X, X y) { return y + 1; })));
const Op kLog(onFloats("log", [](auto x) { return std::log(x); }, slope([](X x, X) { return 1 / x; })));
const Op kLog1p(onFloats("log1p", [](auto x) { return std::log1p(x); }, slope([](X x, X) { return 1 / (x + 1); })));
const Op kSin(onFloats("sin", [](auto x) { return std::sin(x); }, slope([](X x, X) { return cos(x); })));
const Op kCos(onFloats("cos", [](auto x) { return std::cos(x); }, slope([](X x, X) { return -sin(x); })));
const Op kTan(onFloats("tan", [](auto x) { return std::tan(x); }, slope([](X, X y) { return 1 + square(y); })));
const Op kAsin(onFloats("asin", [](auto x) { return std::asin(x); }, slope([](X x, X) { return rsqrt(1 - square(x)); })));
const Op kAcos(onFloats("acos", [](auto x) { return std::acos(x); }, slope([](X x, X) { return -rsqrt(1 - square(x)); })));
const Op kAtan(onFloats("atan", [](auto x) { return std::atan(x); }, slope([](X x, X) { return 1 / (1 + square(x)); })));
const Op kSinh(onFloats("sinh", [](auto x) { return std::sinh(x); }, slope([](X x, X) { return cosh(x); })));
const Op kCosh(onFloats("cosh", [](auto x) { return std::cosh(x); }, slope([](X x, X) { return sinh(x); })));
const Op kTanh(onFloats("tanh", [](auto x) { return std::tanh(x); }, slope([](X, X y) { return 1 - square(y); })));
const Op kAsinh(onFloats("asinh", [](auto x) { return std::asinh(x); }, slope([](X, X y) { return 1 / cosh(y); })));
const Op kAcosh(onFloats("acosh", [](auto x) { return std::acosh(x); }, slope([](X, X y) { return 1 / sinh(y); })));
const Op kAtanh(onFloats("atanh", [](auto x) { return std::atanh(x); }, slope([](X x, X) { return 1 / (1 - square(x)); })));
const Op kErf(onFloats("erf", [](auto x) { return std::erf(x); }, slope([](X x, X) { return kErfSlope * exp(-square(x)); })));
const Op kErfc(onFloats("erfc", [](auto x) { return std::erfc(x); }, slope([](X x, X) { return -kErfSlope * exp(-square(x)); })));

const Op kAtan2(onFloats("atan2", [](auto y, auto x) { return std::atan2(y, x); },
    [](const Backward& b) -> Tensors {
      const Tensor share = b.gradient() / (square(b.input(0)) + square(b.input(1)));
      return {share * b.input(1), -share * b.input(0)};
    }));

const Op kSigmoid(onFloats("sigmoid", [](auto x) { return 1 / (1 + std::exp(-x)); }, slope([](X, X y) { return y * (1 - y); })));

const Op kSoftplus(onFloats("softplus", [](auto x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); },
    slope([](X x, X) { return sigmoid(x); })));
// clang-format on

}  // namespace

Tensor reciprocal(const Tensor& x) { return 1.0 / x; }
Tensor sqrt(const Tensor& x) { return kSqrt({x}); }
Tensor rsqrt(const Tensor& x) { return 1.0 / sqrt(x); }
Tensor exp(const Tensor& x) { return kExp({x}); }
Tensor expm1(const Tensor& x) { return kExpm1({x}); }
Tensor log(const Tensor& x) { return kLog({x}); }
Tensor log1p(const Tensor& x) { return kLog1p({x}); }
Tensor sin(const Tensor& x) { return kSin({x}); }
Tensor cos(const Tensor& x) { return kCos({x}); }
Tensor tan(const Tensor& x) { return kTan({x}); }
Tensor asin(const Tensor& x) { return kAsin({x}); }
Tensor acos(const Tensor& x) { return kAcos({x}); }
Tensor atan(const Tensor& x) { return kAtan({x}); }
Tensor atan2(const Operand& y, const Operand& x) { return kAtan2({y, x}); }
Tensor sinh(const Tensor& x) { return kSinh({x}); }
Tensor cosh(const Tensor& x) { return kCosh({x}); }
Tensor tanh(const Tensor& x) { return kTanh({x}); }
Tensor asinh(const Tensor& x) { return kAsinh({x}); }
Tensor acosh(const Tensor& x) { return kAcosh({x}); }
Tensor atanh(const Tensor& x) { return kAtanh({x}); }
Tensor erf(const Tensor& x) { return kErf({x}); }
Tensor erfc(const Tensor& x) { return kErfc({x}); }
Tensor sigmoid(const Tensor& x) { return kSigmoid({x}); }
Tensor softplus(const Tensor& x) { return kSoftplus({x}); }

}  // namespace dl4cpp::nd
