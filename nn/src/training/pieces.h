#pragma once

#include "network/network.h"

// Cutting a `Feed` into views: along time for truncated BPTT, and by examples for accumulation.
namespace dl4cpp::nn {

/// The stretches of a batch that are a step each. Without truncated BPTT there is one, the whole batch.
class Stretches {
 public:
  Stretches(const ComputationGraph::Impl& net, nd::Tensors feed);

  int64_t count() const { return count_; }
  /// Puts a stretch's features, labels and masks into `piece`, a copy of the feed whose state is left alone.
  void put(int64_t index, nd::Tensors& piece) const;

 private:
  nd::Tensors whole_;
  std::vector<int64_t> axes_;  ///< For each array, its time axis or 0.
  int64_t steps_ = 0;
  int64_t count_ = 1;
};

int64_t examplesIn(const nd::Tensors& feed);

/// At most `count` feeds of nearly one size, the larger first and none empty.
std::vector<nd::Tensors> splitExamples(const nd::Tensors& feed, int64_t count);

}  // namespace dl4cpp::nn
