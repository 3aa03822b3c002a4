#include <algorithm>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "dl4cpp/nd/ops/shape.h"
#include "engine/trace.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

/// Gives a gradient the shape and dtype of its value: summed where the value was broadcast, spread where it is smaller.
Tensor fitted(Tensor gradient, const Spec& spec) {
  if (gradient.shape() != spec.shape) {
    gradient = gradient.broadcastTo(broadcastShapes(gradient.shape(), spec.shape));
    const int64_t added = gradient.rank() - std::ssize(spec.shape);
    Axes axes;
    for (int64_t axis = 0; axis < gradient.rank(); ++axis) {
      if (gradient.dim(axis) != (axis < added ? 1 : spec.shape[axis - added])) axes.push_back(axis);
    }
    if (!axes.empty()) gradient = sum(gradient, axes, /*keepDims=*/true);
    gradient = gradient.reshape(spec.shape);
  }
  return gradient.castTo(spec.dtype);
}

/// Returns the node that gives `gradient`, if that spreads the gradient of a slice without gaps over zeros.
const Trace::Node* unsliceOf(Trace& trace, const Tensor& gradient) {
  const int producer = gradient.isSymbolic() ? trace.values()[trace.valueOf(gradient)].node : -1;
  const Trace::Node* node = producer < 0 ? nullptr : &trace.nodes()[producer];
  return node && node->op->name == "unslice" && node->attributes.integer("step") == 1 ? node : nullptr;
}

/// Returns the sum of such nodes as one concatenation, if their slices cover an axis exactly once.
Tensor concatenated(Trace& trace, std::vector<const Trace::Node*> pieces) {
  const Shape& whole = trace.spec(pieces[0]->outputs[0]).shape;
  const auto axisOf = [&](const Trace::Node* node) {
    return checkedAxis(node->attributes.integer("axis"), std::ssize(whole));
  };
  const auto startOf = [&](const Trace::Node* node) {
    const int64_t start = node->attributes.integer("start");
    return start < 0 ? start + whole[axisOf(node)] : start;
  };
  std::ranges::sort(pieces, {}, startOf);
  const int64_t axis = axisOf(pieces[0]);
  int64_t covered = 0;
  Tensors parts;
  for (const Trace::Node* piece : pieces) {
    if (axisOf(piece) != axis || startOf(piece) != covered) return {};
    covered += parts.emplace_back(trace.tensorOf(piece->inputs[0])).dim(axis);
  }
  return covered == whole[axis] ? concat(parts, axis) : Tensor();
}

/// Carries gradients from the outputs of nodes to their inputs, and adds up those that arrive at each value.
class Backpropagation {
 public:
  Backpropagation(Trace& trace, const std::vector<int>& sources) : trace_(trace), depends_(trace.values().size()) {
    for (const int source : sources) {
      if (source != Trace::kAbsent) depends_[source] = true;
    }
    markDependents(0);
  }

  Tensor total(int value) {
    if (value == Trace::kAbsent) return {};
    if (const auto found = pieces_.extract(value)) {
      if (const Tensor whole = concatenated(trace_, found.mapped()); whole.defined()) {
        accumulate(value, whole);
      } else {
        for (const Trace::Node* piece : found.mapped()) accumulate(value, trace_.tensorOf(piece->outputs[0]));
      }
    }
    return totals_[value];
  }

  /// The gradients of slices wait for one another, since n of them would cost n passes over the whole.
  void add(int value, const Tensor& part) {
    const Trace::Node* piece = unsliceOf(trace_, part);
    piece ? pieces_[value].push_back(piece) : accumulate(value, part);
  }

  /// Goes backward through the nodes from `first` up to `end`.
  void through(size_t first, size_t end) {
    for (size_t index = end; index-- > first;) through(trace_.nodes()[index]);
  }

 private:
  void accumulate(int value, const Tensor& part) {
    Tensor& total = totals_[value];
    total = total.defined() ? total + part : part;
  }

  bool depends(int value) const { return value != Trace::kAbsent && depends_[value]; }

  /// Notes which outputs of the nodes from `first` on change smoothly with any of the sources.
  void markDependents(size_t first) {
    depends_.resize(trace_.values().size());
    totals_.resize(trace_.values().size());
    for (size_t index = first; index < trace_.nodes().size(); ++index) {
      const Trace::Node& node = trace_.nodes()[index];
      if (node.op->gradient == zeroGradient) continue;
      if (std::ranges::none_of(node.inputs, [&](int input) { return depends(input); })) continue;
      for (const int output : node.outputs) {
        if (output != Trace::kAbsent && isFloating(trace_.spec(output).dtype)) depends_[output] = true;
      }
    }
  }

  void through(const Trace::Node& node) {
    Tensors arriving;
    std::vector<bool> wanted;
    for (const int output : node.outputs) arriving.push_back(total(output));
    for (const int input : node.inputs) wanted.push_back(depends(input));
    if (std::ranges::none_of(arriving, &Tensor::defined) || std::ranges::count(wanted, true) == 0) return;

    const Op& op = *node.op;
    const bool reachesSaved = std::ranges::any_of(arriving.end() - op.savedOutputs, arriving.end(), &Tensor::defined);
    if (op.isFused() && (!op.gradient || reachesSaved)) return throughExpansion(node, arriving);
    if (!op.gradient) throw UnsupportedError(str("gradients: no gradient passes through ", op.name));

    const Tensors leaving =
        op.gradient({trace_.tensorsOf(node.inputs), trace_.tensorsOf(node.outputs), arriving, node.attributes, wanted});
    for (size_t i = 0; i < leaving.size(); ++i) {
      if (wanted[i] && leaving[i].defined()) add(node.inputs[i], fitted(leaving[i], trace_.spec(node.inputs[i])));
    }
  }

  /// Records the expansion of a fused op beside the op, and sends the op's gradients back through that instead.
  void throughExpansion(const Trace::Node& node, const Tensors& arriving) {
    const size_t first = trace_.nodes().size();
    Tensors inputs;
    for (const int input : node.inputs) inputs.push_back(trace_.tensorOf(input));
    std::vector<int> outputs;
    for (const Tensor& output : node.op->expand(inputs, node.attributes)) outputs.push_back(trace_.valueOf(output));
    const size_t end = trace_.nodes().size();

    markDependents(first);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (arriving[i].defined()) add(outputs[i], arriving[i]);
    }
    through(first, end);
  }

  Trace& trace_;
  std::vector<bool> depends_;
  Tensors totals_;
  std::map<int, std::vector<const Trace::Node*>> pieces_;
};

}  // namespace

Tensors Trace::backpropagate(const std::vector<int>& ends, const Tensors& seeds, const std::vector<int>& sources) {
  Backpropagation backward(*this, sources);
  const size_t forward = nodes_.size();
  for (size_t i = 0; i < ends.size(); ++i) backward.add(ends[i], seeds[i]);
  backward.through(0, forward);
  Tensors found;
  for (const int source : sources) found.push_back(backward.total(source));
  return found;
}

Tensors Trace::gradients(const Tensor& y, const Tensors& xs) {
  require(y.size() == 1 && isFloating(y.dtype()), "gradients: needs a floating scalar, but got ", specOf(y));
  std::vector<int> sources;
  for (const Tensor& x : xs) {
    require(x.isSymbolic(), "gradients: an array is a constant; pass it as an input or as state");
    require(isFloating(x.dtype()), "gradients: cannot differentiate with respect to ", specOf(x));
    sources.push_back(valueOf(x));
  }
  // As an array, the seed would be broadcast into constants of the batch's size, which every plan would then hold.
  Tensors found = backpropagate({valueOf(y)}, {lift(ones(y.shape(), y.dtype()))}, sources);
  for (size_t i = 0; i < xs.size(); ++i) found[i] = lift(found[i].defined() ? found[i] : zerosOf(specOf(xs[i])));
  return found;
}

Tensors gradients(const Variable& y, const Tensors& xs) {
  // A result that depends on nothing symbolic has been folded into an array.
  const auto symbolicX = std::ranges::find_if(xs, &Tensor::isSymbolic);
  require(y.isSymbolic() || symbolicX != xs.end(), "gradients: needs symbolic tensors, from a Graph or a Function");
  return (y.isSymbolic() ? y : *symbolicX).impl().recorder->gradients(y, xs);
}

}  // namespace dl4cpp::nd
