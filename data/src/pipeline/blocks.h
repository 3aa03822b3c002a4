#pragma once

#include "pipeline/loaded_source.h"

namespace dl4cpp::data {

/// A stream cut into short runs of examples that can be read in any order, and by several threads.
struct Blocks {
  int64_t size() const { return std::ssize(starts) - 1; }

  std::vector<int64_t> starts;  ///< Each block starts at this example, and the last entry is the stream's size.
  std::function<MultiDataSet(int64_t block)> read;
};

/// Returns how many examples like those of `batch` the stream's shuffle buffer holds.
int64_t bufferSize(const Stream& stream, const MultiDataSet& batch);

/// Returns blocks so short that a shuffle buffer holds hundreds. A stream that can only be read from its start is
/// copied to a temporary file for that.
std::shared_ptr<const Blocks> blocksOf(std::shared_ptr<const Stream> stream);

}  // namespace dl4cpp::data
