#include "nd/ops/op_cases.h"

namespace dl4cpp::nd::test {
namespace {

const Input kBlock = real({3, 4, 5});

/// NumPy's keyword arguments for the same reduction.
std::string over(const Axes& axes, bool keepDims = false) {
  return str("axis=", axes.empty() ? "None" : str("tuple(", axes, ")"), keepDims ? ", keepdims=True" : "");
}

template <auto kFunction, Estimate kEstimate>
Tensor estimated(const Tensor& x, Axes axes, bool keepDims) {
  return kFunction(x, std::move(axes), kEstimate, keepDims);
}

template <auto kFunction>
Tensor position(const Tensor& x, Axes axes, bool keepDims) {
  return kFunction(x, std::move(axes), keepDims, DataType::Int32);
}

void addReductions(OpCases& cases) {
  struct Row {
    Tensor (*function)(const Tensor&, Axes, bool);
    const char* numpy;  ///< Up to the keyword arguments.
    Input input = kBlock;
  };
  const std::vector<Row> table{
      {sum, "sum(a"},
      {mean, "mean(a"},
      {prod, "prod(a", real({3, 4, 5}, 0.7, 1.4)},
      {min, "min(a"},
      {max, "max(a"},
      {all, "all(a", whole({3, 4, 5}, 0, 9)},
      {any, "any(a", flags({3, 4, 5})},
      {logSumExp, "logaddexp.reduce(a"},
      {estimated<variance, Estimate::Sample>, "var(a, ddof=1"},
      {estimated<variance, Estimate::Population>, "var(a"},
      {estimated<standardDeviation, Estimate::Sample>, "std(a, ddof=1"},
      {estimated<standardDeviation, Estimate::Population>, "std(a"},
      {norm1, "linalg.vector_norm(a, ord=1"},
      {norm2, "linalg.vector_norm(a"},
      {normMax, "linalg.vector_norm(a, ord=inf"},
      {position<argMax>, "first_largest(a"},
      {position<argMin>, "first_largest(-a"},
      {position<argAbsMax>, "first_largest(abs(a)"},
      {position<argAbsMin>, "first_largest(-abs(a)"},
  };
  for (const Row& row : table) {
    const auto add = [&](const Input& input, const Axes& axes, bool keepDims) {
      const std::string numpy = str(row.numpy, ", ", over(axes, keepDims), ")");
      cases.push_back({ND(row.function(a, axes, keepDims)), numpy, {input}});
    };
    for (const Axes& axes : axisSets()) add(row.input, axes, false);
    add(row.input, {-1, 0}, true);
    add(whole({3, 4, 5}, -3, 4), {1}, false);
    add(real({0, 3}), {1}, false);
  }

  // Long enough for several threads, with ragged ends for vector loops.
  for (const Row& row : {table[0], table[3], table[4], table[15], table[16]}) {
    for (const Axes& axes : axisSets()) {
      cases.push_back({ND(row.function(a, axes, false)),
                       str(row.numpy, ", ", over(axes), ")"),
                       {real({7, 75, 131})},
                       Gradient::Skipped});
    }
  }

  const OpCases rows{
      {ND(sum(a)), "a", {real({})}},
      {ND(max(a)), "a", {real({})}},
      {ND(argMax(a)), "a.argmax()", {whole({40000}, 0, 5000)}},
      {ND(argMax(a)), "0", {real({})}},
      {ND(sum(a, {0})), "a.sum(0)", {real({0, 3})}},
      {ND(prod(a, {0})), "a.prod(0)", {real({0, 3})}},
      {ND(norm2(a)), "0", {real({0, 3})}},
      {ND(Tensors{all(a), any(a)}), "True, False", {flags({0})}},
      {ND(sum(a, {1, 3})), "a.sum((1, 3))", {real({2, 3, 2, 3, 2})}},
      {ND(sum(a)), "a.sum()", {flags({3, 4})}},
      {ND(logSumExp(a, {1})), "logaddexp.reduce(a, axis=1)", {real({3, 4}, 800, 804)}},
  };
  cases.insert(cases.end(), rows.begin(), rows.end());
}

void addDistances(OpCases& cases) {
  struct Row {
    Tensor (*function)(const Tensor&, const Tensor&, Axes, bool);
    const char* numpy;  ///< With `total` as the sum over the axes.
    Input input = kBlock;
  };
  const std::vector<Row> table{
      {manhattanDistance, "total(abs(a - b))"},
      {euclideanDistance, "sqrt(total((a - b) ** 2))"},
      {cosineSimilarity, "total(a * b) / sqrt(total(a * a) * total(b * b))"},
      {cosineDistance, "1 - total(a * b) / sqrt(total(a * a) * total(b * b))"},
      {jaccardDistance, "1 - total(minimum(a, b)) / total(maximum(a, b))", positive({3, 4, 5})},
  };
  for (const Axes& axes : axisSets()) {
    for (const Row& row : table) {
      const std::string numpy = str("(lambda total: ", row.numpy, ")(lambda x: sum(x, ", over(axes), "))");
      cases.push_back({ND(row.function(a, b, axes, false)), numpy, {row.input, row.input}});
    }
    cases.push_back({ND(hammingDistance(floor(a), floor(b), axes)),
                     str("mean(floor(a) != floor(b), ", over(axes), ")"),
                     {kBlock, kBlock}});
  }
}

void addScans(OpCases& cases) {
  for (const int64_t axis : {0, 1, -1}) {
    for (const bool exclusive : {false, true}) {
      for (const bool reversed : {false, true}) {
        const std::string arguments = str(", a, ", axis, ", ", int{exclusive}, ", ", int{reversed}, ")");
        cases.push_back(
            {ND(cumsum(a, axis, {exclusive, reversed})), "scan(add" + arguments, {kBlock}, Gradient::InEveryLayout});
        cases.push_back({ND(cumprod(a, axis, {exclusive, reversed})), "scan(multiply" + arguments, {kBlock}});
      }
    }
  }
  cases.push_back({ND(cumsum(a, 0)), "a.cumsum(0)", {whole({5, 2}, -9, 9)}});
  cases.push_back({ND(cumsum(a, 1)), "a.cumsum(1)", {real({2, 40, 600})}, Gradient::Skipped});
  cases.push_back({ND(cumsum(a, 1)), "a", {real({3, 0})}});
}

void addLosses(OpCases& cases) {
  const std::vector<std::pair<decltype(&mseLoss), const char*>> losses{
      {mseLoss, "(a - b) ** 2 / 5"}, {l1Loss, "abs(a - b)"}, {l2Loss, "(a - b) ** 2"}, {mcxentLoss, "-b * log(a)"}};
  const std::vector<std::pair<LossReduction, const char*>> reductions{
      {LossReduction::None, ".sum(1)"},
      {LossReduction::Sum, ".sum()"},
      {LossReduction::MeanByWeight, ".sum() / (w + 0 * a).mean(1).sum()"},
      {LossReduction::MeanByNonZeroCount, ".sum() / (w + 0 * a != 0).mean(1).sum()"}};
  const Input values = real({4, 5}, 0.1, 1);
  for (const auto& loss : losses) {
    for (const auto& reduction : reductions) {
      const auto run = ND(loss.first(a, b, c, reduction.first));
      const std::string formula = str("(lambda w: (w * (", loss.second, "))", reduction.second, ")");
      cases.push_back({run, formula + "(1)", {values, values}});
      for (const Shape& shape : {Shape{4, 1}, Shape{1, 5}, Shape{4, 5}}) {
        cases.push_back({run, formula + "(c)", {values, values, flags(shape)}});
        cases.push_back({run, formula + "(c)", {values, values, positive(shape)}});
      }
    }
  }
}

const AddCases kReductions(addReductions);
const AddCases kDistances(addDistances);
const AddCases kScans(addScans);
const AddCases kLosses(addLosses);

}  // namespace
}  // namespace dl4cpp::nd::test
