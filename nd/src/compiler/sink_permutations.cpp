// A model with its channels last has each convolution or pooling between two permutations. Those of neighbouring
// layers cancel once they meet, and the convolution is then directly followed by its bias, batch norm and activation,
// which later passes fuse into it.
#include <algorithm>
#include <set>

#include "compiler/rewrite.h"

namespace dl4cpp::nd::compiler {
namespace {

enum SinkCapture : uint8_t { Inner, Source };

/// A value is `source.permute(axes)`.
struct Permutation {
  int source;
  Axes axes;
};

std::optional<Permutation> permutationOf(const Rewriter& graph, int value) {
  const Node* node = graph.producerOf(value);
  if (!node || node->op->name != "permute") return std::nullopt;
  const Axes& axes = node->attributes.integers("axes");
  return Permutation{node->inputs[0], checkedAxes(axes, std::ssize(axes))};
}

Axes inverseOf(const Axes& axes) {
  Axes inverse(axes.size());
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) inverse[axes[axis]] = axis;
  return inverse;
}

/// Drops a permutation that undoes the one before it.
bool cancel(Rewriter& graph, const pattern::Match& match) {
  const Axes outer = permutationOf(graph, graph.root().outputs[0])->axes;
  if (permutationOf(graph, match[Inner])->axes != inverseOf(outer)) return false;
  graph.bypassRoot(match[Source]);
  return true;
}

/// Returns the tensor that `axes` permutes into `value`, as broadcasting would extend it.
Tensor beforePermutation(const Rewriter& graph, int value, const Axes& axes) {
  Shape shape = graph.specOf(value).shape;
  if (shape.empty()) return graph.trace().tensorOf(value);
  const std::optional<Permutation> permutation = permutationOf(graph, value);
  if (permutation && permutation->axes == axes) return graph.trace().tensorOf(permutation->source);
  const Tensor operand = graph.trace().tensorsOf({value})[0];  // A constant stays one.
  if (shape.size() == axes.size()) return operand.permute(inverseOf(axes));
  shape.insert(shape.begin(), axes.size() - shape.size(), 1);
  return operand.reshape(shape).permute(inverseOf(axes));
}

/// Rewrites f(permute(x), y) as permute(f(x, inverse permute(y))) for an elementwise f. Only an x that follows a fused
/// op gains by this. Elsewhere the new views would only split chains of elementwise ops. `moved` holds the results of
/// the ops that have been moved up to a fused op.
bool sink(Rewriter& graph, std::set<int>& moved) {
  const Node& node = graph.root();
  // In other dtypes, applying the op again could promote its operands differently.
  const auto isFloat32 = [&](int value) { return value != kAbsent && graph.specOf(value).dtype == DataType::Float32; };
  if (moved.contains(node.outputs[0]) || !std::ranges::all_of(node.inputs, isFloat32) || !isFloat32(node.outputs[0])) {
    return false;
  }
  const auto followsFusedOp = [&](int value) {
    const Node* producer = graph.producerOf(value);
    // A weight gradient is followed by an updater, whose state would then be permuted and copied at every step.
    return moved.contains(value) || (producer && producer->op->isFused() && producer->outputs[0] == value &&
                                     !producer->op->name.ends_with("weight_gradient"));
  };
  for (const int input : node.inputs) {
    const std::optional<Permutation> permutation = permutationOf(graph, input);
    if (!permutation || !followsFusedOp(permutation->source)) continue;
    if (graph.specOf(input) != graph.specOf(node.outputs[0])) continue;
    graph.replaceRootWith([&] {
      Tensors operands;
      for (const int operand : node.inputs) operands.push_back(beforePermutation(graph, operand, permutation->axes));
      const Tensor result = (*node.op)(std::move(operands), node.attributes);
      moved.insert(graph.trace().valueOf(result));
      return Tensors{result.permute(permutation->axes)};
    });
    return true;
  }
  return false;
}

bool isElementwise(const Op& op) { return op.elementwise != nullptr; }

}  // namespace

void sinkPermutations(Dataflow& flow) {
  using pattern::op;
  constexpr pattern::Pattern kInner = op("permute", pattern::kAny.as(Source)).as(Inner).usedAs(pattern::Use::Shared);
  std::set<int> moved;
  const Rule rules[] = {
      {"cancelling permutations", op("permute", kInner), cancel},
      {"sinking a permutation", op(isElementwise),
       [&](Rewriter& graph, const pattern::Match&) { return sink(graph, moved); }},
  };
  rewrite(flow, rules);
}

}  // namespace dl4cpp::nd::compiler
