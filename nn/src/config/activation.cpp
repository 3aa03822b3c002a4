#include "dl4cpp/nn/activation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "config/tagged.h"
#include "dl4cpp/nd/ops.h"

namespace dl4cpp::nn {
namespace {

constexpr double kMinRandomSlope = 1.0 / 8;
constexpr double kMaxRandomSlope = 1.0 / 3;

nd::Tensor rectify(const Activation& relu, const nd::Tensor& x) {
  const double threshold = relu.threshold.value_or(0);
  const double slope = relu.alpha.value_or(0);
  const nd::Tensor y = threshold == 0 && slope == 0
                           ? nd::relu(x)
                           : nd::where(nd::greaterEqual(x, threshold), x, (x - threshold) * slope);
  return relu.max ? nd::minimum(y, *relu.max) : y;
}

nd::Tensor rectifyRandomly(const Activation& rrelu, const nd::Tensor& x, nd::Random* random) {
  const double lower = rrelu.lower.value_or(kMinRandomSlope);
  const double upper = rrelu.upper.value_or(kMaxRandomSlope);
  if (random == nullptr) return nd::leakyRelu(x, (lower + upper) / 2);
  return nd::leakyRelu(x, random->uniform(x.shape(), lower, upper, x.dtype()));
}

/// Gives 1.7159 sign(y) (1 - 1 / (1 + |y| + y^2 + 1.41645 y^4)) at y = 2x / 3, in a form whose gradient is right at 0.
nd::Tensor rationalTanh(const nd::Tensor& x) {
  const nd::Tensor y = x * (2.0 / 3);
  const nd::Tensor size = nd::abs(y);
  const nd::Tensor series = 1 + size + nd::cube(size) * 1.41645;
  return y * series * 1.7159 / (1 + size * series);
}

nd::Tensor geluTanh(const nd::Tensor& x, double cubeFactor) {
  return x * 0.5 * (1 + nd::tanh((x + nd::cube(x) * cubeFactor) * std::sqrt(2 / std::numbers::pi)));
}

}  // namespace

Registry<ActivationFunction>& ActivationFunction::registry() {
  static Registry<ActivationFunction> activations("activation");
  return activations;
}

nd::Tensor Activation::operator()(const nd::Tensor& x, nd::Random* random) const {
  // clang-format off
  switch (kind) {
    case Identity:        return x;
    case Relu:            return rectify(*this, x);
    case Relu6:           return nd::relu6(x);
    case LeakyRelu:       return nd::leakyRelu(x, alpha.value_or(0.01));
    case RRelu:           return rectifyRandomly(*this, x, random);
    case ThresholdedRelu: return nd::where(nd::greater(x, threshold.value_or(1)), x, 0);
    case Elu:             return nd::elu(x, alpha.value_or(1));
    case Selu:            return nd::selu(x);
    case Gelu:            return nd::gelu(x);
    case GeluTanh:        return alpha ? geluTanh(x, *alpha) : nd::gelu(x, nd::GeluForm::Tanh);
    case GeluSigmoid:     return nd::gelu(x, nd::GeluForm::Sigmoid);
    case Sigmoid:         return nd::sigmoid(x);
    case HardSigmoid:     return alpha ? nd::clip(x * *alpha + 0.5, 0, 1) : nd::hardSigmoid(x);
    case Tanh:            return nd::tanh(x);
    case HardTanh:        return nd::hardTanh(x);
    case RationalTanh:    return rationalTanh(x);
    case RectifiedTanh:   return nd::relu(nd::tanh(x));
    case Softplus:        return nd::softplus(x);
    case Softsign:        return nd::softsign(x);
    case Swish:           return nd::swish(x);
    case HardSwish:       return x * nd::relu6(x + 3) * (1.0 / 6);
    case Mish:            return nd::mish(x);
    case Cube:            return nd::cube(x);
    case Exp:             return nd::exp(x);
    case Softmax:         return nd::softmax(x, 1);
    case LogSoftmax:      return nd::logSoftmax(x, 1);
    case Own:             if (own) return own->apply(x);
  }
  // clang-format on
  throw InputError("there is no such activation.");
}

Interval Activation::range() const {
  constexpr double kNoBound = Interval().max;
  const auto downTo = [](double bound) { return Interval{std::min(bound, 0.0), kNoBound}; };
  // clang-format off
  switch (kind) {
    case Relu:            return {alpha.value_or(0) > 0 ? -kNoBound : std::min(threshold.value_or(0), 0.0),
                                  max.value_or(kNoBound)};
    case Relu6:           return {0, 6};
    case LeakyRelu:       return alpha.value_or(1) > 0 ? Interval() : Interval{0, kNoBound};
    case ThresholdedRelu: return downTo(threshold.value_or(1));
    case Elu:             return downTo(-alpha.value_or(1));
    case Selu:            return downTo(-1.7581);
    case Gelu:
    case GeluTanh:        return downTo(alpha ? -0.2 : -0.1701);
    case GeluSigmoid:     return downTo(-0.1637);
    case Swish:           return downTo(-0.2785);
    case HardSwish:       return downTo(-0.375);
    case Mish:            return downTo(-0.3089);
    case Softplus:
    case Exp:             return {0, kNoBound};
    case Sigmoid:
    case HardSigmoid:
    case RectifiedTanh:
    case Softmax:         return {0, 1};
    case Tanh:
    case HardTanh:
    case Softsign:        return {-1, 1};
    case RationalTanh:    return {-1.7159, 1.7159};
    case LogSoftmax:      return {-kNoBound, 0};
    default:              return own ? own->range() : Interval();
  }
  // clang-format on
}

std::vector<std::string> enumNames(Activation::Kind /*kind*/) {
  return {"identity",     "relu",       "relu6",      "leaky_relu",    "rrelu",          "thresholded_relu",
          "elu",          "selu",       "gelu",       "gelu_tanh",     "gelu_sigmoid",   "sigmoid",
          "hard_sigmoid", "tanh",       "hard_tanh",  "rational_tanh", "rectified_tanh", "softplus",
          "softsign",     "swish",      "hard_swish", "mish",          "cube",           "exp",
          "softmax",      "log_softmax"};
}

std::string toString(const Activation& activation) {
  try {
    return activation.own ? ActivationFunction::registry().nameOf(*activation.own) : toNode(activation.kind).asString();
  } catch (const UnsupportedError&) {
    return "own";
  }
}

void Activation::fields(Fields& f) {
  f("type", kind, "The function.").required();
  f("alpha", alpha,
    "The negative slope of relu and leaky_relu, the scale of elu, the slope of hard_sigmoid, or the cube's factor in "
    "gelu_tanh.");
  f("threshold", threshold, "Where relu and thresholded_relu start to pass their input.");
  f("max", max, "The maximum output of relu.");
  f("lower", lower, "The minimum slope of rrelu.");
  f("upper", upper, "The maximum slope of rrelu.");
}

void Activation::check() const {
  if (kind == Own) return validate(own);
  const Node type = toNode(kind);
  allowOnly(kind == Relu || kind == LeakyRelu || kind == Elu || kind == HardSigmoid || kind == GeluTanh, alpha, "alpha",
            type);
  allowOnly(kind == Relu || kind == ThresholdedRelu, threshold, "threshold", type);
  allowOnly(kind == Relu, max, "max", type);
  allowOnly(kind == RRelu, lower, "lower", type);
  allowOnly(kind == RRelu, upper, "upper", type);
  if (lower.value_or(kMinRandomSlope) > upper.value_or(kMaxRandomSlope)) {
    throw InputError("rrelu's lower slope is above its upper one.");
  }
}

}  // namespace dl4cpp::nn

namespace dl4cpp {

void Codec<nn::Activation>::read(const Node& node, nn::Activation& activation) {
  const Node* type = node.isMap() ? node.find("type") : &node;
  const auto& own = nn::ActivationFunction::registry();
  const bool isOwn = type != nullptr && type->isString() && std::ranges::count(own.names(), type->asString()) > 0;
  activation = isOwn ? nn::Activation(nn::Activation::Own) : nn::readTagged<nn::Activation>(node);
  if (isOwn) activation.own = own.read(node);
}
Node Codec<nn::Activation>::write(const nn::Activation& activation) {
  return activation.own ? toNode(activation.own) : nn::writeTagged(activation);
}
void Codec<nn::Activation>::validate(const nn::Activation& activation) { activation.check(); }
Node Codec<nn::Activation>::schema() { return nn::taggedSchema<nn::Activation>("activation"); }

}  // namespace dl4cpp
