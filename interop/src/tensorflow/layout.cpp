#include "tensorflow/layout.h"

#include <algorithm>

#include "engine/trace.h"
#include "tensor/impl.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

struct Permutation {
  Tensor source;
  Axes axes;
  Axes inverse;
};

std::optional<Permutation> permutationBehind(const Tensor& x) {
  auto* trace = dynamic_cast<Trace*>(x.impl().recorder.get());
  const int producer = trace != nullptr ? trace->values()[x.impl().value].node : -1;
  if (producer < 0 || trace->nodes()[producer].op->name != "permute") return std::nullopt;
  const Trace::Node& node = trace->nodes()[producer];
  Permutation found{trace->tensorOf(node.inputs[0]), checkedAxes(node.attributes.integers("axes"), x.rank()),
                    Axes(x.rank())};
  for (int64_t axis = 0; axis < x.rank(); ++axis) found.inverse[found.axes[axis]] = axis;
  return found;
}

}  // namespace

Tensor permuteBack(const Tensor& x, const Axes& axes) {
  const auto earlier = permutationBehind(x);
  return earlier && earlier->inverse == axes ? earlier->source : x.permute(axes);
}

Tensor beforePermutation(Tensors operands, const std::function<Tensor(const Tensors&)>& function) {
  Shape shape;
  for (const Tensor& operand : operands) shape = broadcastShapes(shape, operand.shape());
  for (const Tensor& candidate : operands) {
    const auto permutation = candidate.shape() == shape ? permutationBehind(candidate) : std::nullopt;
    if (!permutation) continue;
    for (Tensor& operand : operands) {
      if (operand.rank() == 0) continue;
      const Shape added(shape.size() - operand.rank(), 1);
      operand =
          permuteBack(added.empty() ? operand : operand.reshape(joined(added, operand.shape())), permutation->inverse);
    }
    return function(operands).permute(permutation->axes);
  }
  return function(operands);
}

}  // namespace dl4cpp::interop::tensorflow
