#pragma once

#include <memory>

#include "dl4cpp/data/iterator.h"

namespace dl4cpp::nn {

/// A function parameter that accepts a `DataSetIterator` or a `MultiDataSetIterator`, and presents it as the latter.
/// It must not outlive the iterator.
class IteratorRef {
 public:
  IteratorRef(data::MultiDataSetIterator& batches) : batches_(&batches) {}
  IteratorRef(data::DataSetIterator& batches)
      : adapter_(std::make_shared<data::MultiDataSetIteratorAdapter>(batches)), batches_(adapter_.get()) {}

  data::MultiDataSetIterator& operator*() const { return *batches_; }
  data::MultiDataSetIterator* operator->() const { return batches_; }

 private:
  std::shared_ptr<data::MultiDataSetIterator> adapter_;
  data::MultiDataSetIterator* batches_;
};

}  // namespace dl4cpp::nn
