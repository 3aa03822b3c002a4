#pragma once

#include "dl4cpp/nn/layer.h"

// From a caller's arrays to the shapes that layers see.
namespace dl4cpp::nn {

/// [B, size, extent...] in its own dtype, with zeros where the mask hides. The mask becomes `maskType`.
Signal enter(const std::string& name, const InputType& type, const Signal& given, nd::DataType maskType);

/// `mask` if it is one of the steps of `x`, a sequence, or of the examples of anything else. Otherwise absent.
nd::Tensor maskIfFitting(const nd::Tensor& mask, const nd::Tensor& x);

}  // namespace dl4cpp::nn
