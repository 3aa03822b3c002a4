#pragma once

#include "dl4cpp/nn/layers/vertices.h"
#include "keras/layer_call.h"

// Several mappers share these operations on values. All sizes and axes are Keras's.
namespace dl4cpp::interop::keras {

/// `sizes` is the shape of an example, with at most one -1.
Value reshaped(LayerCall& call, const Value& x, nd::Shape sizes);
/// Inserts an axis of size 1 at this place in the result.
Value expanded(LayerCall& call, const Value& x, int64_t axis);
/// Axis i + 1 of the result is axis `order[i]` of x.
Value permuted(LayerCall& call, const Value& x, const nd::Axes& order);
Value rescaled(LayerCall& call, const Value& x, double scale, double offset);
/// Returns x scale + offset, where the two constants broadcast by NumPy's rules.
Value affine(LayerCall& call, const Value& x, const nd::Tensor& scale, const nd::Tensor& offset);

/// Gives each value the rank and the channel axis of the largest. Smaller ones gain axes after the batch's.
Values aligned(LayerCall& call, Values values);
Value combined(LayerCall& call, nn::ElementWise::Op op, const Values& values);
Value concatenated(LayerCall& call, const Values& values, int64_t axis);
Value chosen(LayerCall& call, const Value& condition, const Value& ifTrue, const Value& ifFalse);

/// Returns a mask as a value that broadcasts over the features of the tensor that it belongs to.
Value overFeatures(LayerCall& call, const Value& mask);

}  // namespace dl4cpp::interop::keras
