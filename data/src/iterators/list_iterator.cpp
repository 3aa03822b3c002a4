#include "dl4cpp/data/iterator.h"
#include "iterators/batching.h"
#include "sets/random.h"

namespace dl4cpp::data {

template <class Batch>
ListIterator<Batch>::ListIterator(Batch set, const Batching& batching)
    : set_(std::move(set)), batching_(batching), examples_(set_.numExamples()) {
  batchCount(batching_, examples_);  // Refuses a bad batch size now.
}

template <class Batch>
bool ListIterator<Batch>::hasNext() {
  return batch_ < batchCount(batching_, examples_);
}

template <class Batch>
Batch ListIterator<Batch>::next() {
  const BatchRange range = batchRange(batching_, examples_, batch_);
  if (order_.empty()) order_ = epochOrder(batching_, indexRange(0, examples_), epoch_);
  ++batch_;
  return set_.get(std::span(order_).subspan(range.start, range.size));
}

template <class Batch>
void ListIterator<Batch>::reset() {
  if (batch_ > 0) seek(epoch_ + 1, 0);
}

template <class Batch>
void ListIterator<Batch>::seek(int64_t epoch, int64_t batch) {
  if (epoch != epoch_) order_.clear();
  epoch_ = epoch;
  batch_ = batch;
}

template <class Batch>
std::optional<int64_t> ListIterator<Batch>::numBatches() const {
  return batchCount(batching_, examples_);
}

template class ListIterator<DataSet>;
template class ListIterator<MultiDataSet>;

}  // namespace dl4cpp::data
