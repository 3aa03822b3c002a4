// The checks that every op case goes through.
#include <algorithm>
#include <map>
#include <sstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/gradient_check.h"
#include "nd/ops/op_cases.h"
#include "nd/tensors.h"

namespace dl4cpp::nd::test {
namespace {

constexpr double kFloat32Tolerance = 2e-5;

/// Irregular weights, so that a weighted sum changes if any element is wrong or out of place.
Tensor weightsFor(const Shape& shape) {
  return sin(square(arange(0, elementCount(shape), 1, DataType::Float64)) + 1).reshape(shape);
}

Tensor weightedSum(const Tensors& outputs) {
  Tensor total = scalar(0, DataType::Float32);
  for (const Tensor& output : outputs) {
    if (isReal(output)) total = total + sum(output * weightsFor(output.shape()).castTo(output.dtype()));
  }
  return total;
}

Tensor deviation(const Tensors& outputs) {
  Tensors rows;
  for (const Tensor& output : outputs) rows.push_back(output.reshape({-1}));
  return standardDeviation(concat(rows, 0));
}

/// The case's outputs, followed by its gradients if it has any.
Function compiled(const OpCase& opCase) {
  return Function([&opCase](Tracer&, const Tensors& inputs) {
    Tensors results = opCase(inputs);
    Tensors reals;
    std::ranges::copy_if(inputs, std::back_inserter(reals), isReal);
    if (opCase.gradient == Gradient::Skipped || reals.empty()) return results;
    std::ranges::copy(gradients(weightedSum(results), reals), std::back_inserter(results));
    return results;
  });
}

void expectClose(const Tensors& actual, const Tensors& expected, double tolerance) {
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(areClose(actual.at(i), expected[i], tolerance)) << "in result " << i;
  }
}

TEST(OpTable, ValuesMatchNumPy) {
  const DataTypeScope doubles(DataType::Float64);
  std::map<std::string, std::string> expected;
  std::istringstream file(readFile("tests/nd/ops/expected.txt"));
  for (std::string key; file >> key;) std::getline(file, expected[key]);

  forEachCase([&](const OpCase& opCase) {
    ASSERT_TRUE(expected.contains(opCase.key())) << "run tests/nd/ops/make_expected.py";
    std::istringstream line(expected[opCase.key()]);
    for (const Tensor& output : opCase(opCase.drawInputs())) {
      std::string shape;
      double total = 0;
      ASSERT_TRUE(line >> shape >> total);
      std::string found = str(output.shape());
      std::erase(found, ' ');
      ASSERT_EQ(found, shape);
      const Tensor terms = output.castTo(DataType::Float64) * weightsFor(output.shape());
      EXPECT_NEAR(sum(terms).item(), total, 1e-11 * (1 + norm1(terms).item()));
    }
    EXPECT_TRUE(line.eof()) << "outputs are missing";
  });
}

TEST(OpTable, GradientsMatchFiniteDifferences) {
  forEachCase([](const OpCase& opCase) {
    const Tensors inputs = opCase.drawInputs();
    if (opCase.gradient == Gradient::Skipped || std::ranges::none_of(inputs, isReal)) return;
    const int64_t most = inputs[0].size() > 60 ? 12 : 60;
    const GradientCheck check = checkGradients([&](const Tensors& xs) { return weightedSum(opCase(xs)); }, inputs,
                                               {.minAbsoluteError = 1e-7, .maxPerInput = most});
    EXPECT_TRUE(check.passed()) << toString(check);
  });
}

TEST(OpTable, ShapeOpsHaveRightGradientsInEveryLayout) {
  forEachCase([](const OpCase& opCase) {
    if (opCase.gradient != Gradient::InEveryLayout) return;
    for (const std::string& layout : kLayouts) {
      const GradientCheck check = checkGradients([&](const Tensors& xs) { return deviation(opCase(xs)); },
                                                 inLayout(opCase.drawInputs(), layout));
      EXPECT_TRUE(check.passed()) << layout << ": " << toString(check);
    }
  });
}

TEST(OpTable, ViewsGiveWhatCompactCopiesGive) {
  forEachCase([](const OpCase& opCase) {
    for (const DataType dtype : {DataType::Float32, DataType::Float64}) {
      const DataTypeScope defaults(dtype);
      const Tensors inputs = withFloats(opCase.drawInputs(), dtype);
      const Tensors expected = opCase(inputs);
      for (const std::string& layout : kLayouts) {
        SCOPED_TRACE(str(dtype, " in layout ", layout));
        expectClose(opCase(inLayout(inputs, layout)), expected, dtype == DataType::Float32 ? kFloat32Tolerance : 1e-13);
      }
    }
  });
}

TEST(OpTable, FastAndCompiledKernelsMatchTheReference) {
  forEachCase([](const OpCase& opCase) {
    const DataTypeScope defaults(DataType::Float64);
    const Tensors doubles = opCase.drawInputs();
    const Tensors floats = withFloats(doubles, DataType::Float32);
    const Function function = compiled(opCase);
    Tensors reference;
    {
      const ExecutionScope scope({.optimize = false, .referenceKernels = true});
      reference = function(doubles);
      SCOPED_TRACE("the reference kernels");
      expectClose(reference, opCase(doubles), 1e-13);
      expectClose(function(floats), reference, kFloat32Tolerance);
    }
    expectClose(function(doubles), reference, 1e-12);
    expectClose(reference, opCase(floats), kFloat32Tolerance);
    for (const char* layout : {"c", "permuted", "stepped"}) {
      SCOPED_TRACE(str("compiled for float32 in layout ", layout));
      expectClose(function(inLayout(floats, layout)), reference, kFloat32Tolerance);
    }
  });
}

TEST(OpTable, HalvesStayHalvesAndAreAsRightAsTheirPrecision) {
  forEachCase([](const OpCase& opCase) {
    for (const auto& [dtype, tolerance] : {std::pair{DataType::Float16, 2e-3}, std::pair{DataType::BFloat16, 2e-2}}) {
      SCOPED_TRACE(toString(dtype));
      const Tensors halves = withFloats(opCase.drawInputs(), dtype);
      if (std::ranges::none_of(halves, isReal)) return;
      const Tensors expected = opCase(withFloats(halves, DataType::Float64));
      const Tensors actual = opCase(halves);
      expectClose(actual, expected, tolerance);
      for (size_t i = 0; i < actual.size(); ++i) {
        EXPECT_EQ(actual[i].dtype(), expected[i].dtype() == DataType::Float64 ? dtype : expected[i].dtype());
      }
    }
  });
}

}  // namespace
}  // namespace dl4cpp::nd::test
