#pragma once

#include "dl4cpp/nd/tensor.h"

// With these, a step reads and writes only the rows of a table that its batch looks up.
namespace dl4cpp::nd {

struct UniqueRows {
  /// These come in order of first appearance. A trace needs a fixed shape, so the first is repeated until there are as
  /// many as there could be.
  Tensor rows;
  Tensor inverse;  ///< Each index has its position in `rows` here.
};

/// `indices` are int64, and below `size`.
[[nodiscard]] UniqueRows uniqueRows(const Tensor& indices, int64_t size);

/// Returns table [V, n] with values [U, n] in the `rows` that `uniqueRows` gave, apart from their repeats. In a
/// compiled function, a state that is updated so is changed in place. No gradient flows through it.
[[nodiscard]] Tensor putRows(const Tensor& table, const Tensor& rows, const Tensor& values);

}  // namespace dl4cpp::nd
