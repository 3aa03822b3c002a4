#include <algorithm>

#include "compiler/rewrite.h"
#include "cpu/passes/passes.h"
#include "dl4cpp/nd/ops/neural.h"
#include "ops/neural/window.h"

namespace dl4cpp::nd::cpu {
namespace {

using compiler::Node;
using compiler::Rewriter;

bool isPointwise(const Node& node, const Shape& weights) {
  const auto allAre = [](const Shape& values, int64_t value) {
    return std::ranges::count(values, value) == std::ssize(values);
  };
  const Attributes& attributes = node.attributes;
  return attributes.integer("groups") == 1 && allAre(spatial(weights), 1) && allAre(attributes.integers("stride"), 1) &&
         allAre(attributes.integers("pad_before"), 0) && allAre(attributes.integers("pad_after"), 0);
}

/// Makes the rule for an op whose second input is the weights, which `build` gets as a matrix [out, in].
template <class Build>
auto withWeights(Build build) {
  return [build](Rewriter& graph, const pattern::Match& /*match*/) {
    const Node& node = graph.root();
    const Shape shape = graph.specOf(node.inputs[1]).shape;
    if (!isPointwise(node, shape)) return false;
    graph.replaceRootWith([&]() -> Tensors {
      Tensors in;
      for (const int input : node.inputs) in.push_back(graph.trace().tensorOf(input));
      return {build(in, in[1].reshape({shape[0], shape[1]}))};
    });
    return true;
  };
}

bool lowerWeightGradient(Rewriter& graph, const pattern::Match& /*match*/) {
  const Node& node = graph.root();
  const Shape shape = node.attributes.integers("shape");
  if (!isPointwise(node, shape)) return false;
  graph.replaceRootWith([&]() -> Tensors {
    const Op& product = findOp("linear_weight_gradient");
    const Tensor x = graph.trace().tensorOf(node.inputs[0]);
    const Tensor gradient = graph.trace().tensorOf(node.inputs[1]);
    const bool swaps = isTooNarrow(shape[0], shape[1]);
    return {(swaps ? product({x, gradient}).transpose() : product({gradient, x})).reshape(shape)};
  });
  return true;
}

}  // namespace

void lowerPointwiseConvolutions(compiler::Dataflow& flow) {
  const auto forward = [](const Tensors& in, const Tensor& weights) {
    return linear(in[0], weights.transpose(), in[2]);
  };
  const auto backward = [](const Tensors& in, const Tensor& weights) { return linear(in[0], weights); };
  static const compiler::Rule kRules[] = {
      {"lowering a pointwise convolution", pattern::op("convolution"), withWeights(forward)},
      {"lowering its backward-data pass", pattern::op("convolution_adjoint"), withWeights(backward)},
      {"lowering its backward-weights pass", pattern::op("convolution_weight_gradient"), lowerWeightGradient},
  };
  compiler::rewrite(flow, kRules);
}

}  // namespace dl4cpp::nd::cpu
