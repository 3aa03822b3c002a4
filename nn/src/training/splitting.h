#pragma once

#include "network/network.h"

// These cut the arguments of an `ArgumentLayout` into views.
namespace dl4cpp::nn {

/// The segments in time of a batch, each of which is one step of truncated BPTT. Without that, there is one segment.
class Segments {
 public:
  Segments(const Network& net, nd::Tensors arguments);

  int64_t count() const { return count_; }
  /// Puts a segment's features, labels and masks into `segment`, a copy of the arguments whose state is left alone.
  void put(int64_t index, nd::Tensors& segment) const;

 private:
  nd::Tensors whole_;
  std::vector<int64_t> axes_;  ///< Each array has its time axis here, or 0 if it has none.
  int64_t steps_ = 0;
  int64_t count_ = 1;
};

/// Gives at most `count` micro-batches of nearly one size. The larger come first, and none is empty.
std::vector<nd::Tensors> splitIntoMicroBatches(const nd::Tensors& arguments, int64_t count);

}  // namespace dl4cpp::nn
