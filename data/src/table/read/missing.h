#pragma once

#include <functional>

#include "pipeline/context.h"

namespace dl4cpp::data {

/// Applies the policy for missing values to the rows of one source, and reports what it did.
class MissingPolicy {
 public:
  /// The context must outlive this.
  explicit MissingPolicy(const ReadContext& context);

  /// Returns whether a row stays although it lacks a feature or a label. Throws if the policy forbids that.
  bool keepsRowWithout(size_t slot, const std::function<DataPlace()>& place);

  /// Refuses a file of so many rows if one of its columns has no value at all, though the training file had them.
  void requireValues(int64_t rows) const;
  /// Warns of the rows that were left out and of the values that were filled in.
  void report() const;

 private:
  struct Cells {
    int64_t count = 0;
    DataPlace first;
  };

  const ReadContext& context_;
  Missing policy_;
  Cells dropped_;
  std::vector<Cells> filled_;  ///< Once any value is filled in, this has an entry for each feature.
};

}  // namespace dl4cpp::data
