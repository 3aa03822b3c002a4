// Every kernel that the CPU backend can choose is reached, and is right, at each vector width.
#include <gmock/gmock.h>

#include "nd/agreement.h"
#include "nd/vector_widths.h"

namespace dl4cpp::nd::test {
namespace {

using testing::Contains;
using testing::Not;
using testing::StartsWith;

struct Choice {
  std::vector<std::string> kernels;  ///< These start the names of kernels that must run on one thread.
  std::vector<Shape> shapes;
  Computation computation;
};

void expectChosen(const std::vector<Choice>& choices) {
  for (const Choice& choice : choices) {
    const Agreement agreement(choice.shapes, choice.computation);
    atEachVectorWidth([&](int64_t) {
      const std::vector<std::string> kernels = agreement.check(1);
      for (const std::string& kernel : choice.kernels) EXPECT_THAT(kernels, Contains(StartsWith(kernel)));
      agreement.check(3);
    });
  }
}

Tensor dense(const Tensors& x) { return linear(x[0], x[1]); }
Tensor denseAfterRelu(const Tensors& x) { return linear(relu(x[0]), x[1]); }

Computation convolving(const Sliding& sliding, int64_t groups = 1) {
  return [=](const Tensors& x) { return convolution(x[0], x[1], {}, sliding, groups); };
}

TEST(KernelChoice, Gemms) {
  expectChosen({
      {{"linear: blocks", "linear_weight_gradient: blocks"}, {{37, 90}, {90, 75}}, dense},
      {{"linear: row panels"}, {{500, 60}, {60, 70}}, dense},
      {{"linear_weight_gradient: row panels"}, {{30, 403}, {403, 90}}, dense},
      {{"linear: sparse"}, {{40, 70}, {70, 100}}, denseAfterRelu},
      {{"matrix_product: batched gemm"},
       {{3, 20, 30}, {3, 30, 21}},
       [](const Tensors& x) { return matmul(x[0], x[1]); }},
  });
}

TEST(KernelChoice, ConstantWeightsArePackedOnce) {
  const Tensor weights = Random(1).normal({90, 75});
  expectChosen({{{"linear: panels"}, {{7, 90}}, [&](const Tensors& x) { return linear(x[0], weights); }}});
}

TEST(KernelChoice, Convolutions) {
  const Sliding same{.padBefore = {1, 1}, .padAfter = {1, 1}};
  const Sliding strided{.stride = {2, 2}};
  const auto allThree = [](const std::string& method) {
    return std::vector{"convolution: " + method, "convolution_adjoint: " + method,
                       "convolution_weight_gradient: " + method};
  };
  const auto pooled = [&](const Tensors& x) { return maxPool(convolution(x[0], x[1]), {2, 2}, strided); };
  expectChosen({
      {allThree("direct"), {{3, 5, 9, 8}, {20, 5, 3, 3}}, convolving(same)},
      {allThree("winograd"), {{5, 17, 15, 13}, {35, 17, 3, 3}}, convolving(same)},
      {allThree("winograd"), {{3, 20, 9, 10}, {18, 20, 5, 5}}, convolving({{}, {}, {2, 2}, {2, 2}})},
      {{"convolution: grouped", "convolution_adjoint: col2im", "convolution_weight_gradient: im2col"},
       {{2, 6, 9, 8}, {8, 3, 3, 3}},
       convolving(same, /*groups=*/2)},
      {{"convolution_adjoint: scatter"}, {{3, 5, 9, 8}, {20, 5, 3, 3}}, convolving(strided)},
      {{"convolution_adjoint: sparse scatter"}, {{3, 21, 13, 12}, {70, 21, 5, 5}}, pooled},
      // These have two sizes of chunk, which begin within an example.
      {{"convolution: grouped", "convolution_adjoint: col2im", "convolution_weight_gradient: im2col"},
       {{3, 160, 17, 21}, {6, 80, 3, 3}},
       convolving(same, /*groups=*/2)},
      {{"convolution_adjoint: col2im", "convolution_weight_gradient: im2col"},
       {{2, 100, 5, 5}, {110, 100, 3, 3}},
       convolving(strided)},
  });
}

TEST(KernelChoice, TheSparseGemmStartsWithinTheSixthVector) {
  atEachVectorWidth([](int64_t width) {
    const auto kernelsFor = [](int64_t columns) {
      return Agreement({{32, 32}, {32, columns}}, denseAfterRelu).check(1);
    };
    EXPECT_THAT(kernelsFor(5 * width), Not(Contains(StartsWith("linear: sparse"))));
    EXPECT_THAT(kernelsFor(5 * width + 1), Contains(StartsWith("linear: sparse")));
  });
}

/// The weights take 490 KB, and row panels leave a third of the cache free.
TEST(KernelChoice, RowPanelsNeedTheLargerCacheOfWideProcessorsForLargeWeights) {
  const Agreement agreement({{200, 350}, {350, 350}}, dense);
  atEachVectorWidth([&](int64_t width) {
    EXPECT_THAT(agreement.check(1), Contains(StartsWith(width >= 16 ? "linear: row panels" : "linear: blocks")));
  });
}

}  // namespace
}  // namespace dl4cpp::nd::test
