#pragma once

#include "engine/scan.h"

namespace dl4cpp::nd::cpu {

/// The body of a scan in which no example affects another, so that each thread can take its own through all steps.
/// The examples are the rows of the carry: the indices along axis 0.
class RowwiseBody {
 public:
  /// Returns nothing unless each op of `body` is known to keep the rows apart.
  static std::optional<RowwiseBody> of(const ScanBody& body);

  /// Whether an input has a row for each example. Every output has.
  bool hasRows(size_t input) const { return hasRows_[body_->inputs[input]]; }

  /// Returns the body for a batch of `rows` examples.
  ScanBody withRows(int64_t rows) const;

 private:
  explicit RowwiseBody(const ScanBody& body);
  bool isBatch(int value) const;
  bool keepsRowsApart(const Trace::Node& node) const;

  const ScanBody* body_;
  int64_t rows_;
  std::vector<bool> hasRows_;  ///< There is one for each value.
};

}  // namespace dl4cpp::nd::cpu
