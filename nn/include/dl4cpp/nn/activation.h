#pragma once

#include <limits>
#include <optional>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nn {

/// The numbers from `min` to `max`.
struct Interval {
  bool operator==(const Interval&) const = default;

  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
};

/// An activation function, written as `Activation::Relu` or, with a constant, `Activation(Activation::LeakyRelu, 0.2)`.
/// docs/training.md has the formulas.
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
  [[nodiscard]] nd::Tensor operator()(const nd::Tensor& x, nd::Random* random = nullptr) const;

  /// Gives the bounds of the outputs.
  Interval range() const;
  bool isIdentity() const { return kind == Identity; }
  /// Tells whether the outputs are probabilities that add up to 1 along axis 1.
  bool isSoftmax() const { return kind == Softmax; }
  /// Tells whether each output depends on one input alone.
  bool isElementwise() const { return kind != Softmax && kind != LogSoftmax; }

  bool operator==(const Activation&) const = default;
  void fields(Fields& f);
  void check() const;

  Kind kind;
  /// This is the negative slope of Relu (0) or LeakyRelu (0.01), Elu's scale (1) or HardSigmoid's slope (0.2).
  std::optional<double> alpha;
  std::optional<double> threshold;  ///< Relu (0) and ThresholdedRelu (1) pass x from here on.
  std::optional<double> max;        ///< Relu clamps its output to this.
  std::optional<double> lower;      ///< This is the minimum slope of RRelu (1/8).
  std::optional<double> upper;      ///< This is the maximum slope of RRelu (1/3).
};

std::vector<std::string> enumNames(Activation::Kind);
std::string toString(const Activation& activation);

}  // namespace dl4cpp::nn

/// A config gives a bare name, or `{type: leaky_relu, alpha: 0.2}`.
template <>
struct dl4cpp::Codec<dl4cpp::nn::Activation> {
  static void read(const Node& node, nn::Activation& activation);
  static Node write(const nn::Activation& activation);
  static void validate(const nn::Activation& activation);
  static Node schema();
};
