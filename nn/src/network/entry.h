#pragma once

#include "dl4cpp/nn/layer.h"

// From a caller's arrays to the shapes that layers see.
namespace dl4cpp::nn {

/// [B, size, extent...] in its own dtype, with zeros where the mask hides. The mask becomes `maskType`.
Signal enter(const std::string& name, const InputType& type, const Signal& given, nd::DataType maskType);

}  // namespace dl4cpp::nn
