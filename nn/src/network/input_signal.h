#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {

/// Gives a caller's array as layers see it: [B, size, extent...] in its own dtype, with zeros where the mask hides it.
/// The mask becomes `maskType`.
Signal inputSignal(const std::string& name, const InputType& type, const Signal& given, nd::DataType maskType);

}  // namespace dl4cpp::nn
