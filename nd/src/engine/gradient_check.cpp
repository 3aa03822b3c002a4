#include "dl4cpp/nd/gradient_check.h"

#include <cmath>

#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/op.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nd {
namespace {

constexpr size_t kMaxFailuresShown = 10;

double relativeError(double a, double b) { return a == b ? 0 : std::abs(a - b) / (std::abs(a) + std::abs(b)); }

std::vector<int64_t> indexOf(int64_t position, const Shape& shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) index[axis] = position % shape[axis];
  return index;
}

/// A copy whose elements can be changed one by one. It keeps the strides, so that the check covers the layout too,
/// unless they make elements share a place.
Tensor perturbable(const Tensor& x) {
  const Layout layout{x.shape(), x.strides()};
  const Axes order = axisOrder(layout);
  int64_t span = 1;
  int64_t offset = 0;
  for (size_t i = order.size(); i-- > 0;) {
    const int64_t steps = x.dim(order[i]) - 1;
    const int64_t stride = layout.strides[order[i]];
    if (steps < 0 || (steps > 0 && std::abs(stride) < span)) return x.dup();
    span += steps * std::abs(stride);
    offset += steps * std::max<int64_t>(-stride, 0);
  }
  const auto buffer = std::make_shared<std::vector<double>>(span);
  return Tensor::wrap(buffer->data(), x.dtype(), layout.shape, layout.strides, offset, buffer).assign(x);
}

/// Position `turn` of `count`, taken from an even share of `size` at a place that varies, so that a regular step does
/// not stay in one column.
int64_t spread(int64_t turn, int64_t count, int64_t size) {
  const int64_t share = size / count;
  return turn * share + std::min(turn, size % count) + turn * 7919 % share;
}

}  // namespace

GradientCheck checkGradients(const std::function<Tensor(const Tensors&)>& function, const Tensors& inputs,
                             const GradientCheckConfig& config) {
  require(config.epsilon > 0, "checkGradients: epsilon must be positive, not ", config.epsilon);
  Tensors point = inputs;
  std::vector<int64_t> checked;
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    if (!inputs[i].defined() || !isFloating(inputs[i].dtype())) continue;
    require(inputs[i].dtype() == DataType::Float64, "checkGradients: input ", i, " is ", inputs[i].dtype(),
            ", too coarse for finite differences. Cast it to float64.");
    point[i] = perturbable(inputs[i].eval());
    checked.push_back(i);
  }
  require(!checked.empty(), "checkGradients: there is no floating input to check");

  const Function value([&](Tracer&, const Tensors& xs) { return Tensors{function(xs)}; });
  const Tensors analytic = Function([&](Tracer&, const Tensors& xs) {
    Tensors wanted;
    for (const int64_t i : checked) wanted.push_back(xs[i]);
    return gradients(function(xs), wanted);
  })(point);

  GradientCheck result;
  for (size_t which = 0; which < checked.size(); ++which) {
    const Tensor& x = point[checked[which]];
    const int64_t count = config.maxPerInput > 0 ? std::min(config.maxPerInput, x.size()) : x.size();
    for (int64_t turn = 0; turn < count; ++turn, ++result.checked) {
      const std::vector<int64_t> index = indexOf(spread(turn, count, x.size()), x.shape());
      const double original = x.at(index);
      const auto valueAt = [&](double step) {
        x.set(index, original + step);
        return value(point)[0].item();
      };
      const double numeric = (valueAt(config.epsilon) - valueAt(-config.epsilon)) / (2 * config.epsilon);
      x.set(index, original);
      const double exact = analytic[which].at(index);
      const bool agrees = std::abs(exact - numeric) < config.minAbsoluteError ||
                          relativeError(exact, numeric) <= config.maxRelativeError;
      if (!agrees) result.failures.push_back({checked[which], index, exact, numeric});
    }
  }
  return result;
}

GradientCheck checkGradients(const Op& op, Tensors inputs, const Attributes& attributes,
                             const GradientCheckConfig& config) {
  for (Tensor& input : inputs) {
    if (input.defined() && isFloating(input.dtype())) input = input.castTo(DataType::Float64);
  }
  return checkGradients([&](const Tensors& xs) { return randomProjection(nd::apply(op, xs, attributes)); }, inputs,
                        config);
}

Tensor randomProjection(const Tensors& outputs) {
  Random random(1);
  Tensor total = zeros({}, DataType::Float64);
  for (const Tensor& y : outputs) {
    if (y.defined() && isFloating(y.dtype())) total = total + sum(y * random.uniform(y.shape(), 0.5, 1.5, y.dtype()));
  }
  return total;
}

std::string toString(const GradientCheck& check) {
  if (check.passed()) return str("all ", check.checked, " elements passed");
  std::string text = str(check.failures.size(), " of ", check.checked, " elements failed");
  for (size_t i = 0; i < std::min(check.failures.size(), kMaxFailuresShown); ++i) {
    const auto& [input, index, analytic, numeric, name] = check.failures[i];
    text += str("\n  ", name.empty() ? str("input ", input) : quote(name), " at ", index, ": analytic ", analytic,
                ", numeric ", numeric, ", relative error ", static_cast<float>(relativeError(analytic, numeric)));
  }
  return check.failures.size() > kMaxFailuresShown ? text + "\n  ..." : text;
}

}  // namespace dl4cpp::nd
