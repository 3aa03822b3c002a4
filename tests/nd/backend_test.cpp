// The CPU backend against the reference backend, and what the engine does alike for both.
#include <gmock/gmock.h>

#include "engine/trace.h"
#include "nd/agreement.h"
#include "nd/tensors.h"

namespace dl4cpp::nd::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::Field;
using testing::Not;

struct FusedCase {
  std::string op;
  std::vector<Shape> shapes;
  Computation computation;

  Tensors inputs(DataType dtype) const {
    Random random(5);
    Tensors arrays;
    for (const Shape& shape : shapes) arrays.push_back(random.normal(shape, 0, 0.5, DataType::Float32).castTo(dtype));
    return arrays;
  }
};

/// Gives a use of each fused op. The first input's first axis is the batch.
std::vector<FusedCase> fusedCases() {
  using X = const Tensors&;
  const Sliding padded{.stride = {2, 1}, .padBefore = {1, 0}, .padAfter = {0, 1}};
  const auto steps = [](X x) { return greater(array<float>({1, 0, 1, 1}), 0).broadcastTo({x[0].dim(0), 4}); };
  return {
      {"linear", {{3, 4, 2}, {4, 5}, {5}}, [](X x) { return linear(x[0], x[1], x[2]); }},
      {"convolution", {{2, 2, 4, 3}, {3, 2, 2, 2}, {3}}, [=](X x) { return convolution(x[0], x[1], x[2], padded); }},
      {"locally_connected",
       {{2, 2, 4, 3}, {6, 8, 3}, {3}},
       [=](X x) { return locallyConnected(x[0], x[1], x[2], {2, 2}, padded); }},
      {"max_pool", {{2, 2, 4, 3}}, [=](X x) { return maxPool(x[0], {3, 2}, padded); }},
      {"average_pool", {{2, 2, 4, 3}}, [=](X x) { return averagePool(x[0], {3, 2}, padded); }},
      {"batch_norm", {{4, 3, 2}, {3}, {3}}, [](X x) { return batchNorm(x[0], x[1], x[2], 0.1).output; }},
      {"layer_norm", {{2, 4, 3}, {4}, {4}}, [](X x) { return layerNorm(x[0], x[1], x[2], 1, 0.1); }},
      {"softmax", {{2, 5}}, [](X x) { return softmax(x[0]); }},
      {"softmax_cross_entropy", {{2, 5}}, [](X x) { return softmaxCrossEntropy(x[0], square(x[0]), 1); }},
      {"lstm_steps",
       {{2, 2, 4}, {2, 12}, {3, 12}, {12}},
       [=](X x) { return lstm(x[0], x[1], x[2], x[3], {}, steps(x)).output; }},
      {"attend", {{2, 4, 4}}, [=](X x) { return attention(x[0], sin(x[0]), cos(x[0]), 2, steps(x), true); }},
  };
}

/// Gives the squared length of the gradient of a function of the case's result.
Tensor gradientPenalty(const FusedCase& fused, const Tensors& inputs) {
  Tensor penalty = scalar(0, inputs[0].dtype());
  for (const Tensor& slope : gradients(sum(sin(fused.computation(inputs) + 1)), inputs))
    penalty = penalty + sum(square(slope));
  return penalty;
}

void expectAllClose(const Tensors& actual, const Tensors& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(areClose(actual[i], expected[i], tolerance)) << "result " << i;
}

TEST(Backends, TheCpuKeepsFusedOpsWholeAndAgreesWithTheirExpansions) {
  for (const FusedCase& fused : fusedCases()) {
    SCOPED_TRACE(fused.op);
    const auto runOn = [&](bool referenceKernels, Profiler& profiler) {
      const ExecutionScope scope({.referenceKernels = referenceKernels, .profiler = &profiler});
      return resultAndGradients(fused.computation, fused.inputs(DataType::Float32));
    };
    Profiler cpu;
    Profiler reference;
    expectAllClose(runOn(false, cpu), runOn(true, reference), 1e-5);
    EXPECT_THAT(cpu.entries(), Contains(Field(&Profiler::Entry::op, fused.op)));
    EXPECT_THAT(reference.entries(), Not(Contains(Field(&Profiler::Entry::op, fused.op))));
    EXPECT_THAT(reference.entries(), Each(Field(&Profiler::Entry::kernel, "reference")));
  }
}

TEST(Backends, ATraceIsTheSameWhicheverIsSelectedAndInEveryFloatingType) {
  for (const FusedCase& fused : fusedCases()) {
    const auto listing = [&](bool referenceKernels, DataType dtype) {
      const ExecutionScope scope({.referenceKernels = referenceKernels});
      const auto trace = std::make_shared<Trace>();
      Tensors inputs;
      for (const Shape& shape : fused.shapes) inputs.push_back(trace->input({dtype, shape}));
      gradients(sum(fused.computation(inputs)), inputs);
      std::vector<std::string> lines;
      for (const Trace::Node& node : trace->nodes()) {
        lines.push_back(
            str(node.op->name, " from ", node.inputs, " to ", node.outputs, ": ", toString(node.attributes)));
      }
      return lines;
    };
    const std::vector<std::string> expected = listing(false, DataType::Float32);
    EXPECT_THAT(expected, Contains(testing::StartsWith(fused.op + " from")));
    EXPECT_EQ(listing(true, DataType::Float32), expected);
    EXPECT_EQ(listing(false, DataType::Float64), expected);
  }
}

TEST(Backends, EachHasItsOwnPlan) {
  const Function function([](Tracer&, const Tensors& in) { return Tensors{softmax(in[0])}; });
  const Tensors x{ones({2, 3})};
  for (const bool referenceKernels : {false, true, false, true}) {
    Profiler profiler;
    const ExecutionScope scope({.referenceKernels = referenceKernels, .profiler = &profiler});
    function(x);
    EXPECT_EQ(std::ranges::count(profiler.entries(), "softmax", &Profiler::Entry::op), referenceKernels ? 0 : 1);
  }
  EXPECT_EQ(function.traceCount(), 2);
}

TEST(FusedOps, HaveSecondDerivativesInBothFloatingTypes) {
  for (const FusedCase& fused : fusedCases()) {
    SCOPED_TRACE(fused.op);
    const Function penalty([&](Tracer&, const Tensors& in) { return Tensors{gradientPenalty(fused, in)}; });
    const Function slopes([&](Tracer&, const Tensors& in) { return gradients(gradientPenalty(fused, in), in); });
    const Tensors doubles = fused.inputs(DataType::Float64);
    const Tensors expected = slopes(doubles);
    expectAllClose(slopes(fused.inputs(DataType::Float32)), expected, 1e-4);

    // Central differences give the slope along one random direction.
    constexpr double kStep = 1e-6;
    Random random(6);
    Tensors ahead;
    Tensors behind;
    double slope = 0;
    for (size_t i = 0; i < doubles.size(); ++i) {
      const Tensor direction = random.normal(doubles[i].shape(), 0, 1, DataType::Float64);
      ahead.push_back(doubles[i] + direction * kStep);
      behind.push_back(doubles[i] - direction * kStep);
      slope += sum(expected[i] * direction).item();
    }
    EXPECT_NEAR(slope, (penalty(ahead)[0].item() - penalty(behind)[0].item()) / (2 * kStep), 1e-6 * std::abs(slope));
  }
}

TEST(FusedOps, AnEmptyBatchGivesZeroGradients) {
  for (FusedCase& fused : fusedCases()) {
    SCOPED_TRACE(fused.op);
    fused.shapes[0][0] = 0;
    const Tensors results = resultAndGradients(fused.computation, fused.inputs(DataType::Float32));
    EXPECT_EQ(results[0].size(), 0);
    for (size_t i = 0; i < fused.shapes.size(); ++i) EXPECT_TRUE(results[i + 1].equals(zeros(fused.shapes[i]))) << i;
  }
}

TEST(FusedOps, ExpandWhereTheCpuHasNoKernelForTheirAttributes) {
  // Negative padding crops the input.
  const Sliding cropping{.padBefore = {-1, 0}, .padAfter = {0, -1}};
  const auto cropped = [](const Tensor& x) { return x.slice(2, 1).slice(3, 0, -1); };
  Random random(8);
  const Tensors inputs{random.normal({2, 3, 8, 7}), random.normal({4, 3, 2, 2})};
  const auto byPadding = [&](const Tensors& x) {
    return maxPool(relu(convolution(x[0], x[1], {}, cropping)), {2, 2}, cropping);
  };
  const auto bySlicing = [&](const Tensors& x) {
    return maxPool(cropped(relu(convolution(cropped(x[0]), x[1]))), {2, 2});
  };
  expectAllClose(resultAndGradients(byPadding, inputs), resultAndGradients(bySlicing, inputs), 1e-5);
}

}  // namespace
}  // namespace dl4cpp::nd::test
