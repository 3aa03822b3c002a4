#pragma once

#include "dl4cpp/nd/tensor.h"

// These matrix ops work on the last two axes. Any axes before them are a batch.
namespace dl4cpp::nd {

/// Multiplies [..., m, k] by [..., k, n], with the batch axes broadcast. A vector is a row on the left, a column on the
/// right.
[[nodiscard]] Tensor matmul(const Tensor& a, const Tensor& b);

struct Lu {
  Tensor factors;      ///< U is on and above the diagonal. Below it is L, whose own diagonal is all ones.
  Tensor permutation;  ///< Row i of L U is row `permutation[i]` of the input.
};

[[nodiscard]] Lu lu(const Tensor& a, DataType indexType = DataType::Int64);
/// Returns the lower triangular L with L L^T = a.
[[nodiscard]] Tensor cholesky(const Tensor& a);
/// Returns the x with a x = b.
[[nodiscard]] Tensor solve(const Tensor& a, const Tensor& b);
[[nodiscard]] Tensor inverse(const Tensor& a);
[[nodiscard]] Tensor determinant(const Tensor& a);

/// The decomposition is a = u diag(values) v^T, for a [..., m, n] and k = min(m, n).
struct Svd {
  Tensor values;  ///< They have shape [..., k], largest first.
  Tensor u;       ///< It has shape [..., m, k].
  Tensor v;       ///< It has shape [..., n, k].
};

/// With `full`, u and v are completed to square matrices. Their gradient is defined where the values are distinct, and
/// not with `full` unless `a` is square.
[[nodiscard]] Svd svd(const Tensor& a, bool full = false);

}  // namespace dl4cpp::nd
