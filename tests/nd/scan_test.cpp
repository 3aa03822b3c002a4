// A scan that is a loop, against the same steps written out one after another.
#include "dl4cpp/nd/internal/scan.h"

#include <gmock/gmock.h>

#include "nd/agreement.h"
#include "nd/vector_widths.h"

namespace dl4cpp::nd::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

/// Takes the state [B, n], one step's input, and all inputs of the computation, and gives the next state.
using Cell = std::function<Tensor(const Tensor& h, const Tensor& x, const Tensors& in)>;

/// The first two inputs are the sequence and the initial state. The result has every state, and the last once more.
Computation scanned(const Cell& cell) {
  return [=](const Tensors& in) {
    const auto step = [&](const Tensors& carry, const Tensors& x) -> ScanResult {
      const Tensor next = cell(carry[0], x[0], in);
      return {{next}, {next}};
    };
    const auto [last, states] = scan(step, {in[1]}, {in[0]});
    return concat({states[0], last[0].expandDims(0)}, 0);
  };
}

Computation writtenOut(const Cell& cell) {
  return [=](const Tensors& in) {
    Tensors states;
    for (int64_t t = 0; t < in[0].dim(0); ++t)
      states.push_back(cell(t == 0 ? in[1] : states.back(), in[0].select(0, t), in));
    states.push_back(states.back());
    return stack(states);
  };
}

Tensors drawn(const std::vector<Shape>& shapes) {
  Random random(1);
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(random.normal(shape, 0, 0.3, DataType::Float64));
  return inputs;
}

void expectSame(const Tensors& actual, const Tensors& expected) {
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_LT(normMax(actual[i] - expected[i]).item(), 1e-10) << "result " << i;
}

/// Checks results and gradients, and returns the kernels that ran on two threads.
std::vector<std::string> kernelsOf(const std::vector<Shape>& shapes, const Cell& cell) {
  const Tensors inputs = drawn(shapes);
  const Tensors expected = resultAndGradients(writtenOut(cell), inputs);
  expectSame(resultAndGradients(scanned(cell), inputs), expected);
  {
    const ExecutionScope scope({.referenceKernels = true});
    expectSame(resultAndGradients(scanned(cell), inputs), expected);
  }
  const Agreement agreement(shapes, scanned(cell));
  atEachVectorWidth([&](int64_t) {
    for (const int threads : {1, 3, 8}) agreement.check(threads);
  });
  return agreement.check(2);
}

// Weights are scaled down, since a chaotic cell would blow up the rounding errors of float32.

Tensor gatedCell(const Tensor& h, const Tensor& x, const Tensors& in) {
  const Tensors z = split(x + linear(h, in[2] * 0.2, in[3]), 2, 1);
  return h + sigmoid(z[0]) * (tanh(z[1]) - h);
}

TEST(Scan, ThreadsTakeTheirOwnRowsAndTheWeightGradientIsOneProduct) {
  // The weights have as many rows as the batch, which must not get them cut.
  const auto kernels = kernelsOf({{25, 37, 74}, {37, 37}, {37, 74}, {74}}, gatedCell);
  EXPECT_THAT(kernels, Contains("scan: loop by rows"));
  EXPECT_THAT(kernels, Not(Contains("scan: loop")));
  EXPECT_THAT(kernels, Contains(HasSubstr("37x925x74")));
}

TEST(Scan, AnInvariantMayHaveRowsOrServeTwice) {
  const Cell cell = [](const Tensor& h, const Tensor& x, const Tensors& in) {
    const Tensor weights = in[2] * 0.2;
    return tanh(linear(tanh(x + linear(h * in[3], weights)), weights) + h * in[4] * 0.5);
  };
  EXPECT_THAT(kernelsOf({{30, 21, 40}, {21, 40}, {40, 40}, {21, 40}, {40}}, cell), Contains("scan: loop by rows"));
}

TEST(Scan, RowsThatAffectOneAnotherStayTogether) {
  const std::vector<Cell> cells{
      [](const Tensor& h, const Tensor& x, const Tensors& in) { return tanh(x + matmul(in[2], h) * 0.3); },
      [](const Tensor& h, const Tensor& x, const Tensors& in) { return tanh(x + h.transpose() * in[2]); },
      [](const Tensor& h, const Tensor& x, const Tensors& in) { return tanh(x + h.slice(0, -1, kEnd, -1) * in[2]); },
      [](const Tensor& h, const Tensor& x, const Tensors& in) { return tanh(x * in[2] + h - mean(h, {0})); },
  };
  for (const Cell& cell : cells) {
    EXPECT_THAT(kernelsOf({{40, 32, 32}, {32, 32}, {32, 32}}, cell), Not(Contains("scan: loop by rows")));
  }
}

TEST(Scan, AStepMayIgnoreWhatItIsGiven) {
  const std::vector<Shape> shapes{{5, 9, 4}, {9, 4}, {9, 4}};
  kernelsOf(shapes, [](const Tensor& h, const Tensor&, const Tensors&) { return h; });
  kernelsOf(shapes, [](const Tensor&, const Tensor& x, const Tensors&) { return x; });
  kernelsOf(shapes, [](const Tensor&, const Tensor&, const Tensors& in) { return in[2]; });
}

TEST(Scan, ACarryOfIntegersDoesNotStopTheGradient) {
  const Function slope([](Tracer&, const Tensors& in) {
    const auto step = [](const Tensors& count, const Tensors& x) -> ScanResult {
      return {{count[0] + 1}, {square(x[0])}};
    };
    return gradients(sum(scan(step, {zeros({}, DataType::Int64)}, in).outputs[0]), in);
  });
  const Tensors x = drawn({{5, 3}});
  expectSame(slope(x), {2 * x[0]});
}

TEST(Scan, HasSecondDerivatives) {
  const auto slopeOf = [](const Computation& computation) -> Computation {
    return [=](const Tensors& in) { return gradients(sum(square(computation(in))), {in[2]})[0]; };
  };
  const Tensors inputs = drawn({{4, 3, 10}, {3, 5}, {5, 10}, {10}});
  expectSame(resultAndGradients(slopeOf(scanned(gatedCell)), inputs),
             resultAndGradients(slopeOf(writtenOut(gatedCell)), inputs));
}

TEST(Scan, MayHoldAnother) {
  const auto twice = [](Computation (*loop)(const Cell&)) {
    return loop([=](const Tensor& h, const Tensor& x, const Tensors& in) {
      return loop(gatedCell)({stack({x, x * 2, -x}), h, in[2], in[3]}).select(0, -1);
    });
  };
  const Tensors inputs = drawn({{4, 3, 10}, {3, 5}, {5, 10}, {10}});
  expectSame(resultAndGradients(twice(scanned), inputs), resultAndGradients(twice(writtenOut), inputs));
}

TEST(Scan, AStepThatDrawsGetsNewNumbersEachTime) {
  const Function walk([](Tracer&, const Tensors& in) {
    Random random(1);
    return Tensors{scanned([&](const Tensor&, const Tensor& x, const Tensors&) { return x + random.normal({8}); })(in)};
  });
  const Tensor states = walk({zeros({2, 8}), zeros({8})})[0];
  EXPECT_GT(normMax(states.select(0, 0) - states.select(0, 1)).item(), 0.1);
}

TEST(Scan, AStepMayAskForAValue) {
  const Cell cell = [](const Tensor& h, const Tensor& x, const Tensors&) {
    return sum(x).eval().item() > 0 ? h + x : h * x;
  };
  const Tensors inputs = drawn({{6, 4}, {4}});
  expectSame(resultAndGradients(scanned(cell), inputs), resultAndGradients(writtenOut(cell), inputs));
}

TEST(Scan, ThePlanDoesNotGrowWithTheLength) {
  const auto callsFor = [](int64_t steps) {
    Tensors inputs = drawn({{steps, 3, 10}, {3, 5}, {5, 10}, {10}});
    Profiler profiler;
    const ExecutionScope scope({.profiler = &profiler});
    resultAndGradients(scanned(gatedCell), inputs);
    int64_t calls = 0;
    for (const Profiler::Entry& entry : profiler.entries()) calls += entry.calls;
    return calls;
  };
  EXPECT_LE(callsFor(2000), callsFor(200));
}

}  // namespace
}  // namespace dl4cpp::nd::test
