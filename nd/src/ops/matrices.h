#pragma once

#include <Eigen/Core>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Returns matrix `index` of a contiguous batch.
inline Eigen::Map<RowMajorMatrix> matrixOf(const Tensor& batch, int64_t index) {
  return {batch.data<double>() + index * batch.dim(-2) * batch.dim(-1), batch.dim(-2), batch.dim(-1)};
}

}  // namespace dl4cpp::nd
