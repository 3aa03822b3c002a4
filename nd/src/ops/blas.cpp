#include "dl4cpp/nd/blas.h"

#include <cmath>

#include "dl4cpp/nd/ops.h"
#include "engine/observe.h"
#include "ops/common.h"
#include "tensor/impl.h"

namespace dl4cpp::nd::blas {
namespace {

/// Checks the operands, then runs `work` as one entry of the profile.
void call(std::string_view routine, const Tensors& operands, const Tensor& result, const std::function<void()>& work) {
  const DataType dtype = operands[0].dtype();
  require(isFloating(dtype), routine, ": needs a floating dtype, not ", dtype);
  for (const Tensor& operand : operands) {
    require(!operand.isSymbolic(), routine, ": takes arrays, not symbolic tensors");
    require(operand.dtype() == dtype, routine, ": cannot mix ", dtype, " and ", operand.dtype(),
            ". Convert one with castTo.");
  }
  if (isObserved()) {
    observe(routine, str("blas_", dtype), operands, {result}, work);
  } else {
    work();
  }
}

void requireSameSize(std::string_view routine, const Tensor& x, const Tensor& y) {
  require(x.size() == y.size(), routine, ": shapes ", x.shape(), " and ", y.shape(), " differ in length");
}

void accumulate(double alpha, const Tensor& term, double beta, const Tensor& target) {
  const Tensor scaled = (alpha == 1 ? term : term * alpha).reshape(target.shape());
  target.assign(beta == 0 ? scaled : scaled + (beta == 1 ? widened(target) : widened(target) * beta));
}

/// Returns a view of `storage` with strides that are not negative, checked to lie within it.
Tensor within(const Tensor& storage, Layout layout) {
  require(storage.isContiguous() || storage.isContiguous(Order::F), "blas: the storage must be contiguous");
  const bool isEmpty = elementCount(layout.shape) == 0;
  __int128_t end = __int128_t{layout.offset} + (isEmpty ? 0 : 1);
  for (size_t axis = 0; axis < layout.shape.size() && !isEmpty; ++axis) {
    end += __int128_t{layout.shape[axis] - 1} * layout.strides[axis];
  }
  require(layout.offset >= 0 && end <= storage.size(), "blas: shape ", layout.shape, " with strides ", layout.strides,
          " from offset ", layout.offset, " does not fit in ", storage.size(), " elements");
  layout.offset += layoutOf(storage).offset;
  return viewOf(storage, std::move(layout));
}

}  // namespace

Tensor vector(const Tensor& storage, int64_t count, int64_t offset, int64_t increment) {
  const Tensor forward = within(storage, {{count}, {std::abs(std::max(increment, -kEnd))}, offset});
  return increment < 0 ? reverse(forward) : forward;
}

Tensor matrix(const Tensor& storage, int64_t rows, int64_t columns, int64_t offset, int64_t leading, Order order) {
  const int64_t minLeading = order == Order::C ? columns : rows;
  require(leading >= minLeading, "blas: the leading dimension must be at least ", minLeading, ", not ", leading);
  return within(storage, {{rows, columns}, order == Order::C ? Strides{leading, 1} : Strides{1, leading}, offset});
}

double dot(const Tensor& x, const Tensor& y) {
  requireSameSize("dot", x, y);
  const Tensor result = empty({}, DataType::Float64);
  call("dot", {x, y}, result, [&] { result.assign(sum(widened(x).reshape(y.shape()) * widened(y))); });
  return result.item();
}

double nrm2(const Tensor& x) {
  const Tensor result = empty({}, DataType::Float64);
  call("nrm2", {x}, result, [&] {
    const double largest = normMax(x).item();
    result.assign(std::isfinite(largest) && largest > 0 ? norm2(widened(x) / largest).item() * largest : largest);
  });
  return result.item();
}

void axpy(double alpha, const Tensor& x, const Tensor& y) {
  requireSameSize("axpy", x, y);
  call("axpy", {x, y}, y, [&] { accumulate(alpha, widened(x), 1, y); });
}

void scal(double alpha, const Tensor& x) {
  call("scal", {x}, x, [&] { accumulate(alpha, widened(x), 0, x); });
}

void gemv(double alpha, const Tensor& a, const Tensor& x, double beta, const Tensor& y) {
  require(a.defined(), "gemv: the matrix is absent");
  requireShape("gemv: the matrix", a, {y.size(), x.size()});
  call("gemv", {a, x, y}, y, [&] { accumulate(alpha, matmul(widened(a), widened(x).reshape({x.size()})), beta, y); });
}

void gemm(double alpha, const Tensor& a, const Tensor& b, double beta, const Tensor& c) {
  require(a.rank() == 2 && b.rank() == 2 && c.rank() == 2, "gemm: needs matrices, not shapes ", a.shape(), ", ",
          b.shape(), " and ", c.shape());
  requireShape("gemm: b", b, {a.dim(1), b.dim(1)});
  requireShape("gemm: c", c, {a.dim(0), b.dim(1)});
  call("gemm", {a, b, c}, c, [&] { accumulate(alpha, matmul(widened(a), widened(b)), beta, c); });
}

}  // namespace dl4cpp::nd::blas
