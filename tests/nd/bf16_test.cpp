// The kernels of `Precision::BFloat16`, against float64 on operands that were rounded beforehand.
#include <gmock/gmock.h>

#include "cpu/cpu_features.h"
#include "nd/agreement.h"
#include "nd/tensors.h"
#include "nd/vector_widths.h"

namespace dl4cpp::nd::test {
namespace {

using cpu::Arithmetic;

Tensor roundedDoubles(const Tensor& x) { return x.castTo(DataType::BFloat16).castTo(DataType::Float64); }

/// Returns the result and both gradients, which are three different GEMMs or convolutions.
Function inAllDirections(const Computation& computation, const Tensor& slope) {
  return Function([=](Tracer&, const Tensors& in) {
    Tensors all = gradients(sum(computation(in) * slope), in);
    all.push_back(computation(in));
    return all;
  });
}

void expectBf16(const std::vector<Shape>& shapes, const Computation& computation) {
  SCOPED_TRACE(str(shapes));
  Random random(4);
  const auto draw = [&](const Shape& shape) { return random.normal(shape, 0, 3, DataType::Float32); };
  const Tensors inputs{draw(shapes[0]), draw(shapes[1])};
  const Function function = inAllDirections(computation, round(draw(computation(inputs).shape())));
  const auto compare = [&](const Tensors& operands, double tolerance) {
    const Tensors expected = function({roundedDoubles(operands[0]), roundedDoubles(operands[1])});
    Profiler profiler;
    const ExecutionScope scope({.threads = 3, .precision = Precision::BFloat16, .profiler = &profiler});
    const Tensors actual = function(operands);
    for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(areClose(actual[i], expected[i], tolerance)) << i;
    int64_t bf16Calls = 0;
    for (const Profiler::Entry& entry : profiler.entries()) {
      if (entry.kernel.ends_with(" bf16") && !entry.kernel.starts_with("pack")) bf16Calls += entry.calls;
    }
    EXPECT_EQ(bf16Calls, 3) << profiler.report();
  };
  // A float32 kernel, which would not round its operands, is about 2e-3 away.
  compare(inputs, 2e-5);
  // Small whole numbers are rounded neither on the way in nor in their sums.
  compare({round(inputs[0]), round(inputs[1])}, 0);
}

void expectBf16Kernels() {
  expectBf16({{131, 701}, {701, 93}}, [](const Tensors& x) { return linear(x[0], x[1]); });
  expectBf16({{300, 801}, {801, 270}}, [](const Tensors& x) { return linear(x[0], x[1]); });
  expectBf16({{19, 4401}, {4401, 131}}, [](const Tensors& x) { return linear(x[0], x[1]); });
  expectBf16({{601, 75}, {75, 50}}, [](const Tensors& x) { return linear(x[0], x[1]); });
  expectBf16({{7, 20, 12, 11}, {50, 20, 4, 4}}, [](const Tensors& x) { return convolution(x[0], x[1]); });
  expectBf16({{5, 16, 20, 20}, {10, 16, 3, 3}},
             [](const Tensors& x) { return convolution(x[0], x[1], {}, {.padBefore = {1, 1}, .padAfter = {1, 1}}); });
}

/// Follows the recurrence for two steps. The second multiplies a rounded state by rounded weights.
void expectBf16Lstm() {
  constexpr int64_t kSize = 19;
  Random random(5);
  const Tensor x = random.normal({6, 3, 2});
  const Tensor weights = random.normal({3, 4 * kSize});
  const Tensor recurrent = random.normal({kSize, 4 * kSize});
  const ExecutionScope scope({.precision = Precision::BFloat16});
  const Tensor output = lstm(x, weights, recurrent, {}).output;

  Tensor hidden = zeros({6, kSize}, DataType::Float64);
  Tensor cell = hidden;
  for (int64_t step = 0; step < 2; ++step) {
    const Tensor fromInput = matmul(x.select(2, step).castTo(DataType::Float64), weights);
    const Tensors gates = split(fromInput + matmul(hidden, roundedDoubles(recurrent)), 4, 1);
    cell = cell * sigmoid(gates[1]) + tanh(gates[0]) * sigmoid(gates[3]);
    EXPECT_TRUE(areClose(output.select(2, step), tanh(cell) * sigmoid(gates[2]), 2e-5)) << "step " << step;
    hidden = roundedDoubles(output.select(2, step));
  }
}

TEST(BFloat16, OurKernelsUnderEmulation) {
  const TargetScope baseline(HWY_STATIC_TARGET);
  const cpu::Bf16ArithmeticScope ours(Arithmetic::PackedBf16);
  expectBf16Kernels();
  expectBf16Lstm();
}

TEST(BFloat16, OurKernelsOnTheInstructions) {
  if (!hasBFloat16Hardware() || (hwy::SupportedTargets() & (HWY_AVX3_ZEN4 | HWY_AVX3_SPR)) == 0) {
    GTEST_SKIP() << "needs bfloat16 instructions";
  }
  // Highway offers this target only on AMD's processors, but Intel's Sapphire Rapids has all of its instructions.
  const TargetScope native(hwy::SupportedTargets() | HWY_AVX3_ZEN4);
  const cpu::Bf16ArithmeticScope ours(Arithmetic::PackedBf16);
  expectBf16Kernels();
  expectBf16Lstm();
}

TEST(BFloat16, OneDnnsKernels) {
  if (!hasBFloat16Hardware()) GTEST_SKIP() << "needs bfloat16 instructions";
  const cpu::Bf16ArithmeticScope theirs(Arithmetic::OneDnn);
  expectBf16Kernels();
}

}  // namespace
}  // namespace dl4cpp::nd::test
