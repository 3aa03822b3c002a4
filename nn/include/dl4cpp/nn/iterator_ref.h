#pragma once

#include <memory>

#include "dl4cpp/data/iterator.h"

namespace dl4cpp::nn {

/// A function parameter that accepts a `DataSetIterator` or a `MultiDataSetIterator`, and presents it as the latter.
/// It must not outlive the iterator. It also accepts one batch, a vector of them, or the function of a
/// `data::FunctionIterator`.
class IteratorRef {
 public:
  IteratorRef(data::MultiDataSetIterator& batches) : batches_(&batches) {}
  IteratorRef(data::DataSetIterator& batches)
      : adapter_(std::make_shared<data::MultiDataSetIteratorAdapter>(batches)), batches_(adapter_.get()) {}
  IteratorRef(data::MultiDataSetIterator&& batches) : IteratorRef(batches) {}
  IteratorRef(data::DataSetIterator&& batches) : IteratorRef(batches) {}

  template <std::invocable<int64_t> Make>
  IteratorRef(Make make)
      : adapter_(std::make_shared<data::FunctionIterator<data::MultiDataSet>>(
            [make](int64_t number) mutable { return multiple(make(number)); })),
        batches_(adapter_.get()) {}
  template <class Batch>
  IteratorRef(std::vector<Batch> batches)
      : IteratorRef([all = std::move(batches)](int64_t number) {
          return number < std::ssize(all) ? std::optional(all[number]) : std::nullopt;
        }) {}
  IteratorRef(const data::DataSet& batch) : IteratorRef(std::vector{batch}) {}
  IteratorRef(const data::MultiDataSet& batch) : IteratorRef(std::vector{batch}) {}

  data::MultiDataSetIterator& operator*() const { return *batches_; }
  data::MultiDataSetIterator* operator->() const { return batches_; }

 private:
  template <class Batch>
  static std::optional<data::MultiDataSet> multiple(const std::optional<Batch>& batch) {
    if constexpr (std::is_same_v<Batch, data::DataSet>) {
      return batch ? std::optional(data::toMultiDataSet(*batch)) : std::nullopt;
    } else {
      return batch;
    }
  }

  std::shared_ptr<data::MultiDataSetIterator> adapter_;
  data::MultiDataSetIterator* batches_;
};

}  // namespace dl4cpp::nn
