#pragma once

#include <limits>
#include <optional>

#include "dl4cpp/core/registry.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nn {

/// The numbers from `min` to `max`.
struct Interval {
  bool operator==(const Interval&) const = default;

  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
};

/// The base of your own activations. Implement `apply` and `fields` and add it to the registry, or pass a lambda to
/// `defineActivation`.
class ActivationFunction {
 public:
  virtual ~ActivationFunction() = default;

  /// Takes [B, C, ...], and composes ops.
  virtual nd::Tensor apply(const nd::Tensor& x) const = 0;
  /// These are those of `Activation`.
  virtual Interval range() const { return {}; }
  virtual bool isElementwise() const { return true; }

  virtual void fields(Fields& /*f*/) {}
  virtual void check() const {}

  static Registry<ActivationFunction>& registry();
};

namespace detail {

template <class Apply>
struct LambdaActivation final : ActivationFunction {
  explicit LambdaActivation(Apply given) : function(std::move(given)) {}
  nd::Tensor apply(const nd::Tensor& x) const override { return function(x); }

  Apply function;
};

}  // namespace detail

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
    Own,  ///< It is `own`.
  };

  Activation(Kind function = Identity, std::optional<double> constant = {}) : kind(function), alpha(constant) {}
  template <std::derived_from<ActivationFunction> Function>
  Activation(Function function) : kind(Own), own(std::make_shared<const Function>(std::move(function))) {}
  /// A network with a bare lambda in it cannot be saved. `defineActivation` gives it the name that this needs.
  template <std::invocable<const nd::Tensor&> Apply>
    requires(!std::is_same_v<Apply, Activation>)
  Activation(Apply function) : Activation(detail::LambdaActivation<Apply>(std::move(function))) {}

  /// Softmax acts along axis 1. RRelu draws its slopes from `random`, and without one uses their mean.
  [[nodiscard]] nd::Tensor operator()(const nd::Tensor& x, nd::Random* random = nullptr) const;

  /// Gives the bounds of the outputs.
  Interval range() const;
  bool isIdentity() const { return kind == Identity; }
  /// Tells whether the outputs are probabilities that add up to 1 along axis 1.
  bool isSoftmax() const { return kind == Softmax; }
  /// Tells whether each output depends on one input alone.
  bool isElementwise() const { return own ? own->isElementwise() : kind != Softmax && kind != LogSoftmax; }

  bool operator==(const Activation&) const = default;
  void fields(Fields& f);
  void check() const;

  Kind kind;
  /// This is the negative slope of Relu (0) or LeakyRelu (0.01), Elu's scale (1), HardSigmoid's slope (0.2), or the
  /// factor of the cube in GeluTanh (0.044715).
  std::optional<double> alpha;
  std::optional<double> threshold;  ///< Relu (0) and ThresholdedRelu (1) pass x from here on.
  std::optional<double> max;        ///< Relu clamps its output to this.
  std::optional<double> lower;      ///< This is the minimum slope of RRelu (1/8).
  std::optional<double> upper;      ///< This is the maximum slope of RRelu (1/3).
  std::shared_ptr<const ActivationFunction> own;
};

/// Registers a lambda under `name`, so that configs can name it and models with it save and load. Call it once.
template <std::invocable<const nd::Tensor&> Apply>
Activation defineActivation(std::string name, Apply function) {
  ActivationFunction::registry().add<detail::LambdaActivation<Apply>>(std::move(name), "A function of this program's.",
                                                                      function);
  return function;
}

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
