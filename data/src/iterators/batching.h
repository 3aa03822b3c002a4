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

}  // namespace dl4cpp::data
