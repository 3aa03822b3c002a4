#include <gtest/gtest.h>

#include <map>

#include "nd/agreement.h"
#include "nd/tensors.h"

namespace dl4cpp::nd::test {
namespace {

using Along = std::function<Tensor(const Tensor& x, int64_t axis)>;

#define ALONG(...) {#__VA_ARGS__, [](const Tensor& x, int64_t a) { return __VA_ARGS__; }}

/// An op that adds an axis counts among those of its result, so it is given an input with one fewer.
const std::map<std::string, Along> kOps{
    ALONG(x * x.dim(a)),
    ALONG(x.moveAxis(a, 0)),
    ALONG(x.moveAxis(0, a)),
    ALONG(x.transpose(0, a)),
    ALONG(x.permute({a, 0, (a + 3) % 3 == 2 ? -2 : -1})),
    ALONG(x.slice(a, 1)),
    ALONG(x.select(a, 1)),
    ALONG(x[0].expandDims(a)),
    ALONG(x.slice(a, 0, 1).squeeze({a})),
    ALONG(concat({x, x * 2}, a)),
    ALONG(stack({x[0], x[1]}, a)),
    ALONG(split(x, 2, a)[1]),
    ALONG(splitSizes(x, {1, -1}, a)[1]),
    ALONG(unstack(x, a)[1]),
    ALONG(repeat(x, 2, a)),
    ALONG(reverse(x, {a})),
    ALONG(gather(x, array<int64_t>({1, 0, 1}), a)),
    ALONG(gatherElements(x, argSort(x, a), a)),
    ALONG(scatter(x, array<int64_t>({1}), x.slice(a, 0, 1), ScatterMode::Add, a)),
    ALONG(x * oneHot(argMax(x, {a}), x.dim(a), a)),
    ALONG(topK(x, 2, a).values),
    ALONG(sort(x, a)),
    ALONG(sum(x, {a})),
    ALONG(mean(x, {a, 0}, true)),
    ALONG(prod(x, {a})),
    ALONG(max(x, {a}) - min(x, {a})),
    ALONG(logSumExp(x, {a})),
    ALONG(variance(x, {a}) + standardDeviation(x, {a})),
    ALONG(norm1(x, {a}) + norm2(x, {a}) + normMax(x, {a})),
    ALONG(sum(x, {a}) * (argMin(x, {a}) + argAbsMax(x, {a}) + argAbsMin(x, {a}))),
    ALONG(x * all(greater(x, -1), {a}, true) + x * any(greater(x, 1), {a}, true)),
    ALONG(cosineDistance(x, exp(x), {a}) + euclideanDistance(x, exp(x), {a}) + manhattanDistance(x, exp(x), {a})),
    ALONG(cumsum(x, a, {.exclusive = true})),
    ALONG(cumprod(x, a, {.reversed = true})),
    ALONG(softmax(x, a) + logSoftmax(x, a)),
    ALONG(softmaxCrossEntropy(x, square(x), a)),
    ALONG(layerNorm(x, linspace(1, 2, x.dim(a)), linspace(0, 1, x.dim(a)), a)),
};

TEST(Axes, CountFromTheEndWhenNegative) {
  const Tensor x = Random(1).normal({2, 4, 6});
  for (const auto& [name, op] : kOps) {
    for (const int64_t axis : {-1, -2}) {
      const auto along = [&](int64_t a) {
        return resultAndGradients([&](const Tensors& in) { return op(in[0], a); }, {x});
      };
      const Tensors expected = along(axis + 3);
      const Tensors compiled = along(axis);
      EXPECT_TRUE(areClose(op(x, axis), expected[0], 1e-5)) << name << " along " << axis;
      EXPECT_TRUE(areClose(compiled[0], expected[0], 0)) << name << " along " << axis;
      EXPECT_TRUE(areClose(compiled[1], expected[1], 0)) << "the gradient of " << name << " along " << axis;
    }
  }
}

}  // namespace
}  // namespace dl4cpp::nd::test
