#pragma once

#include "dl4cpp/data/iterator.h"

namespace dl4cpp::data {

/// Those of which this rank has a share. Throws if the batching makes no sense.
int64_t batchCount(const Batching& batching, int64_t examples);

/// Positions in an epoch's order.
struct BatchRange {
  int64_t start;
  int64_t size;
};

/// This rank's share of a batch.
BatchRange batchRange(const Batching& batching, int64_t examples, int64_t batch);

/// The examples in the order of an epoch.
std::vector<int64_t> epochOrder(const Batching& batching, std::vector<int64_t> examples, int64_t epoch);

/// Rearranges a shuffled order so that the examples of a batch are about equally long, which saves padding. The batches
/// still come in a random order. If all lengths are 0, nothing changes.
void bucketByLength(std::vector<int64_t>& order, const Batching& batching, int64_t epoch,
                    const std::function<int64_t(int64_t example)>& lengthOf);

}  // namespace dl4cpp::data
