#pragma once

#include "backend/backend.h"

namespace dl4cpp::nd {

/// The part that is the same for all backends whose memory is the process's own and whose kernels finish before they
/// return.
class HostBackend : public Backend {
 public:
  Storage allocate(int64_t bytes, Owner owner) const final;
  void copy(const Tensor& source, const Tensor& target) const final;
  void synchronize() const final {}

 protected:
  using Backend::Backend;
  ~HostBackend() = default;
};

}  // namespace dl4cpp::nd
