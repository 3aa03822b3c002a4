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

/// For each value, whether it changes smoothly with any of `sources`.
std::vector<bool> dependents(const Trace& trace, const std::vector<int>& sources) {
  std::vector<bool> depends(trace.values().size());
  for (const int source : sources) depends[source] = true;
  const auto isDependent = [&](int value) { return value != Trace::kAbsent && depends[value]; };
  for (const Trace::Node& node : trace.nodes()) {
    if (node.op->gradient == zeroGradient || std::ranges::none_of(node.inputs, isDependent)) continue;
    for (const int output : node.outputs) {
      if (output != Trace::kAbsent && isFloating(trace.values()[output].spec.dtype)) depends[output] = true;
    }
  }
  return depends;
}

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
  const std::vector<bool> depends = dependents(*this, sources);
  Tensors totals(values_.size());
  // As an array, the seed would be spread into constants of the batch's size, which every plan would then hold.
  totals[result] = lift(ones(y.shape(), y.dtype()));

  for (size_t index = nodes_.size(); index-- > 0;) {
    const Node& node = nodes_[index];
    Tensors arriving;
    std::vector<bool> wanted;
    for (const int output : node.outputs) arriving.push_back(output == kAbsent ? Tensor() : totals[output]);
    for (const int input : node.inputs) wanted.push_back(input != kAbsent && depends[input]);
    if (std::ranges::none_of(arriving, &Tensor::defined) || std::ranges::count(wanted, true) == 0) continue;
    if (!node.op->gradient) throw UnsupportedError(str("gradients: no gradient passes through ", node.op->name));

    const Tensors leaving =
        node.op->gradient({tensorsOf(node.inputs), tensorsOf(node.outputs), arriving, node.attributes, wanted});
    for (size_t i = 0; i < leaving.size(); ++i) {
      if (!wanted[i] || !leaving[i].defined()) continue;
      Tensor& total = totals[node.inputs[i]];
      const Tensor part = fitted(leaving[i], values_[node.inputs[i]].spec);
      total = total.defined() ? total + part : part;
    }
  }

  Tensors found;
  for (const int source : sources) {
    const Spec& spec = values_[source].spec;
    found.push_back(lift(totals[source].defined() ? totals[source] : zeros({}, spec.dtype).broadcastTo(spec.shape)));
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
