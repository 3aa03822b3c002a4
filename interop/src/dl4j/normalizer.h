#pragma once

#include "dl4cpp/data/normalizer.h"
#include "dl4j/stream.h"

namespace dl4cpp::interop::dl4j {

/// Reads `normalizer.bin` for a network with that many inputs and outputs.
data::Normalizer readNormalizer(Stream stream, size_t inputs, size_t outputs);

}  // namespace dl4cpp::interop::dl4j
