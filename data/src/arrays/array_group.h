#pragma once

#include "arrays/locate.h"
#include "pipeline/examples.h"

namespace dl4cpp::data {

/// The arrays of a source, read together and put in the layout of batches.
class ArrayGroup {
 public:
  ArrayGroup(const ArraySource& source, Opening& opening);

  int64_t size() const { return parts_.features[0].shape[0]; }
  double bytes() const { return bytes_; }
  const StoredParts& parts() const { return parts_; }

  /// A function that gives the next `count` examples at each call. The group must outlive it.
  Stream::Pass start(int64_t count) const;

 private:
  MultiDataSet arrange(MultiDataSet set, int64_t first) const;

  StoredParts parts_;
  bool channelsLast_;
  bool greyImages_ = false;
  std::vector<bool> labelsEachStep_;
  double bytes_ = 0;
};

}  // namespace dl4cpp::data
