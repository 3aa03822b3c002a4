#include "keras/shapes.h"

#include <algorithm>

#include "dl4cpp/nn/layers/arrays.h"

namespace dl4cpp::interop::keras {
namespace {

/// Tells whether a constant is one number, or has one for each place along this axis of x.
bool liesAlong(const nd::Tensor& constant, const Value& x, int64_t axis) {
  const int64_t own = axis - (x.rank() - constant.rank());
  return constant.size() == 1 || (own >= 0 && constant.dim(own) == constant.size() && constant.size() == x.shape[axis]);
}

}  // namespace

Value reshaped(LayerCall& call, const Value& x, nd::Shape sizes) {
  if (std::ranges::count(sizes, nn::kUnknown) > 1) {
    throw UnsupportedError(str("it would reshape ", x.shape, " with more than one size unknown."));
  }
  // While the channels stay as they are, the other axes can be regrouped without moving them.
  if (x.isChannelsLast() && !sizes.empty() && sizes.back() == x.shape.back() && sizes.back() != nn::kUnknown) {
    std::ranges::rotate(sizes, sizes.end() - 1);
    return call.add("reshaped", nn::Reshape(sizes), {x}, kLast);
  }
  return call.add("reshaped", nn::Reshape(sizes), {call.arranged(x, 1)}, 1);
}

Value expanded(LayerCall& call, const Value& x, int64_t axis) {
  const Value result{.shape = nd::Shape(x.rank() + 1)};
  axis = result.checkedAxis(axis);
  nd::Shape sizes(x.shape.begin() + 1, x.shape.end());
  if (axis == x.rank()) {
    sizes.insert(sizes.begin(), 1);
    return call.add("expanded", nn::Reshape(sizes), {call.arranged(x, 1)}, kLast);
  }
  sizes.insert(sizes.begin() + (axis - 1), 1);
  return reshaped(call, x, sizes);
}

Value permuted(LayerCall& call, const Value& x, const nd::Axes& order) {
  nd::Axes axes = x.vertexAxes(order);
  if (!axes.empty()) std::ranges::rotate(axes, axes.end() - 1);
  return call.add("permuted", nn::Permute(axes), {x}, kLast);
}

Value rescaled(LayerCall& call, const Value& x, double scale, double offset) {
  return call.add("rescaled", nn::Rescale({scale}, {offset}), {x});
}

Value affine(LayerCall& call, const Value& x, const nd::Tensor& scale, const nd::Tensor& offset) {
  if (std::max(scale.rank(), offset.rank()) > x.rank()) {
    throw UnsupportedError(str("its constant has more axes than its input, ", x.shape, '.'));
  }
  const nn::Rescale layer(scale.toVector(), offset.toVector());
  if (scale.size() == 1 && offset.size() == 1) return call.add("rescaled", layer, {x});
  for (int64_t axis = 1; axis < x.rank(); ++axis) {
    if (liesAlong(scale, x, axis) && liesAlong(offset, x, axis))
      return call.add("rescaled", layer, {call.arranged(x, axis)});
  }
  const auto apply = [&](nn::ElementWise::Op op, const Value& y, const nd::Tensor& constant, double neutral) {
    const bool idle = constant.size() == 1 && constant.item() == neutral;
    return idle ? y : combined(call, op, {y, call.constant(constant, x.rank())});
  };
  return apply(nn::ElementWise::Op::Add, apply(nn::ElementWise::Op::Product, x, scale, 1), offset, 0);
}

Values aligned(LayerCall& call, Values values) {
  const Value largest = *std::ranges::max_element(values, {}, &Value::rank);
  for (Value& value : values) {
    while (value.rank() < largest.rank()) value = expanded(call, value, 1);
    value = call.arranged(value, largest.channelAxis);
  }
  return values;
}

Value combined(LayerCall& call, nn::ElementWise::Op op, const Values& values) {
  if (values.size() == 1) return values[0];
  return call.add(toNode(op).asString(), nn::ElementWise(op), aligned(call, values));
}

Value concatenated(LayerCall& call, const Values& values, int64_t axis) {
  const Values parts = aligned(call, values);
  return call.add("joined", nn::Merge().axis(parts[0].vertexAxis(axis)), parts);
}

Value chosen(LayerCall& call, const Value& condition, const Value& ifTrue, const Value& ifFalse) {
  const Values parts = aligned(call, {ifTrue, ifFalse, condition});
  return call.add("chosen", nn::Where(), {parts[2], parts[0], parts[1]});
}

Value overFeatures(LayerCall& call, const Value& mask) { return expanded(call, mask, kLast); }

}  // namespace dl4cpp::interop::keras
