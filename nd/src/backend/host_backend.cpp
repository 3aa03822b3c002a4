#include "backend/host_backend.h"

#include <array>

#include "tensor/memory.h"

namespace dl4cpp::nd {

Storage HostBackend::allocate(int64_t bytes, Owner owner) const {
  std::shared_ptr<std::byte> memory = owner == Owner::Tensor ? allocateFromWorkspace(bytes) : allocateFromSystem(bytes);
  std::byte* data = memory.get();
  return {Device::Cpu, data, std::move(memory)};
}

void HostBackend::copy(const Tensor& source, const Tensor& target) const {
  const std::array addresses{static_cast<std::byte*>(source.rawData()), static_cast<std::byte*>(target.rawData())};
  const Call call{.op = &castOp(), .inputs = {argumentOf(source)}, .outputs = {argumentOf(target)}};
  prepare(call).run({addresses.data(), addresses.data() + 1});
}

}  // namespace dl4cpp::nd
