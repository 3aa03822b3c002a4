// Code that has its channels last gets the plans that code with its channels first does.
#include <gmock/gmock.h>

#include "nd/agreement.h"

namespace dl4cpp::nd::test {
namespace {

Tensor channelsFirst(const Tensor& x) { return x.permute({0, 3, 1, 2}); }
Tensor channelsLast(const Tensor& x) { return x.permute({0, 2, 3, 1}); }

Tensor convolveLast(const Tensor& x, const Tensor& weights) {
  return channelsLast(convolution(channelsFirst(x), weights, {}, {.padBefore = {1, 1}, .padAfter = {1, 1}}));
}

TEST(Permutations, ABiasAScaleAResidualAndReluFuseAcrossThem) {
  Random random(1);
  const Tensor weights = random.normal({6, 6, 3, 3}, 0, 0.2);
  const Tensor scale = random.uniform({6}, 1, 2);
  const Tensor bias = random.normal({6});
  const auto block = [&](const Tensor& x) {
    const Tensor first = relu(convolveLast(x, weights) * scale + bias);
    return relu(convolveLast(first, weights) + bias + first);
  };
  const Function compiled([&](Tracer&, const Tensors& in) { return Tensors{block(in[0])}; });
  const Tensor x = random.normal({2, 5, 4, 6});
  const Tensor expected = block(x.castTo(DataType::Float64));

  Profiler profiler;
  const ExecutionScope scope({.profiler = &profiler});
  compiled({x});  // This run also folds and packs the weights.
  profiler.reset();
  const Tensor actual = compiled({x})[0];
  for (const Profiler::Entry& entry : profiler.entries()) {
    EXPECT_THAT(entry.op, testing::AnyOf("convolution", "cast")) << profiler.report();
  }
  EXPECT_LT(normMax(actual - expected).item(), 1e-5 * normMax(expected).item());
}

TEST(Permutations, OperandsOfAnyRankOrOrderKeepTheirValuesAndGradients) {
  // With equal sides, a wrong permutation would still fit.
  const Agreement agreement({{4, 4, 4, 4}, {4, 4, 3, 3}, {4}, {4, 1, 4}}, [](const Tensors& x) {
    const Tensor y = convolveLast(x[0], x[1]);
    const Tensor mixed = tanh(y * x[2] - x[3]) * 0.5 + y.permute({1, 0, 3, 2}) * x[0];
    return channelsFirst(channelsFirst(mixed)) + channelsLast(channelsFirst(x[0]));
  });
  agreement.check(1);
}

}  // namespace
}  // namespace dl4cpp::nd::test
