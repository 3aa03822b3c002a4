#pragma once

#include "dl4cpp/nd/tensor.h"

// These BLAS routines take arrays of one floating dtype. Halves are computed in float32. Offsets, increments, leading
// dimensions and transposes are all views, which `vector`, `matrix` and `Tensor::transpose` make.
namespace dl4cpp::nd::blas {

/// Views `count` elements of a contiguous `storage`, `increment` apart, of which the first in memory is at `offset`. A
/// negative increment takes the same elements backward.
[[nodiscard]] Tensor vector(const Tensor& storage, int64_t count, int64_t offset = 0, int64_t increment = 1);

/// Views a matrix in a contiguous `storage` whose rows (order C) or columns (order F) start `leading` elements apart.
[[nodiscard]] Tensor matrix(const Tensor& storage, int64_t rows, int64_t columns, int64_t offset, int64_t leading,
                            Order order);

// A vector may have any shape, and is read in row-major order.
double dot(const Tensor& x, const Tensor& y);
/// Returns the Euclidean norm, without overflow or underflow on the way.
double nrm2(const Tensor& x);
/// Computes y += alpha x.
void axpy(double alpha, const Tensor& x, const Tensor& y);
/// Computes x *= alpha.
void scal(double alpha, const Tensor& x);

/// Computes y = alpha a x + beta y. With a beta of zero, here and in `gemm`, the old values are not read.
void gemv(double alpha, const Tensor& a, const Tensor& x, double beta, const Tensor& y);
/// Computes c = alpha a b + beta c.
void gemm(double alpha, const Tensor& a, const Tensor& b, double beta, const Tensor& c);

}  // namespace dl4cpp::nd::blas
