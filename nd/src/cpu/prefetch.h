#pragma once

#include <cstdint>

namespace dl4cpp::nd::cpu {

inline constexpr int64_t kLineFloats = 16;

/// Starts `count` floats on their way to the second-level cache.
inline void prefetch(const float* from, int64_t count) {
  for (int64_t at = 0; at < count; at += kLineFloats) __builtin_prefetch(from + at, 0, 2);
}

}  // namespace dl4cpp::nd::cpu
