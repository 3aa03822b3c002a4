#include <gmock/gmock.h>

#include "nd/agreement.h"
#include "nd/tensors.h"
#include "nd/vector_widths.h"

namespace dl4cpp::nd::test {
namespace {

/// A black image with a bright patch, a lone pixel in its last channel, and one in a corner.
Tensor mostlyBlack(Random& random) {
  const Tensor x = zeros({6, 20, 17, 15});
  x.slice(2, 5, 10).slice(3, 3, 8).assign(random.uniform({6, 20, 5, 5}));
  for (int64_t example = 0; example < 6; ++example) x.set({example, 19, 11 + example, 14 - example}, 1);
  x.set({0, 0, 0, 0}, 1);
  return x;
}

TEST(Winograd, OpensNoReluWhereAWindowIsBlack) {
  Random random(1);
  const Tensor x = mostlyBlack(random);
  for (const auto& [kernel, padding] : {std::pair<int64_t, int64_t>{3, 0}, {3, 1}, {3, 2}, {5, 0}, {5, 2}, {5, 4}}) {
    const Tensors singles{x, random.normal({16, 20, kernel, kernel}), zeros({16})};
    Tensors doubles;
    for (const Tensor& single : singles) doubles.push_back(single.castTo(DataType::Float64));
    const Computation layer = [&](const Tensors& in) {
      return relu(convolution(in[0], in[1], in[2], {{}, {}, {padding, padding}, {padding, padding}}));
    };
    const Tensors expected = resultAndGradients(layer, doubles);
    atEachVectorWidth([&](int64_t) {
      Profiler profiler;
      const ExecutionScope scope({.profiler = &profiler});
      const Tensors actual = resultAndGradients(layer, singles);
      EXPECT_THAT(profiler.report(), testing::HasSubstr("winograd"));
      for (size_t i = 0; i < actual.size(); ++i) {
        EXPECT_TRUE(areClose(actual[i], expected[i], 2e-5))
            << str("result ", i, ", kernel ", kernel, ", padding ", padding);
      }
    });
  }
}

}  // namespace
}  // namespace dl4cpp::nd::test
