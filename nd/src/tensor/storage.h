#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace dl4cpp::nd {

/// The processor whose memory holds an array. It decides which backend computes on that array.
enum class Device : uint8_t { Cpu };

/// A block of one device's memory, which copies of this value share.
struct Storage {
  Device device = Device::Cpu;
  std::byte* data = nullptr;
  std::shared_ptr<void> owner;  ///< This keeps the memory alive. It is null if the caller of `Tensor::wrap` does that.
};

}  // namespace dl4cpp::nd
