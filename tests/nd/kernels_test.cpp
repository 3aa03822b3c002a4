// The fast kernels against the reference, on shapes large and odd enough to reach every block, tail and thread split.
#include <cmath>
#include <limits>

#include "dl4cpp/nd/internal/attention.h"
#include "dl4cpp/nd/internal/cross_entropy.h"
#include "nd/kernels.h"

namespace dl4cpp::nd::test {
namespace {

struct RandomWindow {
  RandomWindow(int64_t axes, Draw& draw) {
    for (int64_t i = 0; i < axes; ++i) {
      kernel.push_back(draw(1, 3));
      sliding.stride.push_back(std::max<int64_t>(draw(-1, 3), 1));
      sliding.dilation.push_back(std::max<int64_t>(draw(-1, 2), 1));
      sliding.padBefore.push_back(draw(0, kernel.back() / 2));
      sliding.padAfter.push_back(draw(0, kernel.back() / 2));
      size.push_back(draw(5, axes == 3 ? 6 : 11));
    }
  }

  Shape input(int64_t batch, int64_t channels) const { return after({batch, channels}, size); }
  Shape filters(int64_t out, int64_t in) const { return after({out, in}, kernel); }

  static Shape after(Shape leading, const Shape& rest) {
    leading.insert(leading.end(), rest.begin(), rest.end());
    return leading;
  }

  Shape size;
  Shape kernel;
  Sliding sliding;
};

TEST(Kernels, TasksWithLargeScratch) {
  expectAgreement("long attention", {{2, 4, 530}}, [](const Tensors& x) { return attention(x[0], x[0], x[0], 1); });
}

TEST(Kernels, AttentionInBlocksOfQueries) {
  for (const auto& [queries, keys] : {std::pair(150, 150), {70, 200}, {200, 70}}) {
    for (const Tensor& mask : {Tensor(), Random(5).bernoulli({2, keys}, 0.7)}) {
      for (const bool causal : {false, true}) {
        expectAgreement("attention", {{2, 20, queries}, {2, 20, keys}, {2, 36, keys}},
                        [&](const Tensors& x) { return attention(x[0], x[1], x[2], 2, mask, causal); });
      }
    }
  }
}

TEST(Kernels, AttentionWithABias) {
  for (const Shape& shape : {Shape{2, 2, 70, 90}, {2, 1, 1, 90}, {70, 90}}) {
    // Some keys are hidden, and the last row hides them all.
    const Tensor hidden = where(Random(5).bernoulli(shape, 0.7), zeros(shape), -HUGE_VAL);
    hidden.reshape({-1, 90})[-1].assign(-HUGE_VAL);
    expectAgreement("attention", {{2, 20, 70}, {2, 20, 90}, {2, 36, 90}, shape},
                    [&](const Tensors& x) { return biasedAttention(x[0], x[1], x[2], 2, x[3] + hidden); });
  }
}

TEST(Kernels, AttentionTakesMemoryInProportionToTheLength) {
  const ExecutionScope scope({.threads = 1});
  const Function step([](Tracer&, const Tensors& x) { return gradients(sum(attention(x[0], x[0], x[0], 2)), x); });
  EXPECT_LE(step.arenaBytes({zeros({1, 16, 8192})}), 9 * step.arenaBytes({zeros({1, 16, 1024})}));
}

TEST(Kernels, Convolution) {
  Draw draw;
  for (int trial = 0; trial < 24; ++trial) {
    const RandomWindow window(1 + trial % 3, draw);
    const int64_t groups = trial % 4 == 3 ? draw(2, 3) : 1;
    const int64_t in = draw(1, 24 / groups);
    const int64_t out = draw(1, 52 / groups) * groups;
    expectAgreement("convolution", {window.input(draw(1, 9), in * groups), window.filters(out, in), {out}},
                    [&](const Tensors& x) { return relu(convolution(x[0], x[1], x[2], window.sliding, groups)); });
  }
  const Sliding same{.padBefore = {1, 1}, .padAfter = {1, 1}};
  const auto padded = [&](const Tensors& x) { return convolution(x[0], x[1], {}, same); };
  expectAgreement("tall", {{3, 5, 40, 21}, {20, 5, 3, 3}}, padded);
  expectAgreement("wide", {{2, 100, 5, 4}, {110, 100, 3, 3}}, padded);
  expectAgreement("one wide example", {{1, 70, 7, 5}, {150, 70, 3, 3}}, padded);
  expectAgreement("one shared example", {{1, 70, 13, 11}, {150, 70, 3, 3}}, padded);
  expectAgreement("winograd", {{5, 17, 15, 13}, {35, 17, 3, 3}}, padded);
  expectAgreement("unpadded winograd", {{3, 32, 18, 21}, {16, 32, 3, 3}, {16}},
                  [](const Tensors& x) { return convolution(x[0], x[1], x[2]); });
  expectAgreement("5x5 winograd", {{3, 20, 9, 10}, {18, 20, 5, 5}},
                  [](const Tensors& x) { return convolution(x[0], x[1], {}, {{}, {}, {2, 2}, {2, 1}}); });
  expectAgreement("depthwise", {{2, 19, 9, 8}, {19, 1, 3, 3}},
                  [&](const Tensors& x) { return convolution(x[0], x[1], {}, same, 19); });
}

TEST(Kernels, DepthwiseConvolution) {
  Draw draw;
  for (int trial = 0; trial < 24; ++trial) {
    RandomWindow window(1 + trial % 2, draw);
    window.size.back() += draw(0, 20);
    const int64_t channels = draw(2, 70);
    expectMethod("depthwise", 3, {window.input(draw(1, 9), channels), window.filters(channels, 1), {channels}},
                 [&](const Tensors& x) { return relu(convolution(relu(x[0]), x[1], x[2], window.sliding, channels)); });
  }
}

TEST(Kernels, PointwiseConvolutionIsAGemm) {
  for (const auto& [in, out] : {std::pair(7, 90), {90, 7}, {70, 80}}) {
    expectMethod("convolution", 0, {{3, in, 17, 19}, {out, in, 1, 1}, {out}},
                 [](const Tensors& x) { return tanh(convolution(x[0], x[1], x[2])); });
  }
}

TEST(Kernels, WinogradWithLargeWeights) {
  const auto padded = [](const Tensors& x) {
    const int64_t reach = x[1].dim(2) / 2;
    return convolution(x[0], x[1] * 0.1, x[2], {{}, {}, {reach, reach}, {reach, reach}});
  };
  expectMethod("winograd by point", 3, {{12, 135, 7, 7}, {170, 135, 3, 3}, {170}}, padded);
  expectMethod("winograd by point", 3, {{3, 256, 8, 8}, {81, 256, 5, 5}, {81}}, padded);
  expectMethod("winograd by point", 3, {{1, 110, 40, 39}, {112, 110, 5, 5}, {112}},
               padded);  // The tiles go in two parts.
}

TEST(Kernels, GradientOfLargeStridedWeights) {
  expectMethod("im2col", 1, {{5, 70, 9, 8}, {150, 70, 3, 3}},
               [](const Tensors& x) { return convolution(x[0], x[1], {}, {{2, 2}, {1, 2}, {1, 1}, {0, 1}}); });
}

TEST(Kernels, ConvolutionBehindAGlobalMaximum) {
  Draw draw;
  for (int trial = 0; trial < 8; ++trial) {
    RandomWindow window(1 + trial % 2, draw);
    window.size.back() += 80;
    window.kernel.back() += 1;
    const int64_t in = draw(1, 40);
    const int64_t out = draw(1, 40);
    const Axes positions = trial % 2 == 0 ? Axes{2} : Axes{2, 3};
    expectMethod("nonzeros", 2, {window.input(draw(1, 9), in), window.filters(out, in), {out}}, [&](const Tensors& x) {
      return max(relu(convolution(relu(x[0]), x[1], x[2], window.sliding)), positions);
    });
  }
}

TEST(Kernels, BernoulliDrawsWhatTheReferenceDoes) {
  const auto draws = [](const ExecutionConfig& config) {
    const ExecutionScope scope(config);
    return Random(4).bernoulli({100'003}, 0.3).toVector<float>();
  };
  const std::vector<float> expected = draws({.referenceKernels = true});
  atEachVectorWidth([&](int64_t) { EXPECT_TRUE(draws({.threads = 3}) == expected); });
}

TEST(Kernels, Epilogues) {
  const Sliding same{.padBefore = {1, 1}, .padAfter = {1, 1}};
  for (const auto& [channels, side, groups] : std::vector<std::array<int64_t, 3>>{{5, 4, 1}, {16, 13, 1}, {8, 4, 2}}) {
    const Shape weights{channels, channels / groups, 3, 3};
    expectAgreement("residual", {{3, channels, side, side}, weights, {channels}}, [&](const Tensors& x) {
      const Tensor first = relu(x[0]);
      return relu(convolution(first, x[1] * 0.3, x[2], same, groups) + first);
    });
  }
  expectAgreement("strided", {{4, 6, 8, 8}, {7, 6, 3, 3}, {7, 6, 1, 1}}, [&](const Tensors& x) {
    const Tensor first = relu(x[0]);
    return convolution(first, x[1], {}, {{2, 2}, {}, {1, 1}, {1, 1}}) +
           convolution(first, x[2], {}, {.stride = {2, 2}});
  });
  for (const int64_t groups : {1, 4}) {
    const Tensor x = Random(1).normal({2, 4, 6, 7});
    const Tensor w = Random(2).normal({4, 4 / groups, 3, 3});
    const auto padded = [&](const Tensor& image) {
      return relu6(convolution(pad(image, {0, 0, 0, 3}, {0, 0, 1, 2}), w, {}, {.stride = {2, 2}}, groups));
    };
    const Function compiled([&](Tracer&, const Tensors& in) { return Tensors{padded(in[0])}; });
    EXPECT_LT(normMax(compiled({x})[0] - padded(x.castTo(DataType::Float64))).item(), 1e-5);
  }
  for (const int64_t rows : {5, 30, 250}) {  // In slices of the depth, in blocks and in row panels.
    expectAgreement("deep", {{rows, 350}, {350, 350}}, [](const Tensors& x) {
      const Tensor first = relu(x[0]);
      return linear(first, x[1]) + first;
    });
    expectAgreement("over its addend", {{rows, 350}, {350, 350}, {350}},
                    [](const Tensors& x) { return square(relu(linear(relu(x[0]), x[1] * 0.2, x[2]) + x[0] * x[0])); });
  }
}

TEST(Kernels, LocallyConnected) {
  Draw draw;
  for (int trial = 0; trial < 8; ++trial) {
    const RandomWindow window(1 + trial % 2, draw);
    const Shape input = window.input(draw(1, 33), draw(1, 20));
    const Shape cells = patches(zeros(input), window.kernel, window.sliding).shape();
    const int64_t out = draw(1, 35);
    expectAgreement(
        "locally connected", {input, {elementCount({cells.begin() + 3, cells.end()}), cells[1] * cells[2], out}, {out}},
        [&](const Tensors& x) { return relu(locallyConnected(x[0], x[1], x[2], window.kernel, window.sliding)); });
  }
}

TEST(Kernels, Pooling) {
  Draw draw;
  for (int trial = 0; trial < 12; ++trial) {
    const RandomWindow window(1 + trial % 3, draw);
    const Shape input = window.input(draw(1, 17), draw(1, 40));
    expectAgreement("max", {input},
                    [&](const Tensors& x) { return maxPool(relu(x[0]), window.kernel, window.sliding); });
    expectAgreement("average", {input},
                    [&](const Tensors& x) { return averagePool(x[0], window.kernel, window.sliding, trial % 2 == 0); });
  }
  expectAgreement("tiling", {{9, 20, 24, 24}},
                  [](const Tensors& x) { return maxPool(x[0], {2, 2}, {.stride = {2, 2}}); });
}

TEST(Kernels, Normalization) {
  for (const Shape& shape : std::vector<Shape>{{7, 3, 50, 61}, {33, 20, 9}, {300, 271}, {5, 16}}) {
    expectAgreement("batch norm", {shape, {shape[1]}, {shape[1]}},
                    [](const Tensors& x) { return relu(batchNorm(x[0], x[1], x[2]).output); });
    const std::vector<Shape> withAddend{shape, {shape[1]}, {shape[1]}, shape};
    const auto normalized = [](const Tensors& x) { return batchNorm(x[0], x[1] * 8, x[2]).output; };
    expectMethod("relu", 0, withAddend, [&](const Tensors& x) { return relu6(normalized(x)); });
    expectAgreement("residual", withAddend, [&](const Tensors& x) { return relu6(normalized(x) + x[3]); });
    expectAgreement("two branches", withAddend,
                    [&](const Tensors& x) { return relu(normalized(x) + batchNorm(x[3], {}, {}).output); });
    expectMethod("channels last with", 1, withAddend, [&](const Tensors& x) { return swish(normalized(x)) * x[3]; });
    const Tensor classes = Random(1).integers(zeros(shape).select(1, 0).shape(), 0, shape[1]);
    expectAgreement("sparse cross entropy", {shape},
                    [&](const Tensors& x) { return sparseSoftmaxCrossEntropy(x[0] * 8, classes); });
    expectAgreement("bare batch norm", {shape}, [](const Tensors& x) { return batchNorm(x[0] + 3, {}, {}).output; });
    expectAgreement("layer norm", {shape, {shape[1]}, {shape[1]}},
                    [](const Tensors& x) { return layerNorm(x[0], x[1], x[2], 1, 0.01); });
    expectAgreement("softmax", {shape}, [](const Tensors& x) { return softmax(x[0] * 8, 1); });
    expectAgreement("cross entropy", {shape, shape},
                    [](const Tensors& x) { return softmaxCrossEntropy(x[0], x[1], 1); });
  }
}

TEST(Kernels, BatchNormTakesItsSumsFromItsProducer) {
  const auto normalized = [](const Tensor& x, const Tensor& gamma) { return batchNorm(x, gamma, {}).output; };
  for (const int64_t channels : {20, 70}) {
    // The bias puts the mean far from 0, where a plain sum of squares would cancel.
    expectMethod("with batch_norm", 2, {{5, 30, 25, 27}, {channels, 30, 1, 1}, {channels}, {31, channels, 1, 1}},
                 [&](const Tensors& x) {
                   return convolution(normalized(convolution(x[0], x[1], full({channels}, 30, x[0].dtype())), x[2]),
                                      x[3]);
                 });
    expectMethod("with batch_norm", 2, {{3, channels, 37, 21}, {channels, 1, 3, 3}, {channels}}, [&](const Tensors& x) {
      const Tensor hidden = normalized(convolution(x[0], x[1], {}, {}, channels), x[2]);
      return convolution(hidden, x[1], {}, {.stride = {2, 2}}, channels);
    });
  }
}

TEST(Kernels, PowersAreExactWhereTheyCanBeAndSpanTheWholeRange) {
  atEachVectorWidth([](int64_t) {
    for (const float exponent : {-40.0F, -3.0F, 0.5F, 1.0F, 2.0F, 3.0F, 21.0F}) {
      std::vector<float> bases{1e-37F, 3e38F};
      for (int base = 1; base <= 254; ++base) bases.push_back(static_cast<float>(base));
      const std::vector<float> actual = pow(array(bases), full({256}, exponent, DataType::Float32)).toVector<float>();
      for (size_t i = 0; i < bases.size(); ++i) {
        const double exact = std::pow(static_cast<double>(bases[i]), static_cast<double>(exponent));
        const float expected = exact > std::numeric_limits<float>::max() ? INFINITY : static_cast<float>(exact);
        EXPECT_TRUE(expected != exact || actual[i] == expected) << bases[i] << " to the " << exponent;
        EXPECT_FLOAT_EQ(actual[i], expected) << bases[i] << " to the " << exponent;
      }
    }
  });
}

TEST(Kernels, PowersRoundAsInFloat64) {
  atEachVectorWidth([](int64_t) {
    Random random(6);
    const Tensor bases = concat({exp(random.uniform({512}, -20, 20)), random.normal({64})}, 0);
    const Tensor exponents = concat({random.uniform({256}, -8, 8), round(random.uniform({320}, -4, 4))}, 0);
    const std::vector<float> actual = pow(bases, exponents).toVector<float>();
    for (int64_t i = 0; i < bases.size(); ++i) {
      EXPECT_FLOAT_EQ(actual[i], static_cast<float>(std::pow(bases.at({i}), exponents.at({i})))) << i;
    }
  });
}

TEST(Kernels, Reductions) {
  for (const Axes& axes : std::vector<Axes>{{0}, {1}, {2}, {0, 2}, {0, 1}, {}}) {
    expectAgreement("mean", {{601, 37, 5}}, [&](const Tensors& x) { return mean(x[0], axes); });
    expectAgreement("max", {{3, 41, 1100}}, [&](const Tensors& x) { return max(x[0].transpose(0, 1), axes); });
  }
}

TEST(Kernels, Sequences) {
  const Tensor mask = Random(5).bernoulli({9, 13}, 0.7);
  for (const Tensor& steps : {Tensor(), mask}) {
    expectAgreement(
        "lstm", {{9, 11, 13}, {11, 4 * 37}, {37, 4 * 37}, {4 * 37}, {9, 37}, {9, 37}}, [&](const Tensors& x) {
          const LstmResult result = lstm(x[0], x[1], x[2] * 0.3, x[3], {x[4], x[5]}, steps);
          return concat({result.output, result.last.hidden.expandDims(2), result.last.cell.expandDims(2)}, 2);
        });
    for (const bool causal : {false, true}) {
      expectAgreement("attention", {{9, 60, 35}, {9, 60, 13}, {9, 21, 13}},
                      [&](const Tensors& x) { return attention(x[0], x[1], x[2], 3, steps, causal); });
    }
  }
}

}  // namespace
}  // namespace dl4cpp::nd::test
