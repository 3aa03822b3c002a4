#pragma once

#include "dl4cpp/eval/evaluator.h"

namespace dl4cpp::eval {

/// The arguments of `Evaluator::eval` in float64, with a row for each example or step. Throws if their shapes disagree.
class Batch {
 public:
  Batch(const nd::Tensor& labels, nd::Tensor predictions, const nd::Tensor& mask, const data::Metadata& metadata);

  int64_t columns() const { return columns_; }
  /// Whether one label stands for several columns.
  bool hasClassNumbers() const { return labelColumns_ < columns_; }

  /// Those that are not wholly masked. They point into this batch.
  std::vector<Row> rows() const;

 private:
  int64_t columns_ = 0;
  int64_t labelColumns_ = 0;
  int64_t steps_ = 1;
  bool sequence_ = false;
  nd::Tensor labels_;
  nd::Tensor predictions_;
  nd::Tensor mask_;  ///< Without a mask, all rows share one row of ones.
  const data::Metadata* metadata_;
};

}  // namespace dl4cpp::eval
