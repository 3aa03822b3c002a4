#pragma once

#include <optional>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nn {

/// How many values feed each unit of a layer, and how many units each value feeds.
struct Fans {
  static Fans of(int64_t in, int64_t out) { return {static_cast<double>(in), static_cast<double>(out)}; }

  double in = 1;
  double out = 1;
};

/// A scheme for the first values, such as `WeightInit::Xavier`, or a distribution such as
/// `WeightInit::gaussian(0, 0.02)`. docs/training.md has the formulas.
struct WeightInit {
  enum Kind : uint8_t {
    Xavier,
    XavierUniform,
    XavierFanIn,
    XavierLegacy,
    Relu,
    ReluUniform,
    SigmoidUniform,
    Normal,
    Uniform,
    LecunNormal,
    LecunUniform,
    VarScalingNormalFanIn,
    VarScalingNormalFanOut,
    VarScalingNormalFanAvg,
    VarScalingUniformFanIn,
    VarScalingUniformFanOut,
    VarScalingUniformFanAvg,
    Zero,
    Ones,
    Identity,
    Orthogonal,
    Constant,
    Gaussian,
    TruncatedGaussian,
    Between,
  };

  WeightInit(Kind scheme = Xavier) : kind(scheme) {}

  static WeightInit constant(double value);
  static WeightInit gaussian(double mean, double stddev);
  static WeightInit truncatedGaussian(double mean, double stddev);
  /// Draws uniformly from [low, high).
  static WeightInit between(double low, double high);
  static WeightInit orthogonal(double gain);

  [[nodiscard]] nd::Tensor draw(const nd::Shape& shape, Fans fans, nd::Random& random, nd::DataType dtype) const;

  bool operator==(const WeightInit&) const = default;
  void fields(Fields& f);
  void check() const;

  Kind kind;
  std::optional<double> value;
  std::optional<double> mean;
  std::optional<double> stddev;
  std::optional<double> low;
  std::optional<double> high;
  std::optional<double> gain;
};

std::vector<std::string> enumNames(WeightInit::Kind);

}  // namespace dl4cpp::nn

/// A config gives a bare name, or `{type: gaussian, stddev: 0.02}`.
template <>
struct dl4cpp::Codec<dl4cpp::nn::WeightInit> {
  static void read(const Node& node, nn::WeightInit& init);
  static Node write(const nn::WeightInit& init);
  static void validate(const nn::WeightInit& init);
  static Node schema();
};
