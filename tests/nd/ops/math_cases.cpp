#include "dl4cpp/nd/function.h"
#include "graph/subgraph.h"
#include "nd/ops/op_cases.h"

namespace dl4cpp::nd::test {
namespace {

/// The derivative of sin, through the op that a Graph records for one. Its own gradient is a second derivative.
Tensor slopeOfSine(const Tensor& x) {
  if (x.isSymbolic()) return gradientsOp()({sum(sin(x)), x}, {{"outputs", 1}});
  return Function([](Tracer&, const Tensors& xs) { return Tensors{slopeOfSine(xs[0])}; })({x})[0];
}

void addUnary(OpCases& cases) {
  struct Unary {
    Tensor (*function)(const Tensor&);
    const char* numpy;
    double low = -4;
    double high = 4;
  };
  const std::vector<Unary> table{
      {neg, "-a"},
      {abs, "abs(a)"},
      {sign, "sign(a)"},
      {square, "a * a"},
      {cube, "a ** 3"},
      {floor, "floor(a)"},
      {ceil, "ceil(a)"},
      {round, "rint(a)"},
      {reciprocal, "1 / a", 0.1},
      {sqrt, "sqrt(a)", 0.1},
      {rsqrt, "a ** -0.5", 0.1},
      {exp, "exp(a)"},
      {expm1, "expm1(a)"},
      {log, "log(a)", 0.1},
      {log1p, "log1p(a)", -0.9},
      {sin, "sin(a)"},
      {cos, "cos(a)"},
      {tan, "tan(a)", -1.4, 1.4},
      {asin, "arcsin(a)", -0.95, 0.95},
      {acos, "arccos(a)", -0.95, 0.95},
      {atan, "arctan(a)"},
      {sinh, "sinh(a)"},
      {cosh, "cosh(a)"},
      {tanh, "tanh(a)"},
      {asinh, "arcsinh(a)"},
      {acosh, "arccosh(a)", 1.1},
      {atanh, "arctanh(a)", -0.95, 0.95},
      {erf, "torch.erf(a)"},
      {erfc, "torch.erfc(a)"},
      {relu, "F.relu(a)"},
      {relu6, "F.relu6(a)", -4, 10},
      {selu, "F.selu(a)"},
      {sigmoid, "F.sigmoid(a)"},
      {hardSigmoid, "clip(0.2 * a + 0.5, 0, 1)"},
      {hardTanh, "F.hardtanh(a)"},
      {softplus, "logaddexp(0, a)", -30, 30},
      {softsign, "F.softsign(a)"},
      {swish, "F.silu(a)"},
      {mish, "F.mish(a)"},
      {isNaN, "isnan(a)"},
      {isInfinite, "isinf(a)"},
      {isFinite, "isfinite(a)"},
  };
  for (const Unary& row : table) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{3, 5, 7}}) {
      cases.push_back({ND(row.function(a)), row.numpy, {real(shape, row.low, row.high)}});
    }
  }
}

void addBroadcasting(OpCases& cases) {
  struct Binary {
    Tensor (*function)(const Operand&, const Operand&);
    const char* numpy;
    const char* ofIntegers = nullptr;
    double low = -2;
  };
  const std::vector<Binary> table{
      {add, "a + b", "a + b"},
      {sub, "a - b", "a - b"},
      {mul, "a * b", "a * b"},
      {div, "a / b", "trunc(a / b)"},
      {rsub, "b - a", "b - a"},
      {rdiv, "b / a", nullptr, 0.25},
      {floorDiv, "a // b", "a // b"},
      {floorMod, "a % b", "a % b"},
      {mod, "fmod(a, b)", "fmod(a, b)"},
      {pow, "a ** b", "a ** b", 0.25},
      {atan2, "arctan2(a, b)"},
      {minimum, "minimum(a, b)", "minimum(a, b)"},
      {maximum, "maximum(a, b)", "maximum(a, b)"},
      {equal, "a == b", "a == b"},
      {notEqual, "a != b", "a != b"},
      {less, "a < b", "a < b"},
      {lessEqual, "a <= b", "a <= b"},
      {greater, "a > b", "a > b"},
      {greaterEqual, "a >= b", "a >= b"},
  };
  const Shape full{3, 4, 5};
  for (const Binary& row : table) {
    const auto add = [&](const char* numpy, const Input& first, const Input& second) {
      cases.push_back({ND(row.function(a, b)), numpy, {first, second}});
    };
    for (const Axes& axes : axisSets()) {
      Shape narrow = full;
      for (const int64_t axis : axes) narrow[axis] = 1;
      add(row.numpy, real(full, row.low), positive(narrow));
      if (!axes.empty()) add(row.numpy, real(narrow, row.low), positive(full));
    }
    add(row.numpy, real({3, 1, 5}, row.low), positive({4, 1}));
    add(row.numpy, real({0, 5}, row.low), positive({}));
    if (row.ofIntegers != nullptr) add(row.ofIntegers, whole(full, -6, 7), whole({4, 1}, 1, 5));
  }
}

void addOtherMath(OpCases& cases) {
  const Input x = real({3, 4, 5});
  const Input negative = real({4, 1}, -2, -0.25);
  const OpCases rows{
      {ND(floorDiv(a, b)), "a // b", {x, negative}},
      {ND(floorMod(a, b)), "a % b", {x, negative}},
      {ND(floorMod(a, b)), "a % b", {whole({3, 4}, -9, 9), whole({4}, -4, 0)}},
      {ND(pow(a, 3)), "a ** 3", {x}},
      {ND(2 - a / 4 * -b), "2 - a / 4 * -b", {x, negative}},
      {ND(clip(a, -1, 0.5)), "clip(a, -1, 0.5)", {x}},
      {ND(clip(a, b, c)), "clip(a, b, c)", {x, negative, positive({5})}},
      {ND(where(a, b, c)), "where(a, b, c)", {flags({3, 1, 5}), x, negative}},
      {ND(logicalAnd(a, b)), "a & b", {flags({3, 5}), flags({5})}},
      {ND(logicalOr(a, b)), "a | b", {flags({3, 5}), flags({5})}},
      {ND(logicalXor(a, b)), "a ^ b", {flags({3, 5}), flags({5})}},
      {ND(logicalNot(a)), "~a", {flags({3, 5})}},
      {ND(leakyRelu(a)), "F.leaky_relu(a)", {x}},
      {ND(leakyRelu(a, b)), "where(a > 0, a, a * b)", {x, negative}},
      {ND(elu(a, 0.7)), "F.elu(a, 0.7)", {x}},
      {ND(gelu(a)), "F.gelu(a)", {x}},
      {ND(gelu(a, GeluForm::Tanh)), "F.gelu(a, approximate='tanh')", {x}},
      {ND(gelu(a, GeluForm::Sigmoid)), "a * F.sigmoid(1.702 * a)", {x}},
      {ND(slopeOfSine(a)), "cos(a)", {x}},
      {ND(stopGradient(a)), "a", {x}, Gradient::Skipped},
      {ND(a.castTo(DataType::Int16)), "trunc(a)", {real({7}, -9, 9)}},
      {ND(a * b), "a * b", {x, whole({5}, -3, 3)}},
  };
  cases.insert(cases.end(), rows.begin(), rows.end());
}

void addLinearAlgebra(OpCases& cases) {
  const std::vector<std::pair<Shape, Shape>> products{
      {{3, 4}, {4, 5}},      {{4}, {4, 5}},    {{3, 4}, {4}},    {{4}, {4}},       {{2, 3, 4}, {4, 5}},
      {{3, 4}, {2, 4, 5}},   {{0, 4}, {4, 5}}, {{3, 0}, {0, 5}}, {{1, 7}, {7, 1}}, {{2, 1, 3, 4}, {3, 4, 2}},
      {{67, 131}, {131, 35}}};
  for (const auto& [left, right] : products) cases.push_back({ND(matmul(a, b)), "a @ b", {real(left), real(right)}});

  const Input matrices = real({2, 4, 4}, -1, 1);
  const auto dominant = [](const Tensor& a) { return a + 4 * eye(4, a.dtype()); };
  const OpCases rows{
      {ND(matmul(a, b)), "a @ b", {whole({3, 4}, -5, 5), whole({4, 2}, -5, 5)}},
      {ND(matmul(a.transpose(), b.transpose())), "a.T @ b.T", {real({4, 3}), real({5, 4})}},
      {ND(Tensors{lu(a).factors, lu(a, DataType::Int32).permutation}), "lu(a)", {matrices}},
      {ND(cholesky(dominant(a))), "linalg.cholesky(a + 4 * eye(4))", {matrices}},
      {ND(solve(dominant(a), b)), "linalg.solve(a + 4 * eye(4), b)", {matrices, real({3, 1, 4, 2})}},
      {ND(solve(dominant(a), b)), "linalg.solve(a + 4 * eye(4), b)", {matrices, real({4})}},
      {ND(inverse(dominant(a))), "linalg.inv(a + 4 * eye(4))", {matrices}},
      {ND(determinant(a)), "linalg.det(a)", {matrices}},
      {ND(determinant(a)), "linalg.det(a)", {real({2, 0, 0})}},
      {ND(square(svd(a, true).u)), "linalg.svd(a).U ** 2", {real({4, 3})}, Gradient::Skipped},
  };
  cases.insert(cases.end(), rows.begin(), rows.end());

  // The vectors are squared, since their signs are a matter of choice.
  for (const Shape& shape : std::vector<Shape>{{2, 3, 3}, {4, 2}, {2, 4}}) {
    cases.push_back({ND(svd(a).values), "linalg.svdvals(a)", {real(shape)}});
    cases.push_back({ND(square(svd(a).u)), "linalg.svd(a, False).U ** 2", {real(shape)}});
    cases.push_back({ND(square(svd(a).v)), "linalg.svd(a, False).Vh.mT ** 2", {real(shape)}});
  }
}

void addSpecialAndBits(OpCases& cases) {
  const Input numbers = whole({3, 4}, -100, 100);
  const Input counts = whole({4}, 0, 32);
  const OpCases rows{
      {ND(lgamma(a)), "special.gammaln(a)", {positive({3, 4})}},
      {ND(digamma(a)), "special.digamma(a)", {positive({3, 4})}},
      {ND(polygamma(2, a)), "-2 * special.zeta(3 + 0 * a, a)", {positive({3, 4})}},
      {ND(zeta(2.5, a)), "special.zeta(2.5 + 0 * a, a)", {positive({3, 4})}},
      {ND(igamma(2, a)), "1 - (1 + a) * exp(-a)", {positive({3, 4})}},
      {ND(igammac(0.5, a)), "special.erfc(sqrt(a))", {positive({3, 4})}},
      {ND(betainc(2, 3, a)), "6 * a**2 - 8 * a**3 + 3 * a**4", {real({3, 4}, 0.1, 0.9)}},
      {ND(Tensors{bitwiseAnd(a, b), bitwiseOr(a, b), bitwiseXor(a, b)}), "a & b, a | b, a ^ b", {numbers, numbers}},
      {ND(Tensors{shiftLeft(a, b), shiftRight(a, b)}), "a << b, a >> b", {numbers, counts}},
      {ND(Tensors{shiftLeft(a, 70), shiftRight(a, 70)}), "a << 70, a >> 70", {numbers}},
      {ND(bitcast(a, DataType::UInt8)), "a[..., None].view(uint8)", {numbers}},
      {ND(bitcast(a, DataType::Int64)), "a.view(int64)[..., 0]", {whole({3, 2}, 0, 100)}},
      {ND(toIndices(a, 3, "ids")), "a", {whole({2, 3}, 0, 3)}},
      {ND(nonZero(a)), "argwhere(a)", {flags({3, 4, 2})}},
  };
  cases.insert(cases.end(), rows.begin(), rows.end());
}

const AddCases kUnary(addUnary);
const AddCases kBroadcasting(addBroadcasting);
const AddCases kOtherMath(addOtherMath);
const AddCases kLinearAlgebra(addLinearAlgebra);
const AddCases kSpecialAndBits(addSpecialAndBits);

}  // namespace
}  // namespace dl4cpp::nd::test
