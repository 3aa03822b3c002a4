// Each way to run a GEMM against the reference, on shapes that reach every block, tail and thread split.
#include <limits>

#include "nd/kernels.h"

namespace dl4cpp::nd::test {
namespace {

TEST(Gemm, Linear) {
  for (const auto& [rows, in, out] : std::vector<std::array<int64_t, 3>>{
           {1, 700, 133}, {3, 5, 2}, {14, 650, 70}, {203, 77, 41}, {410, 330, 530}, {64, 128, 10}, {37, 9, 1}}) {
    expectAgreement("linear", {{rows, in}, {in, out}, {out}},
                    [](const Tensors& x) { return relu(linear(x[0], x[1], x[2])); });
  }
  expectAgreement("over time", {{5, 19, 23}, {19, 35}}, [](const Tensors& x) { return linear(x[0], x[1]); });
}

TEST(Gemm, InRowPanelsAndInSlicesOfTheDepth) {
  for (const auto& [rows, in, out] :
       std::vector<std::array<int64_t, 3>>{{1701, 50, 37}, {801, 130, 150}, {45, 811, 70}}) {
    expectAgreement("tall or deep", {{rows, in}, {in, out}, {out}},
                    [](const Tensors& x) { return gelu(linear(x[0], x[1], x[2])); });
  }
}

TEST(Gemm, Large) {
  for (const auto& [rows, in, out] : std::vector<std::array<int64_t, 3>>{{230, 790, 270}, {531, 400, 512}}) {
    expectAgreement("large", {{rows, in}, {in, out}, {out}, {rows, out}},
                    [](const Tensors& x) { return linear(x[0], x[1], x[2]) + x[3]; });
  }
}

TEST(Gemm, LargeWithAnyRaggedEnd) {
  Draw draw;
  for (int trial = 0; trial < 4; ++trial) {
    const int64_t depth = draw(90, 420);
    const Shape a{83000 / std::min<int64_t>(depth, 384) + draw(1, 24), depth};
    const int64_t columns = draw(128, 420);
    expectAgreement("plain", {a, {depth, columns}, {columns}},
                    [](const Tensors& x) { return linear(x[0], x[1], x[2]); });
    expectAgreement("transposed", {{depth, a[0]}, {columns, depth}},
                    [](const Tensors& x) { return matmul(x[0].transpose(), x[1].transpose()); });
  }
}

TEST(Gemm, LargeAndShallowInTallRowPanels) {
  expectAgreement("weight gradient", {{19, 4401}, {19, 131}},
                  [](const Tensors& x) { return matmul(x[0].transpose(), x[1]); });
}

TEST(Gemm, LargePackedWeightsGoInBlocks) {
  for (const auto& [rows, in, out] :
       std::vector<std::array<int64_t, 3>>{{3, 790, 133}, {251, 400, 210}, {30, 90, 1030}}) {
    const Tensor weights = Random(1).normal({in, out});
    expectAgreement("constant", {{rows, in}, {out}, {rows, out}},
                    [&](const Tensors& x) { return relu(linear(x[0], weights.castTo(x[0].dtype()), x[1]) + x[2]); });
  }
  for (const int64_t in : {50, 140}) {  // Several segments go in a block, or one is cut.
    expectAgreement("direct", {{1, in, 5, 6}, {200, in, 3, 3}, {200}},
                    [](const Tensors& x) { return relu(convolution(x[0], x[1], x[2])); });
  }
}

/// As `expectAgreement`, and on one thread `count` different kernels have to be sparse ones at each width.
void expectSparseAgreement(int64_t count, const std::vector<Shape>& shapes, const Computation& computation) {
  const Agreement agreement(shapes, computation);
  const auto isSparse = [](const std::string& kernel) { return kernel.find(": sparse") != std::string::npos; };
  atEachVectorWidth([&](int64_t) {
    EXPECT_EQ(std::ranges::count_if(agreement.check(1), isSparse), count) << str(shapes);
    for (const int threads : {2, 3, 8}) agreement.check(threads);
  });
}

TEST(Gemm, ProductsThatSkipZeros) {
  Draw draw;
  // The addend keeps each sum away from the corners, where float32 and float64 could disagree about its side.
  const auto layer = [](const Tensors& x) {
    return relu6(linear(relu(x[0]), x[1] * 0.01, x[2] * 0.1) + (round(x[3] * 2) * 6 + 3));
  };
  for (int trial = 0; trial < 6; ++trial) {
    const int64_t rows = draw(32, 300);
    const int64_t in = draw(81, 300);
    const int64_t out = in + draw(1, 40);
    expectSparseAgreement(3, {{rows, in}, {in, out}, {out}, {rows, out}}, layer);
  }
  expectSparseAgreement(3, {{40, 81}, {81, 95}, {95}, {40, 95}}, layer);    // The sixth vector of 16 is partly filled.
  expectSparseAgreement(3, {{33, 195}, {195, 97}, {97}, {33, 97}}, layer);  // Ends of less than a vector.
  expectSparseAgreement(3, {{5, 100, 23}, {100, 130}, {130}, {5, 130, 23}}, layer);
  expectSparseAgreement(1, {{3, 21, 13, 12}, {70, 21, 5, 5}},
                        [](const Tensors& x) { return maxPool(convolution(x[0], x[1]), {2, 2}, {.stride = {2, 2}}); });
}

TEST(Gemm, ASkippedZeroTimesInfinityIsStillNaN) {
  atEachVectorWidth([](int64_t) {
    Profiler profiler;
    const ExecutionScope scope({.threads = 1, .profiler = &profiler});
    const Function layer([](Tracer&, const Tensors& in) { return Tensors{linear(relu(in[0]), in[1])}; });
    const Tensor x = -ones({40, 100});
    Tensor weights = ones({100, 200});
    weights.select(0, 70).select(0, 150).assign(std::numeric_limits<double>::infinity());
    const Tensor y = layer({x, weights})[0];
    EXPECT_EQ(sum(isNaN(y.select(1, 150))).item(), 40);
    EXPECT_EQ(sum(equal(y, 0)).item(), 40 * 199);
    EXPECT_EQ(std::ranges::count(profiler.entries(), "sparse 40x100x200", &Profiler::Entry::kernel), 1);
  });
}

TEST(Gemm, Matmul) {
  expectAgreement("transposed", {{90, 61}, {75, 90}},
                  [](const Tensors& x) { return matmul(x[0].transpose(), x[1].transpose()); });
  expectAgreement("batched", {{3, 1, 40, 50}, {4, 50, 45}}, [](const Tensors& x) { return matmul(x[0], x[1]); });
}

}  // namespace
}  // namespace dl4cpp::nd::test
