#include "iterators/batching.h"

#include <algorithm>

#include "dl4cpp/core/text.h"
#include "sets/random.h"

namespace dl4cpp::data {
namespace {

int64_t wholeBatchCount(const Batching& batching, int64_t examples) {
  const int64_t full = examples / batching.batchSize;
  const int64_t rest = examples % batching.batchSize;
  return full + (rest == 0 || (rest == 1 && full > 0 && batching.mergeLoneExample) ? 0 : 1);
}

BatchRange shareOf(const Batching& batching, int64_t examples, int64_t batch) {
  const int64_t start = batch * batching.batchSize;
  const int64_t size = batch + 1 == wholeBatchCount(batching, examples) ? examples - start : batching.batchSize;
  const int64_t runs = std::min(batching.ranks, batching.batchSize);
  const int64_t rank = batching.rank;
  return {start + rank * (size / runs) + std::min(rank, size % runs), size / runs + (rank < size % runs ? 1 : 0)};
}

}  // namespace

int64_t batchCount(const Batching& batching, int64_t examples) {
  if (batching.batchSize < 1) throw InputError(str("the batch size must be at least 1, not ", batching.batchSize, "."));
  if (batching.rank < 0 || batching.rank >= batching.ranks) {
    throw InputError(str("there is no rank ", batching.rank, " among ", batching.ranks, ". Ranks count from 0."));
  }
  const int64_t count = wholeBatchCount(batching, examples);
  if (count == 0 || batching.rank >= batching.batchSize) return 0;
  return shareOf(batching, examples, count - 1).size > 0 ? count : count - 1;
}

BatchRange batchRange(const Batching& batching, int64_t examples, int64_t batch) {
  if (batch < 0 || batch >= batchCount(batching, examples)) {
    throw InputError("the iterator has no more batches. Call reset() to start again.");
  }
  return shareOf(batching, examples, batch);
}

std::vector<int64_t> epochOrder(const Batching& batching, std::vector<int64_t> examples, int64_t epoch) {
  if (batching.shuffle) Generator(batching.seed, Generator::Use::Shuffle, epoch).shuffle(examples);
  return examples;
}

void bucketByLength(std::vector<int64_t>& order, const Batching& batching, int64_t epoch,
                    const std::function<int64_t(int64_t)>& lengthOf) {
  // Only so many batches are sorted together, so that an example meets others in each epoch.
  constexpr int64_t kBatchesSorted = 100;
  if (std::ranges::none_of(order, lengthOf)) return;
  const int64_t size = batching.batchSize;
  std::vector<int64_t> batches = indexRange(0, std::ssize(order) / size);
  std::vector<std::pair<int64_t, int64_t>> examples;
  for (int64_t i = 0; i < std::ssize(batches) * size; ++i) examples.emplace_back(lengthOf(order[i]), order[i]);
  for (auto first = examples.begin(), end = first; first != examples.end(); first = end) {
    end += std::min(kBatchesSorted * size, examples.end() - first);
    std::ranges::stable_sort(first, end, {}, &std::pair<int64_t, int64_t>::first);
  }
  Generator(batching.seed, Generator::Use::Bucket, epoch).shuffle(batches);
  for (int64_t i = 0; i < std::ssize(examples); ++i) order[i] = examples[batches[i / size] * size + i % size].second;
}

}  // namespace dl4cpp::data
