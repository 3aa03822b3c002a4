#include <gtest/gtest.h>

#include <cmath>

#include "nn/layers/layer_cases.h"

namespace dl4cpp::test {
namespace {

TEST(SelfAttention, TurnsAndGroupsItsHeadsAsLlamaDoes) {
  nn::ComputationGraph net = networkOf(
      "{name: a, type: self_attention, n_heads: 4, head_size: 4, n_key_value_heads: 2, rotary_base: 30, causal: true}",
      nn::InputType::recurrent(3));
  const nd::Tensor x = nd::Random(1).normal({1, 3, 5}, 0, 1, kDouble);
  // The two halves of a head are the real and the imaginary parts of numbers that are multiplied by e^(i angle).
  const nd::Tensor angles = nd::array<double>({1, 1 / std::sqrt(30)}).expandDims(1) * nd::arange(0, 5, 1, kDouble);
  const auto turned = [&](const nd::Tensor& head) {
    const nd::Tensor real = head.slice(0, 0, 2), imaginary = head.slice(0, 2);
    return nd::concat(
        {real * nd::cos(angles) - imaginary * nd::sin(angles), real * nd::sin(angles) + imaginary * nd::cos(angles)});
  };
  const nd::Tensor steps = nd::arange(0, 5, 1, kDouble);
  nd::Tensors heads;
  for (int64_t h = 0; h < 4; ++h) {
    const nd::Tensor q = turned(nd::matmul(net.getParam("a_Wq")[h], x[0]));
    const nd::Tensor k = turned(nd::matmul(net.getParam("a_Wk")[h / 2], x[0]));
    const nd::Tensor scores = nd::where(steps.expandDims(1) <= steps, nd::matmul(k.transpose(), q) / 2, -1e30);
    heads.push_back(nd::matmul(nd::matmul(net.getParam("a_Wv")[h / 2], x[0]), nd::softmax(scores, 0)));
  }
  const nd::Tensor expected = nd::matmul(net.getParam("a_Wo").transpose(), nd::concat(heads));
  EXPECT_LT(distance(net.output(x)[0], expected), 1e-13);
  for (int64_t t = 0; t < 5; ++t) {
    EXPECT_LT(distance(net.rnnTimeStep({x.select(2, t)})[0].reshape({3}), expected.select(1, t)), 1e-13) << t;
  }
}

TEST(Transformer, GoesOnFromItsState) {
  nn::ComputationGraph net = networkOf("{type: transformer, n_heads: 2, causal: true, rotary_base: 100, repeat: 2}",
                                       nn::InputType::recurrent(4));
  const nd::Tensor x = nd::Random(1).normal({2, 4, 6}, 0, 1, kDouble);
  const nd::Tensor first = net.rnnTimeStep({x.slice(2, 0, 4)})[0];
  EXPECT_LT(distance(nd::concat({first, net.rnnTimeStep({x.slice(2, 4)})[0]}, 2), net.output(x)), 1e-13);
}

}  // namespace
}  // namespace dl4cpp::test
