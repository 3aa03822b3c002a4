#include "dl4cpp/nd/ops/neural.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd {
namespace {

/// Standardises `in[0]` over `axes`, then scales and shifts along `axis`. Also gives the mean and variance.
Tensors normalize(const Tensors& in, const Axes& axes, int64_t axis, double epsilon) {
  const Tensor average = mean(in[0], axes, /*keepDims=*/true);
  const Tensor centred = in[0] - average;
  const Tensor spread = mean(square(centred), axes, /*keepDims=*/true);
  Tensor y = centred * rsqrt(spread + epsilon);
  if (in[1].defined()) y = y * along(in[1], y.rank(), axis);
  return {plusBias(y, in[2], axis), average, spread};
}

/// Gives the gradients of x, the scale and the shift in `normalize`. It works out the mean and variance again, so that
/// its own gradient sees how they depend on x.
Tensors normalizeGradient(const Tensor& gradient, const Tensor& x, const Tensor& scale, const Axes& axes, int64_t axis,
                          double epsilon) {
  const auto average = [&](const Tensor& values) { return mean(values, axes, /*keepDims=*/true); };
  const Tensor centred = x - average(x);
  const Tensor inverseDeviation = rsqrt(average(square(centred)) + epsilon);
  const Tensor y = centred * inverseDeviation;
  const Tensor dy = scale.defined() ? gradient * along(scale, x.rank(), axis) : gradient;

  // The leading axis leaves one to sum over even if x has no other than `axis`.
  const auto total = [&](const Tensor& values) { return biasGradient(values.moveAxis(axis, 0).expandDims(0)); };
  return {(dy - average(dy) - y * average(dy * y)) * inverseDeviation, total(gradient * y), total(gradient)};
}

/// Returns the shape of the scale and of the shift.
Spec checkedVector(const Tensors& in, int64_t axis) {
  const Spec vector{in[0].dtype(), {in[0].dim(axis)}};
  requireShape("the scale", in[1], vector.shape);
  requireShape("the shift", in[2], vector.shape);
  return vector;
}

/// The output's gradient, x, the mean, the variance and gamma give the gradients of x, gamma and beta. A kernel needs
/// beta only if it also takes the gradient of a ReLU after the output.
const Op kBatchNormGradient({
    .name = "batch_norm_gradient",
    .inputs = 6,
    .optionalInputs = 2,
    .outputs = 3,
    .expand =
        [](const Tensors& in, const Attributes& attributes) {
          return normalizeGradient(in[0], in[1], in[4], allButChannels(in[1].rank()), 1, attributes.real("epsilon"));
        },
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      return {specOf(in[1]), specOf(in[2]), specOf(in[2])};
    },
});

const Op kBatchNorm({
    .name = "batch_norm",
    .inputs = 3,
    .optionalInputs = 2,
    .outputs = 3,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensors out = normalize(in, allButChannels(in[0].rank()), 1, attributes.real("epsilon"));
      return {out[0], stopGradient(out[1].reshape({-1})), stopGradient(out[2].reshape({-1}))};
    },
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      const Spec vector = checkedVector(in, 1);
      return {specOf(in[0]), vector, vector};
    },
    .gradient = [](const Backward& b) -> Tensors {
      if (!b.gradient().defined()) return {};
      return nd::apply(kBatchNormGradient,
                       {b.gradient(), b.input(0), b.outputs[1], b.outputs[2], b.input(1), b.input(2)}, b.attributes);
    },
});

/// The output's gradient, x and the gain give the gradients of x, the gain and the bias.
const Op kLayerNormGradient({
    .name = "layer_norm_gradient",
    .inputs = 3,
    .optionalInputs = 1,
    .outputs = 3,
    .expand =
        [](const Tensors& in, const Attributes& attributes) {
          const int64_t axis = checkedAxis(attributes.integer("axis"), in[1].rank());
          return normalizeGradient(in[0], in[1], in[2], {axis}, axis, attributes.real("epsilon"));
        },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      const Spec vector{in[1].dtype(), {in[1].dim(attributes.integer("axis"))}};
      return {specOf(in[1]), vector, vector};
    },
});

const Op kLayerNorm({
    .name = "layer_norm",
    .inputs = 3,
    .optionalInputs = 2,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const int64_t axis = checkedAxis(attributes.integer("axis"), in[0].rank());
      return {normalize(in, {axis}, axis, attributes.real("epsilon"))[0]};
    },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      checkedVector(in, attributes.integer("axis"));
      return {specOf(in[0])};
    },
    .gradient =
        [](const Backward& b) {
          return nd::apply(kLayerNormGradient, {b.gradient(), b.input(0), b.input(1)}, b.attributes);
        },
});

}  // namespace

BatchNormResult batchNorm(const Tensor& x, const Tensor& gamma, const Tensor& beta, double epsilon) {
  const Tensors out = nd::apply(kBatchNorm, {x, gamma, beta}, {{"epsilon", epsilon}});
  return {out[0], out[1], out[2]};
}

Tensor layerNorm(const Tensor& x, const Tensor& gain, const Tensor& bias, int64_t axis, double epsilon) {
  return kLayerNorm({x, gain, bias}, {{"axis", axis}, {"epsilon", epsilon}});
}

}  // namespace dl4cpp::nd
