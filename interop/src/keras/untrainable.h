#pragma once

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::interop::keras {

/// Returns a wrapper that runs `layer` in inference, and in training throws an UnsupportedError that names what is
/// `missing`. Freezing it lets the rest of the network train.
nn::AnyLayer untrainable(nn::AnyLayer layer, std::string missing);

}  // namespace dl4cpp::interop::keras
