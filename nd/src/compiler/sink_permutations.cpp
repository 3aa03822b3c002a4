// A model with its channels last has each convolution or pooling between two permutations. Those of neighbouring
// layers cancel once they meet, and the convolution is then directly followed by its bias, batch norm and activation,
// which later passes fuse into it.
#include <algorithm>
#include <utility>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {
namespace {

/// A value is `source.permute(axes)`.
struct Permutation {
  int source;
  Axes axes;
};

Axes inverseOf(const Axes& axes) {
  Axes inverse(axes.size());
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) inverse[axes[axis]] = axis;
  return inverse;
}

class PermutationSinker {
 public:
  PermutationSinker(Dataflow& flow, Trace& trace) : flow_(flow), trace_(trace) { adoptNewValues(); }

  void run() {
    for (Node& node : std::exchange(flow_.nodes, {})) {
      for (int& input : node.inputs) redirect(input);
      if (!tryCancel(node) && !trySink(node)) append(node);
    }
    for (int& output : flow_.outputs) redirect(output);
    for (Trace::Update& update : flow_.updates) redirect(update.value);
  }

 private:
  struct Facts {
    std::optional<Permutation> permutation;
    int replacement = kAbsent;
    /// Whether it comes from a fused op, directly or through the ops that have been moved up to one.
    bool followsFusedOp = false;
  };

  void adoptNewValues() {
    flow_.values.insert(flow_.values.end(), trace_.values().begin() + std::ssize(flow_.values), trace_.values().end());
    facts_.resize(flow_.values.size());
  }

  const Spec& specOf(int value) const { return flow_.values[value].spec; }

  void redirect(int& value) const {
    if (value != kAbsent && facts_[value].replacement != kAbsent) value = facts_[value].replacement;
  }

  std::optional<Permutation> permutationBy(const Node& node) const {
    if (node.op != &permute_) return std::nullopt;
    const Axes& axes = node.attributes.integers("axes");
    return Permutation{node.inputs[0], checkedAxes(axes, std::ssize(axes))};
  }

  void append(const Node& node) {
    Facts& facts = facts_[node.outputs[0]];
    facts.permutation = permutationBy(node);
    facts.followsFusedOp = node.op->expand && node.op->infer;
    flow_.nodes.push_back(node);
  }

  /// Drops a permutation that undoes the one before it.
  bool tryCancel(const Node& node) {
    const std::optional<Permutation> second = permutationBy(node);
    if (!second) return false;
    const std::optional<Permutation>& first = facts_[second->source].permutation;
    if (!first || first->axes != inverseOf(second->axes)) return false;
    facts_[node.outputs[0]].replacement = first->source;
    return true;
  }

  /// Rewrites f(permute(x), y) as permute(f(x, inverse permute(y))) for an elementwise f. Only an x that follows a
  /// fused op gains by this. Elsewhere the new views would only split chains of elementwise ops.
  bool trySink(const Node& node) {
    if (!node.op->elementwise) return false;
    // In other dtypes, applying the op again could promote its operands differently.
    const auto isFloat32 = [&](int value) { return value != kAbsent && specOf(value).dtype == DataType::Float32; };
    if (!std::ranges::all_of(node.inputs, isFloat32) || !isFloat32(node.outputs[0])) return false;
    for (const int input : node.inputs) {
      const std::optional<Permutation>& permutation = facts_[input].permutation;
      if (permutation && facts_[permutation->source].followsFusedOp && specOf(input) == specOf(node.outputs[0])) {
        sink(node, Axes(permutation->axes));
        return true;
      }
    }
    return false;
  }

  void sink(const Node& node, const Axes& axes) {
    const size_t first = trace_.nodes().size();
    Tensors operands;
    for (const int input : node.inputs) operands.push_back(beforePermutation(input, axes));
    const int result = trace_.valueOf((*node.op)(std::move(operands), node.attributes));
    adoptNewValues();
    for (size_t index = first; index < trace_.nodes().size(); ++index) append({trace_.nodes()[index]});
    facts_[result].followsFusedOp = true;
    append({{.op = &permute_, .inputs = {result}, .outputs = node.outputs, .attributes = {{"axes", axes}}}});
  }

  /// Returns the tensor that `axes` permutes into `value`, as broadcasting would extend it.
  Tensor beforePermutation(int value, const Axes& axes) const {
    Shape shape = specOf(value).shape;
    if (shape.empty()) return trace_.tensorOf(value);
    const std::optional<Permutation>& permutation = facts_[value].permutation;
    if (permutation && permutation->axes == axes) return trace_.tensorOf(permutation->source);
    const Tensor operand = trace_.tensorsOf({value})[0];  // A constant stays one.
    if (shape.size() == axes.size()) return operand.permute(inverseOf(axes));
    shape.insert(shape.begin(), axes.size() - shape.size(), 1);
    return operand.reshape(shape).permute(inverseOf(axes));
  }

  Dataflow& flow_;
  Trace& trace_;
  const Op& permute_ = findOp("permute");
  std::vector<Facts> facts_;
};

}  // namespace

void sinkPermutations(Dataflow& flow, Trace& trace) {
  PermutationSinker(flow, trace).run();
  prune(flow);
}

}  // namespace dl4cpp::nd::compiler
