#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace dl4cpp::nd {

/// Every buffer starts on a cache line.
inline constexpr int64_t kAlignment = 64;

constexpr int64_t aligned(int64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

/// Memory from the system, counted by `allocationCount`. Throws an InputError that gives the amount if there is not
/// that much.
std::shared_ptr<std::byte> allocateFromSystem(int64_t bytes);

/// Gives the system the freed buffers that were kept for reuse.
void releaseSpareMemory();

/// Memory for a new tensor's elements, from the open workspace if there is one.
std::shared_ptr<std::byte> allocate(int64_t bytes);

}  // namespace dl4cpp::nd
