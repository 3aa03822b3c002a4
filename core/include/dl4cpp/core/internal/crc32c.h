#pragma once

#include <cstdint>
#include <string_view>

namespace dl4cpp {

/// Returns CRC-32C, rotated and shifted as TensorFlow's files store it.
uint32_t maskedCrc32c(std::string_view bytes);

}  // namespace dl4cpp
