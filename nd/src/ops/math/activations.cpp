#include <cmath>
#include <numbers>

#include "ops/math/elementwise_op.h"

namespace dl4cpp::nd {
namespace {

constexpr double kDensityAtZero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

double normalDensity(double x) { return kDensityAtZero * std::exp(-x * x / 2); }
double normalDistribution(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

// clang-format off
/// Takes the ReLU's output, so that its input need not be kept.
const Op kReluGradient(onFloats("relu_gradient", [](auto gradient, auto y) { return y > 0 ? gradient : 0; },
    [](const Backward& b) -> Tensors { return {kReluGradient({b.gradient(), b.input(1)})}; },
    {.sparsity = Sparsity::Creates}));

const Op kRelu(onNumbers("relu", [](auto x) { return x <= 0 ? 0 : x; },
    [](const Backward& b) -> Tensors { return {kReluGradient({b.gradient(), b.output()})}; },
    {.sparsity = Sparsity::Creates}));

const Op kRelu6Gradient(onFloats("relu6_gradient", [](auto gradient, auto y) { return y > 0 && y < 6 ? gradient : 0; },
    [](const Backward& b) -> Tensors { return {kRelu6Gradient({b.gradient(), b.input(1)})}; },
    {.sparsity = Sparsity::Creates}));

const Op kRelu6(onNumbers("relu6", [](auto x) { return x <= 0 ? 0 : x > 6 ? 6 : x; },
    [](const Backward& b) -> Tensors { return {kRelu6Gradient({b.gradient(), b.output()})}; },
    {.sparsity = Sparsity::Creates}));

const Op kGeluGradient(onFloats("gelu_gradient",
    [](auto gradient, auto x) { return gradient * (normalDistribution(x) + x * normalDensity(x)); },
    [](const Backward& b) -> Tensors {
      const Tensor squared = square(b.input(1));
      return {kGeluGradient({b.gradient(), b.input(1)}),
              b.gradient() * b.input(0) * kDensityAtZero * exp(squared * -0.5) * (2 - squared)};
    }));

const Op kGelu(onFloats("gelu", [](auto x) { return x * normalDistribution(x); },
    [](const Backward& b) -> Tensors { return {kGeluGradient({b.gradient(), b.input()})}; }));
// clang-format on

}  // namespace

Tensor relu(const Tensor& x) { return kRelu({x}); }
Tensor relu6(const Tensor& x) { return kRelu6({x}); }
Tensor leakyRelu(const Tensor& x, const Operand& slope) { return where(less(x, 0), x * slope, x); }

// The minimum keeps the side not taken from overflowing, which would put NaN in the gradient.
Tensor elu(const Tensor& x, double alpha) { return where(greater(x, 0), x, alpha * expm1(minimum(x, 0))); }

Tensor selu(const Tensor& x) { return kSeluScale * elu(x, kSeluAlpha); }
Tensor hardSigmoid(const Tensor& x) { return clip(0.2 * x + 0.5, 0, 1); }
Tensor hardTanh(const Tensor& x) { return clip(x, -1, 1); }
Tensor softsign(const Tensor& x) { return x / (1.0 + abs(x)); }
Tensor swish(const Tensor& x) { return x * sigmoid(x); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }

Tensor gelu(const Tensor& x, GeluForm form) {
  // (1 + tanh(u)) / 2 = sigmoid(2 u), and 4 kDensityAtZero = 2 sqrt(2 / pi).
  if (form == GeluForm::Tanh) return x * sigmoid(x * (4 * kDensityAtZero + 4 * kDensityAtZero * 0.044715 * square(x)));
  return form == GeluForm::Sigmoid ? x * sigmoid(1.702 * x) : kGelu({x});
}

}  // namespace dl4cpp::nd
