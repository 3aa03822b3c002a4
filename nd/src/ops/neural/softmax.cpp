#include "dl4cpp/nd/internal/cross_entropy.h"
#include "dl4cpp/nd/ops/index.h"
#include "dl4cpp/nd/ops/neural.h"
#include "ops/neural/channels.h"

namespace dl4cpp::nd {
namespace {

Tensor sumAlong(const Tensor& x, const Attributes& attributes) {
  return sum(x, {attributes.integer("axis")}, /*keepDims=*/true);
}

/// With the largest at 0, no exponential overflows.
Tensor shifted(const Tensor& x, const Attributes& attributes) {
  return x.size() == 0 ? x : x - stopGradient(max(x, {attributes.integer("axis")}, /*keepDims=*/true));
}

Specs inferAlongAxis(const Tensors& in, const Attributes& attributes) {
  checkedAxis(attributes.integer("axis"), in[0].rank());
  return {specOf(in[0])};
}

const Op kSoftmax({
    .name = "softmax",
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensor weights = exp(shifted(in[0], attributes));
      return {weights / sumAlong(weights, attributes)};
    },
    .infer = inferAlongAxis,
    .gradient = [](const Backward& b) -> Tensors {
      return {b.output() * (b.gradient() - sumAlong(b.gradient() * b.output(), b.attributes))};
    },
});

const Op kLogSoftmax({
    .name = "log_softmax",
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const Tensor x = shifted(in[0], attributes);
      return {x - log(sumAlong(exp(x), attributes))};
    },
});

Tensors crossEntropyGradient(const Backward& b) {
  const int64_t axis = b.attributes.integer("axis");
  const Tensor gradient = b.gradient().expandDims(axis);
  return {b.outputs[1] * gradient, b.wanted[1] ? -gradient * logSoftmax(b.input(0), axis) : Tensor()};
}

/// The second output is the loss's gradient for the logits: softmax(logits) sum(labels) - labels.
const Op kSoftmaxCrossEntropy({
    .name = "softmax_cross_entropy",
    .inputs = 2,
    .outputs = 2,
    .savedOutputs = 1,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const int64_t axis = attributes.integer("axis");
      return {-sum(in[1] * logSoftmax(in[0], axis), {axis}),
              softmax(in[0], axis) * sumAlong(in[1], attributes) - in[1]};
    },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      requireShape("the labels", in[1], in[0].shape());
      Shape shape = in[0].shape();
      shape.erase(shape.begin() + checkedAxis(attributes.integer("axis"), in[0].rank()));
      return {{in[0].dtype(), shape}, specOf(in[0])};
    },
    .gradient = crossEntropyGradient,
});

/// Returns the spec of a value for each example and position of the logits, once `classes` is seen to have one.
Spec checkedLosses(const Tensor& logits, const Tensor& classes) {
  require(logits.rank() >= 2 && classes.dtype() == DataType::Int64,
          "needs logits [batch, classes, ...] and int64 labels");
  Shape shape = logits.shape();
  shape.erase(shape.begin() + 1);
  requireShape("the labels", classes, shape);
  return {logits.dtype(), shape};
}

Tensor oneHotLike(const Tensor& logits, const Tensor& classes) {
  return oneHot(toIndices(classes, logits.dim(1), "the labels"), logits.dim(1), 1, logits.dtype());
}

/// The logits, the class numbers and the losses' gradient give that of the logits.
const Op kSparseCrossEntropyGradient({
    .name = "sparse_softmax_cross_entropy_gradient",
    .inputs = 3,
    .expand = [](const Tensors& in, const Attributes&) -> Tensors {
      return {(softmax(in[0], 1) - oneHotLike(in[0], in[1])) * in[2].expandDims(1)};
    },
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      require(specOf(in[2]) == checkedLosses(in[0], in[1]), "the gradient must be like the losses, not ",
              specOf(in[2]));
      return {specOf(in[0])};
    },
});

const Op kSparseCrossEntropy({
    .name = "sparse_softmax_cross_entropy",
    .inputs = 2,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes&) -> Tensors {
      return {-sum(where(oneHotLike(in[0], in[1]), logSoftmax(in[0], 1), 0), {1})};
    },
    .infer = [](const Tensors& in, const Attributes&) -> Specs { return {checkedLosses(in[0], in[1])}; },
    .gradient = [](const Backward& b) -> Tensors {
      return {kSparseCrossEntropyGradient({b.input(0), b.input(1), b.gradient()})};
    },
});

}  // namespace

Tensor sparseSoftmaxCrossEntropy(const Tensor& logits, const Tensor& classes) {
  return kSparseCrossEntropy({logits, classes});
}

Tensor softmax(const Tensor& x, int64_t axis) { return kSoftmax({x}, {{"axis", axis}}); }
Tensor logSoftmax(const Tensor& x, int64_t axis) { return kLogSoftmax({x}, {{"axis", axis}}); }

Tensor softmaxCrossEntropy(const Tensor& logits, const Tensor& labels, int64_t axis) {
  return kSoftmaxCrossEntropy({logits, labels}, {{"axis", axis}});
}

}  // namespace dl4cpp::nd
