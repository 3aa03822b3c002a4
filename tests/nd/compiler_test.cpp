#include <gtest/gtest.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

#include "compiler/constant_cache.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nd {
namespace {

constexpr int64_t kSide = 6;

/// Seeded ops on [2, 6, 6, 6] values, which reuse and rearrange one another so that fusion, layouts and in-place
/// updates all get in each other's way.
Tensors randomProgram(unsigned seed, Tracer& tracer, const Tensors& inputs, const Tensors& storage) {
  std::mt19937 engine(seed);
  Tensors states;
  for (const Tensor& array : storage) states.push_back(tracer.state(array));
  Tensors values = inputs;
  values.insert(values.end(), states.begin(), states.end());
  const auto pick = [&] {
    return values[values.size() - 1 - std::min(engine() % values.size(), engine() % values.size())];
  };
  const Sliding same{.padBefore = {1, 1}, .padAfter = {1, 1}};
  const Tensor filters = Random(seed).normal({kSide, kSide, 3, 3}, 0, 0.1);

  using X = const Tensor&;
  const std::vector<std::function<Tensor(X, X)>> steps{
      [](X a, X b) { return (a + b) * 0.5; },
      [](X a, X b) { return tanh(a) * b; },
      [](X a, X) { return relu(a); },
      [](X a, X b) { return where(greater(a, 0), a, b); },
      [](X a, X) { return a.transpose(1, 3); },
      [](X a, X) { return reverse(a, {2}); },
      [](X a, X b) { return a - mean(b, {0, 2}, /*keepDims=*/true); },
      [](X a, X b) { return concat({a.slice(3, 1), b.slice(3, 0, 1)}, 3); },
      [&](X a, X) { return relu(convolution(a, filters, {}, same)); },
      [&](X a, X) { return maxPool(relu(a), {3, 3}, same); },
      [](X a, X) { return relu(batchNorm(a, {}, {}, 0.1).output); },
      [](X a, X) { return softmax(a, 1); },
      [&](X a, X b) { return linear(a, filters.slice(2, 0, 1).slice(3, 0, 1).reshape({kSide, kSide})) + b; },
      [](X a, X) { return layerNorm(a, {}, {}, 1, 0.1); },
  };
  for (int i = 0; i < 14; ++i) {
    const Tensor a = pick();
    const Tensor b = pick();
    values.push_back(steps[engine() % steps.size()](a, b));
  }
  const Tensors slopes = gradients(mean(square(values.back())), states);
  tracer.update(states[0], states[0] - slopes[0]);
  tracer.update(states[1], pick());
  tracer.update(states[2], sigmoid(states[2] + slopes[2]));
  return {values.back(), pick(), slopes[1]};
}

TEST(Compiler, OptimisedPlansAgreeWithPlainOnes) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const auto runTwice = [&](bool optimize) {
      const ExecutionScope scope({.optimize = optimize});
      Random random(seed);
      const auto draw = [&] { return random.normal({2, kSide, kSide, kSide}); };
      Tensors storage{draw(), draw(), draw().dup(Order::F)};
      const Function step([&](Tracer& tracer, const Tensors& in) { return randomProgram(seed, tracer, in, storage); });
      step({draw()});
      for (const Tensor& output : step({draw()})) storage.push_back(output);
      return storage;
    };
    const Tensors expected = runTwice(false);
    const Tensors actual = runTwice(true);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(actual[i].equalsWithEps(expected[i], 1e-5)) << "seed " << seed << ", result " << i;
    }
  }
}

TEST(Compiler, UpdatesSeeOnlyOldState) {
  const Tensor a = array<float>({1, 2, 3, 4}, {2, 2});
  const Tensor b = array<float>({10, 20, 30, 40}, {2, 2});
  const Function step([&](Tracer& tracer, const Tensors&) -> Tensors {
    const Variable first = tracer.state(a);
    const Variable second = tracer.state(b);
    tracer.update(first, first.transpose() + second);
    tracer.update(second, first);
    return {second};
  });
  EXPECT_EQ(step({})[0].toVector(), (std::vector<double>{10, 20, 30, 40}));
  EXPECT_EQ(a.toVector(), (std::vector<double>{11, 23, 32, 44}));
  EXPECT_EQ(b.toVector(), (std::vector<double>{1, 2, 3, 4}));
}

TEST(Compiler, FusionKeepsTheRoundingOfCasts) {
  const Function roundTrip([](Tracer&, const Tensors& in) -> Tensors {
    return {(in[0] + 1).castTo(DataType::Float16).castTo(DataType::Float32) - 1, in[0].castTo(DataType::Bool) * in[0]};
  });
  const Tensors results = roundTrip({array<float>({1e-4F, 2})});
  EXPECT_EQ(results[0].toVector(), (std::vector<double>{0, 2}));
  EXPECT_EQ(results[1].toVector<float>(), (std::vector<float>{1e-4F, 2}));
}

TEST(Compiler, ElementwiseOpsAreOneKernelAndReuseTheirMemory) {
  const Function chain([](Tracer&, const Tensors& in) -> Tensors {
    Tensor x = in[0];
    for (int i = 0; i < 20; ++i) x = softmax(tanh(x) * 2 + 1);
    return {x};
  });
  const Tensor x = ones({100, 1000});
  Profiler profiler;
  const ExecutionScope scope({.profiler = &profiler});
  chain({x});
  const std::vector<Profiler::Entry> entries = profiler.entries();
  const auto fused = std::ranges::find(entries, "tiles:tanh+multiply_add", &Profiler::Entry::kernel);
  ASSERT_NE(fused, entries.end());
  EXPECT_EQ(fused->calls, 20);
  EXPECT_LT(chain.arenaBytes({x}), 3 * x.size() * 4);
}

TEST(Compiler, AnLstmWritesItsGatesOverTheirInputs) {
  const Tensor weights = ones({2, 64});
  const Tensor recurrent = ones({16, 64});
  const Function forward(
      [&](Tracer&, const Tensors& in) { return Tensors{lstm(in[0], weights, recurrent, {}).output}; });
  const int64_t gateBytes = int64_t{8} * 64 * 500 * 4;
  EXPECT_LT(forward.arenaBytes({ones({8, 2, 500})}), 2 * gateBytes);
}

TEST(Compiler, OneTasksLargeScratchIsNotReservedForEveryThread) {
  const Function step([](Tracer&, const Tensors& in) -> Tensors {
    return {gradients(sum(attention(in[0], in[0], in[0], 1)), {in[0]})[0], exp(in[1])};
  });
  const Tensors inputs{ones({1, 8, 600}), ones({4'000'000})};
  const auto bytesWith = [&](int threads) {
    const ExecutionScope scope({.threads = threads});
    return step.arenaBytes(inputs);
  };
  EXPECT_LT(bytesWith(64), bytesWith(1) + 1'000'000);
}

TEST(Function, TracesOncePerShapeAndThenAllocatesNothing) {
  const Function twice([](Tracer&, const Tensors& in) -> Tensors { return {sum(in[0] * 2)}; });
  const Tensors small{ones({3})};
  const Tensors large{ones({5})};
  Tensors outputs;
  twice.run(small, outputs);
  twice.run(large, outputs);
  const int64_t allocations = allocationCount();
  twice.run(small, outputs);
  EXPECT_EQ(outputs[0].item(), 6);
  twice.run(large, outputs);
  EXPECT_EQ(outputs[0].item(), 10);
  EXPECT_EQ(allocationCount(), allocations);
  EXPECT_EQ(twice.traceCount(), 2);
}

TEST(Function, FoldsAndPacksConstantStateOncePerRevision) {
  Random random(2);
  const Tensors storage{random.normal({20, 3, 3, 3}), random.normal({20, 1, 1}), random.normal({20, 150})};
  const auto network = [](const Tensor& x, const Tensors& w) {
    const Tensor image = relu6((convolution(x, w[0]) - w[1]) * exp(w[1]) + 1);
    return linear(mean(image, {2, 3}), w[2]) / 4;
  };
  std::optional<int64_t> revision = 0;
  const Function function(
      [&](Tracer& tracer, const Tensors& in) -> Tensors {
        return {network(in[0], {tracer.state(storage[0]), tracer.state(storage[1]), tracer.state(storage[2])})};
      },
      [&] { return revision; });

  // Checks the result against the ops run one by one, and counts the packings that it took.
  const auto packings = [&](int64_t batch) {
    const Tensor x = random.normal({batch, 3, 6, 6});
    const Tensor expected = network(x, storage);
    Profiler profiler;
    const ExecutionScope scope({.profiler = &profiler});
    EXPECT_LT(normMax(function({x})[0] - expected).item(), 1e-4);
    return std::ranges::count_if(profiler.entries(),
                                 [](const auto& entry) { return entry.kernel.starts_with("pack"); });
  };
  EXPECT_EQ(packings(1), 2);
  EXPECT_EQ(packings(1), 0);
  EXPECT_EQ(packings(37), 0);
  for (const std::optional<int64_t> next : {std::optional<int64_t>(1), {}, {}, {2}}) {
    for (const Tensor& array : storage) array.assign(random.normal(array.shape()));
    revision = next;
    EXPECT_EQ(packings(37), 2);
  }
  EXPECT_EQ(packings(1), 0);
}

TEST(Function, HoldsNoArrayOfTheBatchsSizeForAGradient) {
  Profiler profiler;
  const ExecutionScope scope({.profiler = &profiler});
  const Function slope([](Tracer&, const Tensors& in) { return gradients(sum(in[0] * 3) / 2, in); });
  const Tensors x{ones({50, 40})};
  profiler.reset();
  slope.arenaBytes(x);
  EXPECT_EQ(std::ranges::count(profiler.entries(), "mul", &Profiler::Entry::op), 0) << "computed while tracing";
  EXPECT_TRUE(slope(x)[0].equals(full({50, 40}, 1.5)));
}

TEST(Function, NeverWritesOverACachedConstant) {
  const Tensor storage = ones({4});
  const Function function(
      [&](Tracer& tracer, const Tensors& in) -> Tensors {
        return {(tracer.state(storage) * 2).broadcastTo({3, 4})[0] + in[0]};
      },
      [] { return 0; });
  for (int call = 0; call < 3; ++call) EXPECT_TRUE(function({ones({4})})[0].equals(full({4}, 3)));
}

TEST(Function, PlansShareOnlyTheConstantsThatAreComputedAlike) {
  // Every plan applies ops of the same names to the same array, and they differ in one literal or in the operands'
  // order.
  const Tensor storage = array<float>({2, 8});
  const Function function(
      [&](Tracer& tracer, const Tensors& in) -> Tensors {
        const Variable w = tracer.state(storage);
        const int64_t rows = in[0].dim(0);
        return {in[0] + (rows == 1 ? w / 4 : rows == 2 ? 4 / w : w / 2)};
      },
      [] { return 0; });
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(function({zeros({1, 2})})[0][0].toVector(), (std::vector<double>{0.5, 2}));
    EXPECT_EQ(function({zeros({2, 2})})[0][0].toVector(), (std::vector<double>{2, 0.5}));
    EXPECT_EQ(function({zeros({3, 2})})[0][0].toVector(), (std::vector<double>{1, 4}));
  }
}

TEST(ConstantCache, ComparesKeysThatHashAlike) {
  compiler::ConstantCache cache;
  const auto packed = [&](int64_t width) { return cache.intern({.packs = {"panels", {width}}}, {}); };
  const auto first = packed(16);
  EXPECT_EQ(packed(16), first);
  EXPECT_NE(packed(32), first);
}

TEST(Function, RefreshesInsideTheCallersParallelLoop) {
  const ExecutionScope scope({.threads = 4});
  const Tensor weights = ones({256, 1024});
  int64_t revision = 0;
  const Function function(
      [&](Tracer& tracer, const Tensors& in) { return Tensors{linear(in[0], tracer.state(weights)) * 2}; },
      [&] { return revision; });
  for (; revision < 10; ++revision) {
    tbb::parallel_for(0, 4, [&](int id) { EXPECT_EQ(function({full({1, 256}, id)})[0].at({0, 9}), 512 * id); });
  }
}

TEST(Function, GivesEachOutputItsOwnMemory) {
  Tensors outputs(2, zeros({2}));
  Function([](Tracer&, const Tensors& in) { return Tensors{in[0] + 1, in[0] + 2}; }).run({zeros({2})}, outputs);
  EXPECT_EQ(outputs[0].at({0}), 1);
  EXPECT_EQ(outputs[1].at({0}), 2);
}

TEST(Function, KeepsExtremeValuesAsArraysDo) {
  const auto compiled = [](const Tensor& x, Tensor (*body)(const Tensor&)) {
    return Function([&](Tracer&, const Tensors& in) { return Tensors{body(in[0])}; })({x})[0].toVector()[0];
  };
  EXPECT_NEAR(compiled(full({1}, 1e-310, DataType::Float64), log), -310 * std::log(10), 1e-9);
  EXPECT_TRUE(std::isinf(compiled(ones({1, 2}), [](const Tensor& x) { return linear(x, eye(2)) / zeros({2}); })));
  EXPECT_TRUE(std::isnan(compiled(
      full({1, 4, 3, 3}, NAN), [](const Tensor& x) { return relu6(convolution(x, ones({4, 1, 3, 3}), {}, {}, 4)); })));
}

TEST(Function, InterpretsABodyThatReadsValues) {
  const Function branching(
      [](Tracer&, const Tensors& in) -> Tensors { return {sum(in[0]).eval().item() > 0 ? in[0] * 10 : -in[0]}; });
  EXPECT_EQ(branching({scalar(2)})[0].item(), 20);
  EXPECT_EQ(branching({scalar(-2)})[0].item(), 2);
}

TEST(Function, GivesEachOfManyThreadsItsOwnAnswer) {
  const Function rowSums([](Tracer&, const Tensors& in) -> Tensors { return {linear(in[0], ones({256, 64}))}; });
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&rowSums, id] {
      for (int call = 0; call < 30; ++call)
        EXPECT_TRUE(rowSums({full({96, 256}, id)})[0].equals(full({96, 64}, 256 * id)));
    });
  }
}

TEST(Function, LeavesTheCallersDenormalsAlone) {
  const Function identity([](Tracer&, const Tensors& in) -> Tensors { return {in[0] * 1}; });
  identity({ones({100'000})});
  EXPECT_GT((full({100'000}, 1e-30) * 1e-10).at({-1}), 0);
}

}  // namespace
}  // namespace dl4cpp::nd
