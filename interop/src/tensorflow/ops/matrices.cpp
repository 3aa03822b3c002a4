// These ops multiply and decompose matrices, and work on their diagonals.
#include <algorithm>

#include "mapping/shared_ops.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {
namespace {

Tensor transposedIf(bool condition, const Tensor& x) { return condition ? x.transpose() : x; }

Tensor product(In c) {
  const Tensor a = transposedIf(c.flag("transpose_a"), withRank(c[0], 2));
  const Tensor b = transposedIf(c.flag("transpose_b"), withRank(c[1], 2));
  return isFloating(a.dtype()) && a.size() > 0 && b.size() > 0 ? linear(a, b) : matmul(a, b);
}

Tensor batchMatmul(In c) {
  const DataType dtype = c.dtype("Tout", c[0].dtype());
  return matmul(transposedIf(c.flag("adj_x"), c[0]).castTo(dtype), transposedIf(c.flag("adj_y"), c[1]).castTo(dtype));
}

/// Returns zeros but for `below` diagonals under the main one and `above` over it. A negative number keeps them all.
Tensor bandOf(const Tensor& x, int64_t below, int64_t above) {
  const Tensor diagonal = positions(x.dim(-1)) - positions(x.dim(-2)).expandDims(1);
  return where(
      logicalAnd(lessEqual(-diagonal, below < 0 ? kEnd : below), lessEqual(diagonal, above < 0 ? kEnd : above)), x,
      zeros({}, x.dtype()));
}

Tensor triangularSolve(In c) {
  const bool isLower = c.flag("lower", true);
  return solve(transposedIf(c.flag("adjoint"), bandOf(c[0], isLower ? -1 : 0, isLower ? 0 : -1)), c[1]);
}

/// This describes some neighbouring diagonals of a matrix, packed as rows: the highest first, and the shorter ones
/// padded.
class Diagonals {
 public:
  /// `range` is the lowest and the highest, or the only one. The main diagonal is 0.
  Diagonals(In c, const Shape& range, int64_t rows, int64_t columns, std::string_view align = "LEFT_LEFT")
      : rows_(rows), columns_(columns) {
    const auto [low, high] = endsOf(range);
    require((low > -rows || low == 0) && (high < columns || high == 0), "a matrix of ", rows, " by ", columns,
            " has no diagonals ", range);
    if (c.attributes.has("align")) align = c.choice("align", {"RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"});
    const int64_t longest = std::min(rows + std::min<int64_t>(high, 0), columns - std::max<int64_t>(low, 0));
    cells_ = full({high - low + 1, longest}, elementCount({rows, columns}), DataType::Int64);
    for (int64_t d = high; d >= low; --d) {
      const int64_t row = std::max<int64_t>(-d, 0);
      const int64_t column = std::max<int64_t>(d, 0);
      const int64_t length = std::min(rows - row, columns - column);
      const bool isLeft = (d >= 0 && align.starts_with("LEFT")) || (d <= 0 && align.ends_with("LEFT"));
      int64_t* cells = cells_.data<int64_t>() + (high - d) * longest + (isLeft ? 0 : longest - length);
      for (int64_t i = 0; i < length; ++i) cells[i] = (row + i) * columns + column + i;
    }
    if (low == high) cells_ = cells_[0];
  }

  static std::pair<int64_t, int64_t> endsOf(const Shape& range) {
    require((range.size() == 1 || range.size() == 2) && range.front() <= range.back() && range.front() > -(1LL << 32) &&
                range.back() < 1LL << 32,
            range, " is not a range of diagonals");
    return {range.front(), range.back()};
  }

  Tensor read(const Tensor& matrices, const Tensor& padding) const {
    return gather(flat(matrices, padding), cells_, -1);
  }

  Tensor write(const Tensor& matrices, const Tensor& packed) const {
    const Tensor target = flat(matrices, blank({}, matrices.dtype()));
    return scatter(target, cells_, packed, ScatterMode::Update, -1).slice(-1, 0, -1).reshape(matrices.shape());
  }

 private:
  /// Returns each matrix as a row, with one more cell for the padding.
  Tensor flat(const Tensor& matrices, const Tensor& padding) const {
    const Shape batch = sizesOf(matrices, 0, -2);
    return concat({matrices.reshape(joined(batch, {rows_ * columns_})), padding.broadcastTo(joined(batch, {1}))}, -1);
  }

  int64_t rows_;
  int64_t columns_;
  Tensor cells_;  ///< This says where in a flattened matrix each packed element is.
};

Tensor mainDiagonal(In c, const Tensor& x) {
  return Diagonals(c, {0}, x.dim(-2), x.dim(-1)).read(x, blank({}, x.dtype()));
}

Tensor diagonalMatrix(In c, const Tensor& x) {
  return Diagonals(c, {0}, x.dim(-1), x.dim(-1)).write(blank(joined(x.shape(), {x.dim(-1)}), x.dtype()), x);
}

/// Version 3 of the ops on diagonals pads those above the main one on the left unless it is told otherwise.
template <int kVersion>
constexpr std::string_view kAlignment = kVersion == 3 ? "RIGHT_LEFT" : "LEFT_LEFT";

template <int kVersion>
Tensor readDiagonals(In c) {
  return Diagonals(c, c.integersAt(1), c[0].dim(-2), c[0].dim(-1), kAlignment<kVersion>).read(c[0], c[2]);
}

template <int kVersion>
Tensor writeDiagonals(In c) {
  return Diagonals(c, c.integersAt(2), c[0].dim(-2), c[0].dim(-1), kAlignment<kVersion>).write(c[0], c[1]);
}

/// A size of -1 is the least that holds the diagonals, and with both so the matrix is square.
template <int kVersion>
Tensor fromDiagonals(In c) {
  const Shape range = c.integersAt(1);
  const auto [low, high] = Diagonals::endsOf(range);
  const int64_t minRows = c[0].dim(-1) - std::min<int64_t>(high, 0);
  const int64_t minColumns = c[0].dim(-1) + std::max<int64_t>(low, 0);
  int64_t rows = c.integerAt(2);
  int64_t columns = c.integerAt(3);
  if (rows == -1 && columns == -1) rows = columns = std::max(minRows, minColumns);
  if (rows == -1) rows = minRows;
  if (columns == -1) columns = minColumns;
  const Tensor background = c[4].broadcastTo(joined(sizesOf(c[0], 0, low == high ? -1 : -2), {rows, columns}));
  return Diagonals(c, range, rows, columns, kAlignment<kVersion>).write(background, c[0]);
}

Tensor tensorDiagonal(In c) {
  const Shape shape = sizesOf(c[0], 0, c[0].rank() / 2);
  require(joined(shape, shape) == c[0].shape(), "shape ", c[0].shape(), " does not have two equal halves");
  return mainDiagonal(c, c[0].reshape({elementCount(shape), elementCount(shape)})).reshape(shape);
}

/// Returns the sign of the determinant and the logarithm of its size, which may be far outside the range of the dtype.
Tensors logDeterminant(In c) {
  const Lu factors = lu(c[0].castTo(DataType::Float64));
  const Tensor pivots = mainDiagonal(c, factors.factors);
  const Tensor& order = factors.permutation;
  const Tensor inversions = sum(bandOf(greater(order.expandDims(-1), order.expandDims(-2)), 0, -1), {-2, -1});
  return {(prod(sign(pivots), {-1}) * (1 - 2 * mod(inversions, 2))).castTo(c[0].dtype()),
          sum(log(abs(pivots)), {-1}).castTo(c[0].dtype())};
}

Tensors factorLu(In c) {
  const Lu factors = lu(c[0], c.dtype("output_idx_type", DataType::Int32));
  return {factors.factors, factors.permutation};
}

Tensors singularValues(In c) {
  const bool hasVectors = c.flag("compute_uv", true);
  const Svd factors = svd(c[0], hasVectors && c.flag("full_matrices"));
  const Tensor none = blank({0}, c[0].dtype());
  return {factors.values, hasVectors ? factors.u : none, hasVectors ? factors.v : none};
}

/// Returns the shortest x that minimises |a x - b|^2 + l2 |x|^2. Only the `fast` form has the penalty.
Tensor leastSquares(In c) {
  const DataType dtype = c[0].dtype();
  const Svd factors = svd(c[0].castTo(DataType::Float64));
  const Tensor s = factors.values.expandDims(-1);
  const double l2 = c.flag("fast", true) ? c.realAt(2) : 0;
  const double epsilon = dtype == DataType::Float64 ? 0x1p-52 : 0x1p-23;
  const Tensor isNoise = lessEqual(s, s.slice(-2, 0, 1) * (l2 > 0 ? 0 : epsilon * static_cast<double>(s.dim(-2))));
  const Tensor gains = where(isNoise, 0, s / where(isNoise, 1, square(s) + l2));
  return matmul(factors.v, gains * matmul(factors.u.transpose(), c[1])).castTo(dtype);
}

}  // namespace

Mappers matricesMappers() {
  return {
      {"Einsum", kAnyInputs, kUse<einsum>},
      {"BatchMatMul", 2, kUse<batchMatmul>},
      {"BatchMatMulV2", 2, kUse<batchMatmul>},
      {"BatchMatMulV3", 2, kUse<batchMatmul>},
      {"MatMul", 2, kUse<product>},

      {"Cholesky", 1, kUnary<cholesky>},
      {"LogMatrixDeterminant", 1, kUse<logDeterminant>, "sign log_abs_determinant"},
      {"Lu", 1, kUse<factorLu>, "lu p"},
      {"MatrixDeterminant", 1, kUnary<determinant>},
      {"MatrixInverse", 1, [](In c) { return inverse(transposedIf(c.flag("adjoint"), c[0])); }},
      {"MatrixSolve", 2, [](In c) { return solve(transposedIf(c.flag("adjoint"), c[0]), c[1]); }},
      {"MatrixSolveLs", 3, kUse<leastSquares>},
      {"MatrixTriangularSolve", 2, kUse<triangularSolve>},
      {"Svd", 1, kUse<singularValues>, "s u v"},

      {"Diag", 1,
       [](In c) { return diagonalMatrix(c, c[0].reshape({c[0].size()})).reshape(joined(c[0].shape(), c[0].shape())); }},
      {"DiagPart", 1, kUse<tensorDiagonal>},
      {"MatrixBandPart", 3, [](In c) { return bandOf(c[0], c.integerAt(1), c.integerAt(2)); }},
      {"MatrixDiag", 1, [](In c) { return diagonalMatrix(c, c[0]); }},
      {"MatrixDiagPart", 1, [](In c) { return mainDiagonal(c, c[0]); }},
      {"MatrixDiagPartV2", 3, kUse<readDiagonals<2>>},
      {"MatrixDiagPartV3", 3, kUse<readDiagonals<3>>},
      {"MatrixDiagV2", 5, kUse<fromDiagonals<2>>},
      {"MatrixDiagV3", 5, kUse<fromDiagonals<3>>},
      {"MatrixSetDiag", 2, [](In c) { return Diagonals(c, {0}, c[0].dim(-2), c[0].dim(-1)).write(c[0], c[1]); }},
      {"MatrixSetDiagV2", 3, kUse<writeDiagonals<2>>},
      {"MatrixSetDiagV3", 3, kUse<writeDiagonals<3>>},
  };
}

}  // namespace dl4cpp::interop::tensorflow
