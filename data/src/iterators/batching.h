#pragma once

#include <algorithm>

#include "dl4cpp/core/text.h"
#include "dl4cpp/data/iterator.h"
#include "sets/random.h"

namespace dl4cpp::data {

inline int64_t batchCount(const Batching& batching, int64_t examples) {
  if (batching.batchSize < 1) throw InputError(str("the batch size must be at least 1, not ", batching.batchSize, "."));
  const int64_t full = examples / batching.batchSize;
  const int64_t rest = examples % batching.batchSize;
  return full + (rest == 0 || (rest == 1 && full > 0 && batching.mergeLoneExample) ? 0 : 1);
}

/// Positions in an epoch's order.
struct BatchRange {
  int64_t start;
  int64_t size;
};

inline BatchRange batchRange(const Batching& batching, int64_t examples, int64_t batch) {
  const int64_t count = batchCount(batching, examples);
  if (batch < 0 || batch >= count) throw InputError("the iterator has no more batches. Call reset() to start again.");
  const int64_t start = batch * batching.batchSize;
  return {start, batch + 1 == count ? examples - start : batching.batchSize};
}

/// The examples in the order of an epoch.
inline std::vector<int64_t> epochOrder(const Batching& batching, std::vector<int64_t> examples, int64_t epoch) {
  if (batching.shuffle) Generator(batching.seed, Generator::Use::Shuffle, epoch).shuffle(examples);
  return examples;
}

}  // namespace dl4cpp::data
