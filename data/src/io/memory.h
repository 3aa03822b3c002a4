#pragma once

#include <string_view>

namespace dl4cpp::data {

/// No deflate stream unpacks to more than this many times its size.
inline constexpr double kMostDeflateRatio = 1032;

/// The bytes that the process may use: the least of the machine's memory, its container's and its resource limits.
double usableMemory();

/// Whether so many bytes are better not held: over a quarter of the usable memory.
inline bool exceedsMemory(double bytes) { return bytes > usableMemory() / 4; }

/// Throws if `bytes` are over half of the usable memory.
void requireMemory(double bytes, std::string_view source, std::string_view advice);

}  // namespace dl4cpp::data
