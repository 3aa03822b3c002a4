#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace dl4cpp::nn {

/// What dl4cpp needs of MPI. It is a library of its own, so that a run without `mpirun` does not load MPI. Every call
/// is collective, and a fault of the network ends the job.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Gives false once a program that started MPI itself has ended it.
  virtual bool isOpen() const = 0;

  /// Fills `all` with `bytes` from each rank.
  virtual void gather(const void* own, int bytes, void* all) = 0;
  /// Fills `all` with `bytes[r]` from rank r.
  virtual void gather(const void* own, std::span<const int> bytes, void* all) = 0;
  virtual void broadcast(void* data, int64_t bytes) = 0;

  /// Begins to add up `count` floats or doubles over all ranks, and returns at once.
  virtual void startSum(const void* own, void* total, int64_t count, bool doubles) = 0;
  /// Waits for all sums that were started.
  virtual void finishSums() = 0;
};

/// Gives null unless a launcher started this process as one of several.
std::unique_ptr<Transport> openTransport();

/// The plug-in that links MPI exports this as `dl4cppPlugin`. The caller owns the result.
using StartMpi = Transport*();

}  // namespace dl4cpp::nn
