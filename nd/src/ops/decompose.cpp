// These are the decompositions and the ops that follow from them. The primitives take float64 matrices only.
#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "dl4cpp/nd/ops/index.h"
#include "dl4cpp/nd/ops/linalg.h"
#include "dl4cpp/nd/ops/math.h"
#include "ops/common.h"
#include "ops/matrices.h"

namespace dl4cpp::nd {
namespace {

using Matrix = Eigen::MatrixXd;
using Factors = Eigen::PartialPivLU<Matrix>;

Shape batchShape(const Tensor& matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }

/// Returns the number of matrices, leaving out empty ones, which Eigen does not decompose.
int64_t countOf(const Tensor& matrices) { return matrices.size() == 0 ? 0 : elementCount(batchShape(matrices)); }

Factors factorize(const Matrix& matrix) { return Factors(matrix); }
bool isSingular(const Factors& factors) { return (factors.matrixLU().diagonal().array() == 0).any(); }

std::string nameOf(const Tensor& batch, int64_t index) {
  return batch.rank() == 2 ? "the matrix" : str("matrix ", index, " of the batch");
}

void requireSquare(const Tensor& a) {
  require(a.rank() >= 2 && a.dim(-1) == a.dim(-2), "needs square matrices, not shape ", a.shape());
}

Specs likeSquare(const Tensors& inputs, const Attributes&) {
  requireSquare(inputs[0]);
  return {specOf(inputs[0])};
}

/// Returns a matrix the size of `a`, with ones below the diagonal, `diagonal` on it and zeros above.
Tensor lowerMask(const Tensor& a, double diagonal) {
  const int64_t size = a.dim(-1);
  const Tensor below = greater(positionsAlong(0, 2, size), positionsAlong(1, 2, size));
  return below.castTo(DataType::Float64) + eye(size, DataType::Float64) * diagonal;
}

/// Returns l^-T middle u^-T.
Tensor betweenInverses(const Tensor& l, const Tensor& middle, const Tensor& u) {
  return solve(u, solve(l.transpose(), middle).transpose()).transpose();
}

const Op kFactorLu({
    .name = "factor_lu",
    .outputs = 2,
    .infer = [](const Tensors& inputs, const Attributes& attributes) -> Specs {
      const Spec factors = likeSquare(inputs, attributes)[0];
      return {factors, {DataType::Int64, Shape(factors.shape.begin(), factors.shape.end() - 1)}};
    },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes&) {
          const int64_t size = inputs[0].dim(-1);
          for (int64_t i = 0; i < countOf(inputs[0]); ++i) {
            const Factors factors = factorize(matrixOf(inputs[0], i));
            matrixOf(outputs[0], i) = factors.matrixLU();
            int64_t* permutation = outputs[1].data<int64_t>() + i * size;
            for (int64_t row = 0; row < size; ++row) permutation[factors.permutationP().indices()[row]] = row;
          }
        },
    .gradient = [](const Backward& backward) -> Tensors {
      // The gradient is P^T L^-T (strictly lower part of L^T dL + upper part of dU U^T) U^-T.
      const Tensor& factors = backward.output();
      const Tensor& gradient = backward.gradient();
      if (!gradient.defined()) return {};
      const Tensor lower = lowerMask(factors, 0);
      const Tensor upper = 1 - lower;
      const Tensor l = factors * lower + eye(factors.dim(-1), DataType::Float64);
      const Tensor u = factors * upper;
      const Tensor middle =
          matmul(l.transpose(), gradient * lower) * lower + matmul(gradient * upper, u.transpose()) * upper;
      return {
          matmul(oneHot(backward.outputs[1], factors.dim(-1), -2, DataType::Float64), betweenInverses(l, middle, u))};
    },
});

const Op kFactorCholesky({
    .name = "factor_cholesky",
    .infer = likeSquare,
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes&) {
          for (int64_t i = 0; i < countOf(inputs[0]); ++i) {
            const Eigen::LLT<Matrix> factors(Matrix(matrixOf(inputs[0], i)));
            require(factors.info() == Eigen::Success, nameOf(inputs[0], i), " is not positive definite");
            matrixOf(outputs[0], i) = Matrix(factors.matrixL());
          }
        },
    .gradient = [](const Backward& backward) -> Tensors {
      // Only the lower triangle is read, so it takes the share of its mirror image as well.
      const Tensor& l = backward.output();
      const Tensor mask = lowerMask(l, 0.5);
      const Tensor both = betweenInverses(l, matmul(l.transpose(), backward.gradient()) * mask, l.transpose());
      return {(both + both.transpose()) * mask};
    },
});

const Op kSolveSystems({
    .name = "solve_systems",
    .inputs = 2,
    .infer = [](const Tensors& inputs, const Attributes&) -> Specs {
      const Tensor& a = inputs[0];
      const Tensor& b = inputs[1];
      requireSquare(a);
      require(b.rank() == a.rank(), "the right-hand sides ", b.shape(), " must have ", a.rank(),
              " axes, as the matrices ", a.shape(), " have");
      Shape expected = a.shape();
      expected.back() = b.dim(-1);
      requireShape("the right-hand sides", b, expected);
      return {specOf(b)};
    },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes&) {
          for (int64_t i = 0; i < countOf(inputs[1]); ++i) {
            const Factors factors = factorize(matrixOf(inputs[0], i));
            require(!isSingular(factors), nameOf(inputs[0], i), " is singular");
            matrixOf(outputs[0], i) = Matrix(factors.solve(Matrix(matrixOf(inputs[1], i))));
          }
        },
    .gradient = [](const Backward& backward) -> Tensors {
      const Tensor ofB = kSolveSystems({backward.input().transpose(), backward.gradient()});
      return {-matmul(ofB, backward.output().transpose()), ofB};
    },
});

/// Returns the derivative of the determinant: det(a) a^-T, or one minor at a time where `a` has no inverse.
Matrix cofactorsOf(const Matrix& a) {
  const int64_t size = a.rows();
  const Factors factors = factorize(a);
  if (!isSingular(factors))
    return Matrix(factors.solve(Matrix(Matrix::Identity(size, size)))).transpose() * factors.determinant();
  Matrix cofactors(size, size);
  for (int64_t row = 0; row < size; ++row) {
    for (int64_t column = 0; column < size; ++column) {
      Matrix minor = a;
      minor.row(row).setZero();
      minor(row, column) = 1;
      cofactors(row, column) = factorize(minor).determinant();
    }
  }
  return cofactors;
}

const Op kCofactors({
    .name = "cofactors",
    .infer = likeSquare,
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes&) {
          for (int64_t i = 0; i < countOf(inputs[0]); ++i)
            matrixOf(outputs[0], i) = cofactorsOf(matrixOf(inputs[0], i));
        },
});

const Op kPivotProduct({
    .name = "pivot_product",
    .infer = [](const Tensors& inputs, const Attributes&) -> Specs {
      requireSquare(inputs[0]);
      return {{DataType::Float64, batchShape(inputs[0])}};
    },
    .kernel =
        [](const Tensors& inputs, const Tensors& outputs, const Attributes&) {
          for (int64_t i = 0; i < outputs[0].size(); ++i) {
            outputs[0].data<double>()[i] = inputs[0].size() == 0 ? 1 : factorize(matrixOf(inputs[0], i)).determinant();
          }
        },
    .gradient = [](const Backward& backward) -> Tensors {
      return {backward.gradient().expandDims(-1).expandDims(-1) * kCofactors({backward.input()})};
    },
});

template <const Op& kPrimitive>
Tensors inFloat64(const Tensors& inputs, const Attributes&) {
  Tensors outputs = nd::apply(kPrimitive, {inputs[0].castTo(DataType::Float64)});
  outputs[0] = outputs[0].castTo(inputs[0].dtype());
  return outputs;
}

const Op kCholesky({.name = "cholesky", .promotion = Promotion::Floating, .expand = inFloat64<kFactorCholesky>});
const Op kDeterminant({.name = "determinant", .promotion = Promotion::Floating, .expand = inFloat64<kPivotProduct>});

const Op kLu({
    .name = "lu",
    .outputs = 2,
    .promotion = Promotion::Floating,
    .expand = [](const Tensors& inputs, const Attributes& attributes) -> Tensors {
      const Tensors outputs = inFloat64<kFactorLu>(inputs, {});
      return {outputs[0], asIndexType(outputs[1], attributes.dtype("index_type"), inputs[0].dim(-1) - 1)};
    },
});

const Op kSolve({
    .name = "solve",
    .inputs = 2,
    .promotion = Promotion::Floating,
    .expand = [](const Tensors& inputs, const Attributes&) -> Tensors {
      const Tensor& a = inputs[0];
      requireSquare(a);
      const bool isVector = inputs[1].rank() == 1;
      const Tensor b = isVector ? inputs[1].expandDims(1) : inputs[1];
      require(b.rank() >= 2, "needs a vector or matrices on the right, not a scalar");
      const auto spread = [batch = broadcastShapes(batchShape(a), batchShape(b))](const Tensor& matrices) {
        Shape shape = batch;
        shape.insert(shape.end(), {matrices.dim(-2), matrices.dim(-1)});
        return matrices.castTo(DataType::Float64).broadcastTo(shape);
      };
      const Tensor x = kSolveSystems({spread(a), spread(b)}).castTo(a.dtype());
      return {isVector ? x.squeeze({-1}) : x};
    },
});

const Op kInverse({
    .name = "inverse",
    .promotion = Promotion::Floating,
    .expand = [](const Tensors& inputs, const Attributes&) -> Tensors {
      requireSquare(inputs[0]);
      return {solve(inputs[0], eye(inputs[0].dim(-1), inputs[0].dtype()))};
    },
});

}  // namespace

Lu lu(const Tensor& a, DataType indexType) {
  const Tensors outputs = nd::apply(kLu, {a}, {{"index_type", indexType}});
  return {outputs[0], outputs[1]};
}

Tensor cholesky(const Tensor& a) { return kCholesky({a}); }
Tensor solve(const Tensor& a, const Tensor& b) { return kSolve({a, b}); }
Tensor inverse(const Tensor& a) { return kInverse({a}); }
Tensor determinant(const Tensor& a) { return kDeterminant({a}); }

}  // namespace dl4cpp::nd
