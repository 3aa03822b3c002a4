#pragma once

#include <string_view>

#include "dl4cpp/core/internal/memory.h"
#include "io/place.h"

namespace dl4cpp::data {

/// No deflate stream unpacks to more than this many times its size.
inline constexpr double kMaxDeflateRatio = 1032;

/// Returns whether so many bytes are better not held, since they are over a quarter of `memoryLimit`.
inline bool exceedsMemory(double bytes) { return bytes > static_cast<double>(memoryLimit()) / 4; }

/// Throws if `bytes` are over half of `memoryLimit`.
void requireMemory(double bytes, const DataPlace& source, std::string_view advice);

}  // namespace dl4cpp::data
