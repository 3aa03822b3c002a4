#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace dl4cpp::nd {

/// Every buffer starts on a cache line.
inline constexpr int64_t kAlignment = 64;

constexpr int64_t aligned(int64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

/// Takes memory from the system, counted by `allocationCount`. Throws an InputError that gives the amount if there is
/// not that much.
std::shared_ptr<std::byte> allocateFromSystem(int64_t bytes);

/// Gives the system the freed buffers that were kept for reuse.
void releaseSpareMemory();

/// Takes memory from this thread's open workspace, or from the system if none is open.
std::shared_ptr<std::byte> allocateFromWorkspace(int64_t bytes);

}  // namespace dl4cpp::nd
