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
  Tensors gradients(2);
  if (b.gradient().defined()) {
    const Tensor gradient = b.gradient().expandDims(axis);
    gradients = {b.outputs[1] * gradient, b.wanted[1] ? -gradient * logSoftmax(b.input(0), axis) : Tensor()};
  }
  // Only a second derivative arrives through the second output.
  if (const Tensor& gradient = b.gradients[1]; gradient.defined()) {
    const Tensor probabilities = softmax(b.input(0), axis);
    const Tensor centred = gradient - sumAlong(gradient * probabilities, b.attributes);
    const Tensors parts{sumAlong(b.input(1), b.attributes) * probabilities * centred, -centred};
    for (size_t i = 0; i < parts.size(); ++i)
      gradients[i] = gradients[i].defined() ? gradients[i] + parts[i] : parts[i];
  }
  return gradients;
}

/// The second output is the loss's gradient for the logits: softmax(logits) sum(labels) - labels.
const Op kSoftmaxCrossEntropy({
    .name = "softmax_cross_entropy",
    .inputs = 2,
    .outputs = 2,
    .promotion = Promotion::Floating,
    .widensHalves = true,
    .expand = [](const Tensors& in, const Attributes& attributes) -> Tensors {
      const int64_t axis = attributes.integer("axis");
      return {-sum(in[1] * logSoftmax(in[0], axis), {axis})};
    },
    .infer = [](const Tensors& in, const Attributes& attributes) -> Specs {
      requireShape("the labels", in[1], in[0].shape());
      Shape shape = in[0].shape();
      shape.erase(shape.begin() + checkedAxis(attributes.integer("axis"), in[0].rank()));
      return {{in[0].dtype(), shape}, specOf(in[0])};
    },
    .gradient = crossEntropyGradient,
});

}  // namespace

Tensor softmax(const Tensor& x, int64_t axis) { return kSoftmax({x}, {{"axis", axis}}); }
Tensor logSoftmax(const Tensor& x, int64_t axis) { return kLogSoftmax({x}, {{"axis", axis}}); }

Tensor softmaxCrossEntropy(const Tensor& logits, const Tensor& labels, int64_t axis) {
  return kSoftmaxCrossEntropy({logits, labels}, {{"axis", axis}});
}

}  // namespace dl4cpp::nd
