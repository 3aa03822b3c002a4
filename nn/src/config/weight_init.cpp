#include "dl4cpp/nn/weight_init.h"

#include <algorithm>
#include <cmath>

#include "config/tagged.h"
#include "dl4cpp/nd/ops.h"

namespace dl4cpp::nn {
namespace {

/// Gives a unit matrix, or the convolution kernel that passes each channel through.
nd::Tensor identity(const nd::Shape& shape, nd::DataType dtype) {
  const bool centred = shape.size() >= 2 && std::all_of(shape.begin() + 2, shape.end(), [](auto k) { return k % 2; });
  if (!centred || shape[0] != shape[1]) {
    throw InputError(
        str("the identity weight_init needs as many inputs as outputs and an odd kernel, not ", shape, '.'));
  }
  nd::Tensor result = nd::zeros(shape, dtype);
  nd::Tensor centre = result;
  while (centre.rank() > 2) centre = centre.select(2, centre.dim(2) / 2);
  centre.assign(nd::eye(shape[0], dtype));
  return result;
}

/// As a matrix of axis 0 by the other axes, its shorter side is orthonormal.
nd::Tensor orthonormal(const nd::Shape& shape, nd::Random& random) {
  const int64_t rows = shape.empty() ? 1 : shape[0];
  const int64_t columns = nd::elementCount(shape) / rows;
  nd::Tensor basis = random.normal({std::min(rows, columns), std::max(rows, columns)}, 0, 1, nd::DataType::Float64);
  // Gram-Schmidt through the Cholesky factor; the second round removes what rounding left.
  for (int round = 0; round < 2; ++round) basis = nd::solve(nd::cholesky(nd::matmul(basis, basis.transpose())), basis);
  return (rows > columns ? basis.transpose() : basis).reshape(shape);
}

}  // namespace

WeightInit WeightInit::constant(double value) {
  WeightInit init(Constant);
  init.value = value;
  return init;
}

WeightInit WeightInit::gaussian(double mean, double stddev) {
  WeightInit init(Gaussian);
  init.mean = mean;
  init.stddev = stddev;
  return init;
}

WeightInit WeightInit::truncatedGaussian(double mean, double stddev) {
  WeightInit init = gaussian(mean, stddev);
  init.kind = TruncatedGaussian;
  return init;
}

WeightInit WeightInit::between(double low, double high) {
  WeightInit init(Between);
  init.low = low;
  init.high = high;
  return init;
}

WeightInit WeightInit::orthogonal(double gain) {
  WeightInit init(Orthogonal);
  init.gain = gain;
  return init;
}

nd::Tensor WeightInit::draw(const nd::Shape& shape, Fans fans, nd::Random& random, nd::DataType dtype) const {
  const auto normal = [&](double variance) { return random.normal(shape, 0, std::sqrt(variance), dtype); };
  const auto truncated = [&](double fan) { return random.truncatedNormal(shape, 0, 1 / std::sqrt(fan), dtype); };
  const auto uniform = [&](double radius) { return random.uniform(shape, -radius, radius, dtype); };
  const double average = (fans.in + fans.out) / 2;
  const auto firstTwoAxes = [&] { return static_cast<double>(shape.at(0) + (shape.size() > 1 ? shape[1] : 1)); };
  // clang-format off
  switch (kind) {
    case Xavier:                  return normal(1 / average);
    case XavierLegacy:            return normal(1 / firstTwoAxes());
    case Relu:                    return normal(2 / fans.in);
    case XavierFanIn:
    case Normal:
    case LecunNormal:             return normal(1 / fans.in);
    case VarScalingNormalFanIn:   return truncated(fans.in);
    case VarScalingNormalFanOut:  return truncated(fans.out);
    case VarScalingNormalFanAvg:  return truncated(average);
    case XavierUniform:           return uniform(std::sqrt(3 / average));
    case SigmoidUniform:          return uniform(4 * std::sqrt(3 / average));
    case ReluUniform:             return uniform(std::sqrt(6 / fans.in));
    case Uniform:                 return uniform(1 / std::sqrt(fans.in));
    case LecunUniform:
    case VarScalingUniformFanIn:  return uniform(3 / std::sqrt(fans.in));
    case VarScalingUniformFanOut: return uniform(3 / std::sqrt(fans.out));
    case VarScalingUniformFanAvg: return uniform(3 / std::sqrt(average));
    case Zero:                    return nd::zeros(shape, dtype);
    case Ones:                    return nd::ones(shape, dtype);
    case Constant:                return nd::full(shape, value.value_or(0), dtype);
    case Identity:                return identity(shape, dtype) * gain.value_or(1);
    case Orthogonal:              return (orthonormal(shape, random) * gain.value_or(1)).castTo(dtype);
    case Gaussian:                return random.normal(shape, mean.value_or(0), stddev.value_or(1), dtype);
    case TruncatedGaussian:       return random.truncatedNormal(shape, mean.value_or(0), stddev.value_or(1), dtype);
    case Between:                 return random.uniform(shape, low.value_or(0), high.value_or(1), dtype);
  }
  // clang-format on
  throw InputError("there is no such weight_init.");
}

std::vector<std::string> enumNames(WeightInit::Kind /*kind*/) {
  // clang-format off
  return {"xavier", "xavier_uniform", "xavier_fan_in", "xavier_legacy", "relu", "relu_uniform", "sigmoid_uniform",
          "normal", "uniform", "lecun_normal", "lecun_uniform",
          "var_scaling_normal_fan_in", "var_scaling_normal_fan_out", "var_scaling_normal_fan_avg",
          "var_scaling_uniform_fan_in", "var_scaling_uniform_fan_out", "var_scaling_uniform_fan_avg",
          "zero", "ones", "identity", "orthogonal", "constant", "gaussian", "truncated_gaussian", "between"};
  // clang-format on
}

void WeightInit::fields(Fields& f) {
  f("type", kind, "The scheme.").required();
  f("value", value, "Of constant; 0 by default.");
  f("mean", mean, "Of gaussian and truncated_gaussian; 0 by default.");
  f("stddev", stddev, "Of gaussian and truncated_gaussian; 1 by default.").atLeast(0);
  f("low", low, "Of between; 0 by default.");
  f("high", high, "Of between; 1 by default.");
  f("gain", gain, "A factor on identity and orthogonal; 1 by default.");
}

void WeightInit::check() const {
  const Node type = toNode(kind);
  allowOnly(kind == Constant, value, "value", type);
  allowOnly(kind == Gaussian || kind == TruncatedGaussian, mean, "mean", type);
  allowOnly(kind == Gaussian || kind == TruncatedGaussian, stddev, "stddev", type);
  allowOnly(kind == Between, low, "low", type);
  allowOnly(kind == Between, high, "high", type);
  allowOnly(kind == Identity || kind == Orthogonal, gain, "gain", type);
  if (low.value_or(0) > high.value_or(1)) throw InputError(R"("low" is above "high".)");
}

}  // namespace dl4cpp::nn

namespace dl4cpp {

void Codec<nn::WeightInit>::read(const Node& node, nn::WeightInit& init) {
  init = nn::readTagged<nn::WeightInit>(node);
}
Node Codec<nn::WeightInit>::write(const nn::WeightInit& init) { return nn::writeTagged(init); }
void Codec<nn::WeightInit>::validate(const nn::WeightInit& init) { Fields::of(init).validate(); }
Node Codec<nn::WeightInit>::schema() { return nn::taggedSchema<nn::WeightInit>("weight init"); }

}  // namespace dl4cpp
