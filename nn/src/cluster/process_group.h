#pragma once

#include "cluster/transport.h"
#include "dl4cpp/nn/cluster.h"

namespace dl4cpp::nn {

/// What one rank brings to the next step, or what all of them bring together.
struct RankStatus {
  int64_t examples = 0;
  int64_t stepsLeft = 0;  ///< This counts the steps left in the batch, the next included. It is 0 without a batch.
  bool stop = false;
};

/// The ranks that train one network. By default there is only this process, and nothing is communicated. Otherwise
/// every rank must make the same calls in the same order, and each throws if another rank has failed.
class ProcessGroup {
 public:
  ProcessGroup() = default;
  explicit ProcessGroup(Cluster& cluster) : cluster_(&cluster) {}

  bool isDistributed() const { return cluster_ != nullptr; }
  /// Gives null for one process.
  Transport* transport() const;

  /// Runs `work`, and passes any exception on to the other ranks too.
  template <class Work>
  void guard(const Work& work) const {
    if (isDistributed()) {
      cluster_->guard(work);
    } else {
      work();
    }
  }

  /// Gives the sum of the examples, the maximum of the steps left, and whether any rank wants to stop.
  RankStatus combine(const RankStatus& own) const;
  /// Adds in the order of the ranks, so that each gets the very same number.
  double sum(double own) const;
  /// Gives the number of rank 0.
  double broadcast(double own) const;
  /// Adds what the other ranks have counted.
  void merge(eval::Evaluator& evaluation) const;

 private:
  Cluster* cluster_ = nullptr;
};

}  // namespace dl4cpp::nn
