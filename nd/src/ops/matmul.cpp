#include <Eigen/Core>

#include "dl4cpp/nd/op.h"
#include "dl4cpp/nd/ops/linalg.h"
#include "tensor/dispatch.h"
#include "tensor/walk.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {
namespace {

Shape batchOf(const Tensor& matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }

template <class T>
void multiply(const Tensor& a, const Tensor& b, const Tensor& c) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const int64_t m = a.dim(-2);
  const int64_t k = a.dim(-1);
  const int64_t n = b.dim(-1);
  const Layout aBatch = broadcast(denseLayout(batchOf(a)), batchOf(c));
  const Layout bBatch = broadcast(denseLayout(batchOf(b)), batchOf(c));

  // The rows of all the matrices are divided among threads together, so that one large matmul uses every thread too.
  parallelFor(c.size() / n, n * k / 4, [&](int64_t row, int64_t end) {
    while (row < end) {
      const int64_t rows = std::min(m - row % m, end - row);
      const Eigen::Map<const Matrix> left(a.data<T>() + (offsetOf(aBatch, row / m) * m + row % m) * k, rows, k);
      const Eigen::Map<const Matrix> right(b.data<T>() + offsetOf(bBatch, row / m) * k * n, k, n);
      Eigen::Map<Matrix> result(c.data<T>() + row * n, rows, n);
      if constexpr (std::is_same_v<T, double>) {
        result.noalias() = left * right;
      } else {
        result = left.lazyProduct(right);
      }
      row += rows;
    }
  });
}

/// Multiplies two stacks of matrices.
const Op kBatchedMatmul({
    .name = "matrix_product",
    .inputs = 2,
    .infer = [](const Tensors& in, const Attributes&) -> Specs {
      Shape shape = broadcastShapes(batchOf(in[0]), batchOf(in[1]));
      shape.insert(shape.end(), {in[0].dim(-2), in[1].dim(-1)});
      return {{in[0].dtype(), shape}};
    },
    .kernel =
        [](const Tensors& in, const Tensors& out, const Attributes&) {
          dispatchCompute(out[0].dtype(), [&]<class T>(std::type_identity<T>) { multiply<T>(in[0], in[1], out[0]); });
        },
    .gradient = [](const Backward& b) -> Tensors {
      return {matmul(b.gradient(), b.input(1).transpose()), matmul(b.input(0).transpose(), b.gradient())};
    },
});

Tensors expandMatmul(const Tensors& in, const Attributes& /*attributes*/) {
  const Tensor& a = in[0];
  const Tensor& b = in[1];
  require(a.rank() > 0 && b.rank() > 0, "needs vectors or matrices, not shapes ", a.shape(), " and ", b.shape());
  const int64_t inner = std::max<int64_t>(b.rank() - 2, 0);
  require(a.dim(-1) == b.dim(inner), "the left operand ", a.shape(), " has size ", a.dim(-1), " on axis ", a.rank() - 1,
          ", but the right operand ", b.shape(), " has ", b.dim(inner), " on axis ", inner,
          ", and these must be equal");
  if (a.rank() == 1) return {matmul(a.expandDims(0), b).squeeze({b.rank() > 1 ? -2 : -1})};
  if (b.rank() == 1) return {matmul(a, b.expandDims(1)).squeeze({-1})};
  if (a.rank() > 2 && b.rank() == 2) {
    // This makes one tall matmul, whose gradient for b then needs no sum over the batch.
    Shape shape(a.shape().begin(), a.shape().end() - 1);
    const Tensor rows = a.reshape({elementCount(shape), a.dim(-1)});
    shape.push_back(b.dim(1));
    return {matmul(rows, b).reshape(shape)};
  }
  const DataType type = computeType(a.dtype());
  return {kBatchedMatmul({a.castTo(type), b.castTo(type)}).castTo(a.dtype())};
}

const Op kMatmul({.name = "matmul", .inputs = 2, .promotion = Promotion::Common, .expand = expandMatmul});

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) { return kMatmul({a, b}); }

}  // namespace dl4cpp::nd
