#pragma once

#include <optional>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nn {

/// `Activation::Relu`, or with a constant `Activation(Activation::LeakyRelu, 0.2)`. docs/training.md has the formulas.
struct Activation {
  enum Kind : uint8_t {
    Identity,
    Relu,
    Relu6,
    LeakyRelu,
    RRelu,
    ThresholdedRelu,
    Elu,
    Selu,
    Gelu,
    GeluTanh,
    GeluSigmoid,
    Sigmoid,
    HardSigmoid,
    Tanh,
    HardTanh,
    RationalTanh,
    RectifiedTanh,
    Softplus,
    Softsign,
    Swish,
    HardSwish,
    Mish,
    Cube,
    Exp,
    Softmax,
    LogSoftmax,
  };

  Activation(Kind function = Identity, std::optional<double> constant = {}) : kind(function), alpha(constant) {}

  /// Softmax acts along axis 1. RRelu draws its slopes from `random`, and without one uses their mean.
  nd::Tensor operator()(const nd::Tensor& x, nd::Random* random = nullptr) const;

  bool operator==(const Activation&) const = default;
  void fields(Fields& f);
  void check() const;

  Kind kind;
  /// The negative slope of Relu (0) and LeakyRelu (0.01), the scale of Elu (1), the slope of HardSigmoid (0.2).
  std::optional<double> alpha;
  std::optional<double> threshold;  ///< Where Relu (0) and ThresholdedRelu (1) start to pass x.
  std::optional<double> max;        ///< A ceiling on Relu.
  std::optional<double> lower;      ///< The least slope of RRelu (1/8).
  std::optional<double> upper;      ///< Its greatest (1/3).
};

std::vector<std::string> enumNames(Activation::Kind);
std::string toString(const Activation& activation);

}  // namespace dl4cpp::nn

/// A bare name, or `{type: leaky_relu, alpha: 0.2}`.
template <>
struct dl4cpp::Codec<dl4cpp::nn::Activation> {
  static void read(const Node& node, nn::Activation& activation);
  static Node write(const nn::Activation& activation);
  static void validate(const nn::Activation& activation);
  static Node schema();
};
