#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dl4cpp/eval/evaluator.h"

namespace dl4cpp::nn {

/// The processes, or ranks, that `mpirun` started together. `ComputationGraph::distribute` trains on them.
///
/// Every rank must call `gather`, `broadcast` and `merge` in the same order, from one thread at a time. They throw
/// instead of waiting if another rank has failed, has ended, or has made another call.
class Cluster {
 public:
  /// The first call starts MPI, and lowers `nd::threadCount()` where ranks share cores. A process that no launcher
  /// started is a cluster of one, and MPI is not even loaded.
  static Cluster& world();

  int64_t rank() const;
  int64_t size() const;

  /// Gives the text of every rank, in their order.
  std::vector<std::string> gather(std::string_view text);
  /// Overwrites the tensor with that of rank 0, which has the same shape and dtype.
  void broadcast(const nd::Tensor& values);
  /// Adds what the other ranks have counted. The evaluation must be one of the library's kinds.
  void merge(eval::Evaluator& evaluation);

  /// Runs `work`. If that throws, the other ranks' next call throws an error of the same kind, place and message.
  void guard(const std::function<void()>& work);

  class Impl;
  /// This is for the library's own use.
  Impl& impl() { return *impl_; }

 private:
  Cluster();
  ~Cluster();

  std::unique_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nn
