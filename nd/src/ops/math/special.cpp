// The gamma function and its relatives come from Eigen. They are computed in float64 whatever the dtype.
#include <unsupported/Eigen/SpecialFunctions>

#include "ops/math/elementwise_op.h"

namespace dl4cpp::nd {
namespace {

namespace eigen = Eigen::numext;

/// Returns the gradients of an op that has one, `slope`, only for its last operand.
Tensors ofLastOperand(std::string_view name, const Backward& b, const Tensor& slope) {
  Tensors gradients(b.inputs.size());
  for (size_t i = 0; i + 1 < gradients.size(); ++i) {
    if (b.wanted[i] && b.input(i).isSymbolic()) {
      throw UnsupportedError(str("gradients: ", name, " has a gradient only for its last operand"));
    }
  }
  gradients.back() = b.gradient() * slope;
  return gradients;
}

/// Returns x^(a - 1) e^-x / Gamma(a).
Tensor gammaDensity(const Tensor& a, const Tensor& x) { return exp((a - 1) * log(x) - x - lgamma(a)); }

/// Returns x^(a - 1) (1 - x)^(b - 1) / Beta(a, b).
Tensor betaDensity(const Tensor& a, const Tensor& b, const Tensor& x) {
  return exp((a - 1) * log(x) + (b - 1) * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

// clang-format off
const Op kLgamma(onFloats("lgamma", [](double x) { return eigen::lgamma(x); },
    [](const Backward& b) -> Tensors { return {b.gradient() * digamma(b.input())}; }));

const Op kDigamma(onFloats("digamma", [](double x) { return eigen::digamma(x); },
    [](const Backward& b) -> Tensors { return {b.gradient() * polygamma(1, b.input())}; }));

const Op kPolygamma(onFloats("polygamma", [](double n, double x) { return eigen::polygamma(n, x); },
    [](const Backward& b) { return ofLastOperand("polygamma", b, polygamma(b.input(0) + 1, b.input(1))); }));

const Op kZeta(onFloats("zeta", [](double s, double q) { return eigen::zeta(s, q); },
    [](const Backward& b) { return ofLastOperand("zeta", b, -b.input(0) * zeta(b.input(0) + 1, b.input(1))); }));

const Op kIgamma(onFloats("igamma", [](double a, double x) { return eigen::igamma(a, x); },
    [](const Backward& b) { return ofLastOperand("igamma", b, gammaDensity(b.input(0), b.input(1))); }));

const Op kIgammac(onFloats("igammac", [](double a, double x) { return eigen::igammac(a, x); },
    [](const Backward& b) { return ofLastOperand("igammac", b, -gammaDensity(b.input(0), b.input(1))); }));

const Op kBetainc(onFloats("betainc", [](double a, double b, double x) { return eigen::betainc(a, b, x); },
    [](const Backward& b) { return ofLastOperand("betainc", b, betaDensity(b.input(0), b.input(1), b.input(2))); }));
// clang-format on

}  // namespace

Tensor lgamma(const Tensor& x) { return kLgamma({x}); }
Tensor digamma(const Tensor& x) { return kDigamma({x}); }
Tensor polygamma(const Operand& n, const Operand& x) { return kPolygamma({n, x}); }
Tensor zeta(const Operand& s, const Operand& q) { return kZeta({s, q}); }
Tensor igamma(const Operand& a, const Operand& x) { return kIgamma({a, x}); }
Tensor igammac(const Operand& a, const Operand& x) { return kIgammac({a, x}); }
Tensor betainc(const Operand& a, const Operand& b, const Operand& x) { return kBetainc({a, b, x}); }

}  // namespace dl4cpp::nd
