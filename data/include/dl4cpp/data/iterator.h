#pragma once

#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dl4cpp/data/dataset.h"

namespace dl4cpp::data {

/// A source of minibatches. To write your own, implement `hasNext`, `next` and `reset`.
template <class Batch>
class Iterator {
 public:
  virtual ~Iterator() = default;

  virtual bool hasNext() = 0;
  /// The caller may keep the batch, but must not write to its tensors, which may be views of the source's.
  virtual Batch next() = 0;
  /// Goes back to the first batch. Once a batch has been taken, this starts the next epoch, with a new shuffle.
  virtual void reset() = 0;

  /// Makes the next batch number `batch` of `epoch`, both from 0. What the library's iterators then give depends only
  /// on their seed and this position, which is what lets training resume exactly. Override it if your epochs differ.
  virtual void seek(int64_t /*epoch*/, int64_t batch) {
    reset();
    for (; batch > 0 && hasNext(); --batch) next();
  }

  /// Returns the number of batches in an epoch, if it is known.
  virtual std::optional<int64_t> numBatches() const { return std::nullopt; }
  /// Returns the names of an output's classes or columns, if they are known.
  virtual std::vector<std::string> labelNames(size_t /*output*/) const { return {}; }

  /// The place of a range-based `for`.
  class Position {
   public:
    explicit Position(Iterator& batches) : batches_(&batches) { ++*this; }
    const Batch& operator*() const { return *batch_; }
    Position& operator++() {
      batch_ = batches_->hasNext() ? std::optional(batches_->next()) : std::nullopt;
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    Iterator* batches_;
    std::optional<Batch> batch_;
  };

  /// A range-based `for` calls `reset`, and so goes through one epoch.
  Position begin() {
    reset();
    return Position(*this);
  }
  std::default_sentinel_t end() const { return {}; }
};

using DataSetIterator = Iterator<DataSet>;
using MultiDataSetIterator = Iterator<MultiDataSet>;

/// How examples are cut into batches. A short last batch is kept.
struct Batching {
  int64_t batchSize = 32;
  bool shuffle = false;  ///< Each epoch is shuffled anew.
  uint64_t seed = 0;
  /// A last batch of one example joins the batch before it, since batch normalisation cannot learn from one.
  bool mergeLoneExample = false;
  /// In training on several ranks, each batch is cut into `ranks` runs of nearly one size, and only run `rank` is
  /// read. A share without examples is left out, so an iterator may end before those of lower ranks.
  int64_t rank = 0;
  int64_t ranks = 1;
};

/// Batches of a set in memory.
template <class Batch>
class ListIterator final : public Iterator<Batch> {
 public:
  ListIterator(Batch set, const Batching& batching);
  ListIterator(Batch set, int64_t batchSize) : ListIterator(std::move(set), Batching{.batchSize = batchSize}) {}

  bool hasNext() override;
  Batch next() override;
  void reset() override;
  void seek(int64_t epoch, int64_t batch) override;
  std::optional<int64_t> numBatches() const override;

 private:
  Batch set_;
  Batching batching_;
  int64_t examples_;
  int64_t epoch_ = 0;
  int64_t batch_ = 0;
  std::vector<int64_t> order_;
};

using ListDataSetIterator = ListIterator<DataSet>;
using ListMultiDataSetIterator = ListIterator<MultiDataSet>;

/// The batches that a function makes. It is given each batch's number within the epoch, and ends the epoch by giving
/// nothing.
template <class Batch>
class FunctionIterator final : public Iterator<Batch> {
 public:
  explicit FunctionIterator(std::function<std::optional<Batch>(int64_t number)> make) : make_(std::move(make)) {}

  bool hasNext() override {
    if (!std::exchange(isAsked_, true)) ready_ = make_(number_);
    return ready_.has_value();
  }
  Batch next() override {
    if (!hasNext()) throw InputError("the epoch has no more batches.");
    seek(0, number_ + 1);
    return *std::exchange(ready_, std::nullopt);
  }
  void reset() override { seek(0, 0); }
  void seek(int64_t /*epoch*/, int64_t batch) override {
    number_ = batch;
    isAsked_ = false;
  }

 private:
  std::function<std::optional<Batch>(int64_t)> make_;
  std::optional<Batch> ready_;
  int64_t number_ = 0;
  bool isAsked_ = false;
};

/// The batches of `source`, each passed through a function. Like every adapter, it must not outlive its source.
template <class From, class To = From>
class MappedIterator : public Iterator<To> {
 public:
  MappedIterator(Iterator<From>& source, std::function<To(From)> map) : source_(source), map_(std::move(map)) {}

  bool hasNext() override { return source_.hasNext(); }
  To next() override { return map_(source_.next()); }
  void reset() override { source_.reset(); }
  void seek(int64_t epoch, int64_t batch) override { source_.seek(epoch, batch); }
  std::optional<int64_t> numBatches() const override { return source_.numBatches(); }
  std::vector<std::string> labelNames(size_t output) const override { return source_.labelNames(output); }

 private:
  Iterator<From>& source_;
  std::function<To(From)> map_;
};

/// A DataSetIterator in the Multi form, with its masks, metadata and label names.
class MultiDataSetIteratorAdapter final : public MappedIterator<DataSet, MultiDataSet> {
 public:
  explicit MultiDataSetIteratorAdapter(DataSetIterator& source) : MappedIterator(source, toMultiDataSet) {}
};

/// Returns the batches of `source` in another dtype.
template <class Batch>
MappedIterator<Batch> castTo(Iterator<Batch>& source, nd::DataType dtype) {
  return {source, [dtype](const Batch& batch) { return batch.castTo(dtype); }};
}

/// Reads up to `queueSize` batches of `source` ahead on a thread of its own. An error of the source is thrown from
/// `hasNext` or `next` once the batches before it have been taken.
template <class Batch>
class AsyncIterator final : public Iterator<Batch> {
 public:
  explicit AsyncIterator(Iterator<Batch>& source, int64_t queueSize = 4);
  ~AsyncIterator() override;
  AsyncIterator(const AsyncIterator&) = delete;
  AsyncIterator& operator=(const AsyncIterator&) = delete;

  bool hasNext() override;
  Batch next() override;
  void reset() override;
  void seek(int64_t epoch, int64_t batch) override;
  std::optional<int64_t> numBatches() const override;
  std::vector<std::string> labelNames(size_t output) const override;

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

using AsyncDataSetIterator = AsyncIterator<DataSet>;
using AsyncMultiDataSetIterator = AsyncIterator<MultiDataSet>;

extern template class ListIterator<DataSet>;
extern template class ListIterator<MultiDataSet>;
extern template class AsyncIterator<DataSet>;
extern template class AsyncIterator<MultiDataSet>;

}  // namespace dl4cpp::data
