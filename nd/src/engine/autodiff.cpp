#include <algorithm>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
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

/// Carries gradients from the outputs of nodes to their inputs, and adds up those that arrive at each value.
class Backpropagation {
 public:
  Backpropagation(Trace& trace, const std::vector<int>& sources) : trace_(trace), depends_(trace.values().size()) {
    for (const int source : sources) depends_[source] = true;
    markDependents(0);
  }

  const Tensor& total(int value) const { return totals_[value]; }

  void add(int value, const Tensor& part) {
    Tensor& total = totals_[value];
    total = total.defined() ? total + part : part;
  }

  /// Goes backward through the nodes from `first` up to `end`.
  void through(size_t first, size_t end) {
    for (size_t index = end; index-- > first;) through(trace_.nodes()[index]);
  }

 private:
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
    for (const int output : node.outputs) arriving.push_back(output == Trace::kAbsent ? Tensor() : totals_[output]);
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
};

}  // namespace

Tensors Trace::gradients(const Tensor& y, const Tensors& xs) {
  require(y.size() == 1 && isFloating(y.dtype()), "gradients: needs a floating scalar, but got ", specOf(y));
  std::vector<int> sources;
  for (const Tensor& x : xs) {
    require(x.isSymbolic(), "gradients: an array is a constant; pass it as an input or as state");
    require(isFloating(x.dtype()), "gradients: cannot differentiate with respect to ", specOf(x));
    sources.push_back(valueOf(x));
  }
  const int result = valueOf(y);
  Backpropagation backward(*this, sources);
  // As an array, the seed would be broadcast into constants of the batch's size, which every plan would then hold.
  backward.add(result, lift(ones(y.shape(), y.dtype())));
  backward.through(0, nodes_.size());

  Tensors found;
  for (const int source : sources) {
    const Spec& spec = values_[source].spec;
    const Tensor& total = backward.total(source);
    found.push_back(lift(total.defined() ? total : zeros({}, spec.dtype).broadcastTo(spec.shape)));
  }
  return found;
}

Tensors gradients(const Variable& y, const Tensors& xs) {
  // A result that depends on nothing symbolic has been folded into an array.
  const auto symbolicX = std::ranges::find_if(xs, &Tensor::isSymbolic);
  require(y.isSymbolic() || symbolicX != xs.end(), "gradients: needs symbolic tensors, from a Graph or a Function");
  return (y.isSymbolic() ? y : *symbolicX).impl().recorder->gradients(y, xs);
}

}  // namespace dl4cpp::nd
