// Kernels that are chained to their producer or consumer, against plans in which each step runs by itself.
#include <gtest/gtest.h>

#include <algorithm>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/function.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"

namespace dl4cpp::nd {
namespace {

/// From an input and weights to a result, and to whatever else the step is to give.
using Network = std::function<Tensors(const Tensor& x, const Tensor& weights)>;

/// Takes two steps of descent with momentum, and compares all that they give and change. Gives the number of kernels
/// that have another chained to them.
int64_t chainsInAgreement(const Shape& input, const Shape& weights, const Network& network) {
  Profiler profiler;
  const auto train = [&](bool optimize, int threads) {
    const ExecutionScope scope({.threads = threads, .optimize = optimize, .profiler = &profiler});
    profiler.reset();
    Random random(1);
    Tensors storage{random.normal(weights, 0, 0.1), random.normal(weights, 0, 0.1)};
    const Function step([&](Tracer& tracer, const Tensors& in) {
      const Variable w = tracer.state(storage[0]);
      const Variable velocity = tracer.state(storage[1]);
      Tensors outputs = network(in[0], w);
      const Tensors slopes = gradients(sum(square(outputs[0])) * 1e-4, {w, in[0]});
      const Tensor next = velocity * 0.9 + slopes[0];
      tracer.update(velocity, next);
      tracer.update(w, w - next * 0.1);
      outputs.push_back(slopes[1]);
      return outputs;
    });
    step({random.normal(input)});
    for (const Tensor& output : step({random.normal(input)})) storage.push_back(output);
    return storage;
  };
  const Tensors expected = train(false, 1);
  for (const int threads : {1, 3, 2}) {
    const Tensors actual = train(true, threads);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_LE(normMax(actual[i] - expected[i]).item(), 1e-5 * normMax(expected[i]).item())
          << "result " << i << " on " << threads << " threads";
    }
  }
  return std::ranges::count_if(profiler.entries(), [](const Profiler::Entry& entry) {
    return entry.kernel.find(" with ") != std::string::npos;
  });
}

using X = const Tensor&;

TEST(Chain, AGemmRunsItsActivation) {
  EXPECT_GE(chainsInAgreement({411, 30}, {30, 70}, [](X x, X w) { return Tensors{gelu(linear(x, w))}; }), 1);
}

TEST(Chain, TheGradientOfTransposedWeightsRunsItsUpdate) {
  EXPECT_EQ(chainsInAgreement({30, 70}, {411, 70}, [](X x, X w) { return Tensors{linear(x, w.transpose())}; }), 1);
}

TEST(Chain, TheConsumerMayBroadcastWithAnyPeriod) {
  const Tensor byStep = Random(2).normal({7});
  const Tensor byExample = Random(3).normal({59, 1, 1});
  const auto network = [&](X x, X w) { return Tensors{tanh(linear(x, w) * byStep) + byExample}; };
  EXPECT_GE(chainsInAgreement({59, 30, 7}, {30, 50}, network), 1);
}

TEST(Chain, AConsumerThatReadsInAnotherOrderRunsByItself) {
  const auto chains = [](bool transposes) {
    return chainsInAgreement({200, 30}, {30, 200}, [&](X x, X w) {
      const Tensor z = linear(x, w);
      return Tensors{z * (transposes ? z.transpose() : z), z};
    });
  };
  EXPECT_EQ(chains(/*transposes=*/false), 1);
  EXPECT_EQ(chains(/*transposes=*/true), 0);
}

TEST(Chain, AWeightGradientRunsTheUpdate) {
  EXPECT_EQ(chainsInAgreement({20, 403}, {403, 90}, [](X x, X w) { return Tensors{linear(x, w)}; }), 1);
  EXPECT_EQ(chainsInAgreement({40, 403}, {403, 290}, [](X x, X w) { return Tensors{relu(linear(x, w))}; }), 1);
  const auto local = [](X x, X w) { return Tensors{locallyConnected(x, w, {}, {2, 3}, {.padBefore = {1, 1}})}; };
  EXPECT_EQ(chainsInAgreement({21, 10, 8, 7}, {48, 60, 19}, local), 1);
}

TEST(Chain, AConvolutionRunsItsPooling) {
  for (const bool isOutput : {false, true}) {
    const auto network = [&](X x, X w) {
      const Tensor image = relu(convolution(x, w));
      const Tensor pooled = maxPool(image, {3, 2}, {.stride = {2, 2}, .padBefore = {1, 0}});
      return Tensors{pooled, isOutput ? image : pooled};
    };
    EXPECT_EQ(chainsInAgreement({26, 2, 9, 8}, {19, 2, 3, 3}, network), 1);
  }
}

TEST(Chain, AWeightGradientRunsTheUnpoolingBeforeIt) {
  const Tensor dense = Random(4).normal({19 * 3 * 3, 5});
  for (const bool averages : {false, true}) {
    const auto network = [&](X x, X w) {
      // A constant image has no gradient, so nothing else reads what is unpooled.
      const Tensor image = convolution(Random(5).normal({26, 2, 9, 8}), w, w.select(1, 0).select(1, 0).select(1, 0));
      const Sliding apart{.stride = {2, 2}};
      const Tensor pooled = averages ? averagePool(relu(image), {2, 2}, apart) : maxPool(relu(image), {2, 2}, apart);
      return Tensors{linear(pooled.reshape({26, -1}), dense) + x};
    };
    EXPECT_EQ(chainsInAgreement({26, 5}, {19, 2, 3, 3}, network), averages ? 1 : 2);
  }
}

}  // namespace
}  // namespace dl4cpp::nd
