#pragma once

#include <Eigen/Core>

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/tensor.h"

// Views between tensors and Eigen, without copies. No other header includes this one: a program that does must find
// Eigen itself. A view does not keep the other side's memory alive.
namespace dl4cpp::nd {

template <class T>
using EigenMap = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>, Eigen::Unaligned,
                            Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// A matrix with any strides, or a vector as one column. `T` must match the dtype.
template <class T>
[[nodiscard]] EigenMap<T> asEigen(const Tensor& tensor) {
  const Tensor matrix = tensor.rank() == 1 ? tensor.expandDims(1) : tensor;
  if (matrix.rank() != 2) throw InputError(str("asEigen: needs a vector or a matrix, not shape ", tensor.shape()));
  return {matrix.data<T>(), matrix.dim(0), matrix.dim(1), {matrix.strides()[1], matrix.strides()[0]}};
}

/// A matrix, array, map or block of Eigen's as a tensor of rank 2.
template <class Dense>
[[nodiscard]] Tensor fromEigen(Dense& matrix) {
  return Tensor::wrap(matrix.data(), dataTypeOf<typename Dense::Scalar>(), {matrix.rows(), matrix.cols()},
                      {matrix.rowStride(), matrix.colStride()});
}

}  // namespace dl4cpp::nd
