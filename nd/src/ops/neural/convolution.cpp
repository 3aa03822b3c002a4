#include "dl4cpp/nd/ops/linalg.h"
#include "ops/neural/channels.h"
#include "ops/neural/window.h"

// A convolution is bilinear in its input and weights, so it and its backward-data and backward-weights passes are each
// other's gradients.
namespace dl4cpp::nd {
namespace {

Tensor backwardData(const Tensor& y, const Tensor& weights, const Shape& input, const Attributes& attributes);
Tensor weightGradient(const Tensor& x, const Tensor& y, const Shape& weights, const Attributes& attributes);

/// Reshapes [B, C, ...] as [B, groups, C / groups, positions].
Tensor groupedChannels(const Tensor& y, int64_t groups) {
  return y.reshape({y.dim(0), groups, y.dim(1) / groups, elementCount(spatial(y.shape()))});
}

/// Reshapes [out, in / groups, kernel...] as [groups, out / groups, in / groups * cells].
Tensor groupedWeights(const Tensor& weights, int64_t groups) {
  return weights.reshape({groups, weights.dim(0) / groups, weights.dim(1) * elementCount(spatial(weights.shape()))});
}

/// Returns the patches of x as [B, groups, in / groups * cells, positions].
Tensor groupedPatches(const Tensor& x, const Shape& kernel, const Attributes& attributes) {
  const Window window(x.shape(), kernel, attributes);
  const int64_t groups = attributes.integer("groups");
  return patchesOf(x, kernel, attributes)
      .reshape({x.dim(0), groups, x.dim(1) / groups * window.cellCount(), window.positionCount()});
}

/// Checks what a convolution and its transpose both need: weights [channels, ..., kernel...] in whole groups.
void requireWeights(const Tensor& x, const Tensor& weights, int64_t groups) {
  require(x.rank() > 2, "the input must be [batch, channels] and one to three spatial axes, not ", x.shape());
  require(weights.rank() == x.rank(), "the weights ", weights.shape(), " must have ", x.rank(), " axes, as the input ",
          x.shape(), " has");
  require(groups >= 1, "the number of groups must be at least 1, not ", groups);
  require(weights.dim(0) % groups == 0, "the weights ", weights.shape(), " have ", weights.dim(0),
          " channels on axis 0, which must be a multiple of the ", groups, " groups");
}

void requireChannels(const Tensor& x, const Tensor& weights, int64_t groups, int64_t expected) {
  require(x.dim(1) == expected, "the input ", x.shape(), " has ", x.dim(1), " channels on axis 1, but the weights ",
          weights.shape(), groups > 1 ? str(" in ", groups, " groups") : "", " expect ", expected);
}

Specs inferConvolution(const Tensors& in, const Attributes& attributes) {
  const Tensor& x = in[0];
  const Tensor& weights = in[1];
  const int64_t groups = attributes.integer("groups");
  requireWeights(x, weights, groups);
  const Window window(x.shape(), spatial(weights.shape()), attributes);
  requireChannels(x, weights, groups, weights.dim(1) * groups);
  requireShape("the bias", in[2], {weights.dim(0)});
  return {{x.dtype(), window.outputShape({x.dim(0), weights.dim(0)})}};
}

const Op kConvolution({
    .name = "convolution",
    .inputs = 3,
    .optionalInputs = 1,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensor y = matmul(groupedWeights(in[1], attributes.integer("groups")),
                              groupedPatches(in[0], spatial(in[1].shape()), attributes));
      return {plusBias(y.reshape(inferConvolution(in, attributes)[0].shape), in[2])};
    },
    .infer = inferConvolution,
    .gradient = [](const Backward& b) -> Tensors {
      return {backwardData(b.gradient(), b.input(1), b.input(0).shape(), b.attributes),
              weightGradient(b.input(0), b.gradient(), b.input(1).shape(), b.attributes), biasGradient(b.gradient())};
    },
    .traits = {.weightsOutputAxis = 0},
});

Specs inferFromAttribute(const Tensors& in, const Attributes& attributes) {
  return {{in[0].dtype(), attributes.integers("shape")}};
}

const Op kConvolutionBackwardData({
    .name = "convolution_adjoint",
    .inputs = 2,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const int64_t groups = attributes.integer("groups");
      const Shape& shape = attributes.integers("shape");
      const Shape kernel = spatial(in[1].shape());
      const Window window(shape, kernel, attributes);
      const Tensor cells = matmul(groupedWeights(in[1], groups).transpose(), groupedChannels(in[0], groups));
      return {foldPatches(cells.reshape(window.outputShape({shape[0], shape[1], window.cellCount()})), shape, kernel,
                          attributes)};
    },
    .infer = inferFromAttribute,
    .gradient = [](const Backward& b) -> Tensors {
      return {kConvolution({b.gradient(), b.input(1), {}}, b.attributes),
              weightGradient(b.gradient(), b.input(0), b.input(1).shape(), b.attributes)};
    },
});

const Op kConvolutionWeightGradient({
    .name = "convolution_weight_gradient",
    .inputs = 2,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Shape& shape = attributes.integers("shape");
      const Tensor perExample = matmul(groupedChannels(in[1], attributes.integer("groups")),
                                       groupedPatches(in[0], spatial(shape), attributes).transpose());
      return {sum(perExample, {0}).reshape(shape)};
    },
    .infer = inferFromAttribute,
    .gradient = [](const Backward& b) -> Tensors {
      return {backwardData(b.input(1), b.gradient(), b.input(0).shape(), b.attributes),
              kConvolution({b.input(0), b.gradient(), {}}, b.attributes)};
    },
    .traits = {.sumsOverBatch = [](const Attributes&) { return true; }},
});

Tensor backwardData(const Tensor& y, const Tensor& weights, const Shape& input, const Attributes& attributes) {
  return kConvolutionBackwardData({y, weights}, attributes.with({"shape", input}));
}

Tensor weightGradient(const Tensor& x, const Tensor& y, const Shape& weights, const Attributes& attributes) {
  return kConvolutionWeightGradient({x, y}, attributes.with({"shape", weights}));
}

Tensors expandTransposed(const Tensors& in, const Attributes& attributes) {
  const Tensor& x = in[0];
  const Tensor& weights = in[1];
  const int64_t groups = attributes.integer("groups");
  requireWeights(x, weights, groups);
  requireChannels(x, weights, groups, weights.dim(0));
  Shape shape{x.dim(0), weights.dim(1) * groups};
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const auto setting = [&](std::string_view name, int64_t fallback) {
      const Shape& values = attributes.integers(name);
      return axis - 2 < std::ssize(values) ? values[axis - 2] : fallback;
    };
    shape.push_back(setting("stride", 1) * (x.dim(axis) - 1) + setting("dilation", 1) * (weights.dim(axis) - 1) + 1 -
                    setting("pad_before", 0) - setting("pad_after", 0));
  }
  const Window checked(shape, spatial(weights.shape()), attributes);
  requireShape("the bias", in[2], {shape[1]});
  return {plusBias(backwardData(x, weights, shape, attributes), in[2])};
}

const Op kTransposedConvolution({
    .name = "transposed_convolution",
    .inputs = 3,
    .optionalInputs = 1,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = expandTransposed,
});

}  // namespace

Tensor convolution(const Tensor& x, const Tensor& weights, const Tensor& bias, const Sliding& sliding, int64_t groups) {
  return kConvolution({x, weights, bias}, attributesOf(sliding).set({"groups", groups}));
}

Tensor transposedConvolution(const Tensor& x, const Tensor& weights, const Tensor& bias, const Sliding& sliding,
                             int64_t groups) {
  return kTransposedConvolution({x, weights, bias}, attributesOf(sliding).set({"groups", groups}));
}

}  // namespace dl4cpp::nd
