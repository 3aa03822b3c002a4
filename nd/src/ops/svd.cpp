// Eigen 5 prefers the SVD's options as template arguments, which Eigen 3 does not take and which would compile it
// twice.
#define EIGEN_NO_DEPRECATED_WARNING
#include <Eigen/SVD>

#include "dl4cpp/nd/ops/linalg.h"
#include "dl4cpp/nd/ops/math.h"
#include "ops/common.h"
#include "ops/matrices.h"

namespace dl4cpp::nd {
namespace {

Specs inferSvd(const Tensors& inputs, const Attributes& attributes) {
  const Tensor& a = inputs[0];
  require(a.rank() >= 2, "needs matrices, not shape ", a.shape());
  const int64_t k = std::min(a.dim(-2), a.dim(-1));
  const auto batchOf = [&](const Shape& last) {
    Shape shape(a.shape().begin(), a.shape().end() - 2);
    shape.insert(shape.end(), last.begin(), last.end());
    return Spec{DataType::Float64, shape};
  };
  const auto vectors = [&](int64_t size) { return batchOf({size, attributes.flag("full") ? size : k}); };
  return {batchOf({k}), vectors(a.dim(-2)), vectors(a.dim(-1))};
}

void svdKernel(const Tensors& inputs, const Tensors& outputs, const Attributes& attributes) {
  if (inputs[0].size() == 0) {
    for (const int i : {1, 2}) outputs[i].assign(eye(outputs[i].dim(-2), outputs[i].dim(-1), DataType::Float64));
    return;
  }
  const int64_t k = outputs[0].dim(-1);
  const unsigned options = attributes.flag("full") ? Eigen::ComputeFullU | Eigen::ComputeFullV  //
                                                   : Eigen::ComputeThinU | Eigen::ComputeThinV;
  for (int64_t i = 0; i < outputs[0].size() / k; ++i) {
    const Eigen::JacobiSVD<RowMajorMatrix> factors(RowMajorMatrix(matrixOf(inputs[0], i)), options);
    require(factors.info() == Eigen::Success, "matrix ", i, " holds NaN or infinity");
    std::copy_n(factors.singularValues().data(), k, outputs[0].data<double>() + i * k);
    matrixOf(outputs[1], i) = factors.matrixU();
    matrixOf(outputs[2], i) = factors.matrixV();
  }
}

/// Returns what the gradient of the left vectors adds to that of the matrix. With F_ij = 1 / (s_j^2 - s_i^2) off the
/// diagonal: (u (F * (u^T du - du^T u)) s + (1 - u u^T) du / s) v^T
Tensor throughVectors(const Tensor& u, const Tensor& gradient, const Tensor& values, const Tensor& v) {
  const Tensor s = values.expandDims(-2);
  const Tensor identity = eye(s.dim(-1), DataType::Float64);
  const Tensor overlap = matmul(u.transpose(), gradient);
  const Tensor gaps = square(s) - square(s.transpose()) + identity;
  Tensor left = matmul(u, (overlap - overlap.transpose()) / gaps * s);
  if (u.dim(-2) > u.dim(-1)) left = left + (gradient - matmul(u, overlap)) / s;
  return matmul(left, v.transpose());
}

Tensors svdGradient(const Backward& b) {
  const Tensor& values = b.outputs[0];
  const Tensor& u = b.outputs[1];
  const Tensor& v = b.outputs[2];
  Tensor total = zeros({}, DataType::Float64);
  if (b.gradients[0].defined()) total = matmul(u * b.gradients[0].expandDims(-2), v.transpose());
  if (b.gradients[1].defined()) total = total + throughVectors(u, b.gradients[1], values, v);
  if (b.gradients[2].defined()) total = total + throughVectors(v, b.gradients[2], values, u).transpose();
  return {total};
}

const Op kFactorSvd(
    {.name = "factor_svd", .outputs = 3, .infer = inferSvd, .kernel = svdKernel, .gradient = svdGradient});

/// The vectors that complete a basis are one choice of many, and so have no gradient.
const Op kFactorFullSvd({.name = "factor_full_svd", .outputs = 3, .infer = inferSvd, .kernel = svdKernel});

const Op kSvd({
    .name = "svd",
    .outputs = 3,
    .promotion = Promotion::Floating,
    .expand =
        [](const Tensors& inputs, const Attributes& attributes) {
          const Tensor a = inputs[0].castTo(DataType::Float64);
          Tensors outputs = nd::apply(kFactorSvd, {a}, {{"full", false}});
          if (attributes.flag("full") && a.dim(-1) != a.dim(-2)) {
            std::copy_n(nd::apply(kFactorFullSvd, {a}, attributes).begin() + 1, 2, outputs.begin() + 1);
          }
          for (Tensor& output : outputs) output = output.castTo(inputs[0].dtype());
          return outputs;
        },
});

}  // namespace

Svd svd(const Tensor& a, bool full) {
  const Tensors outputs = nd::apply(kSvd, {a}, {{"full", full}});
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace dl4cpp::nd
