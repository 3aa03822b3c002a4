// Each fusion rule of the CPU backend removes the pass over memory that it is meant to, and keeps the results.
#include <gmock/gmock.h>

#include <sstream>

#include "nd/agreement.h"

namespace dl4cpp::nd::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using X = const Tensors&;

/// Checks the results against float64, and gives the ops of the plan's steps, without those that copy or pack. A step
/// that has another chained to it is given with the name of its kernel.
std::vector<std::string> forwardSteps(const std::vector<Shape>& shapes, const Computation& computation) {
  Random random(1);
  Tensors singles;
  Tensors doubles;
  for (const Shape& shape : shapes) {
    singles.push_back(random.normal(shape, 0, 2, DataType::Float32));
    doubles.push_back(singles.back().castTo(DataType::Float64));
  }
  const Tensor expected = computation(doubles);
  const Function compiled([&](Tracer&, const Tensors& in) { return Tensors{computation(in)}; });
  EXPECT_LE(normMax(compiled(singles)[0] - expected).item(), 1e-5 * normMax(expected).item());

  std::stringstream log;
  const ExecutionScope scope({.log = &log});
  compiled(singles);
  std::vector<std::string> steps;
  for (std::string line; std::getline(log, line);) {
    if (line.starts_with("cast(") || line.find(" by pack") != std::string::npos) continue;
    steps.push_back(line.find(" with ") == std::string::npos ? line.substr(0, line.find('(')) : line);
  }
  return steps;
}

TEST(Fusion, AGemmTakesAResidualOnEitherSideAReluAndAClamp) {
  const std::vector<Shape> shapes{{3, 4}, {4, 5}, {3, 5}};
  EXPECT_THAT(forwardSteps(shapes, [](X x) { return relu6(linear(x[0], x[1]) + x[2]); }), ElementsAre("linear"));
  EXPECT_THAT(forwardSteps(shapes, [](X x) { return relu6(x[2] + linear(x[0], x[1])); }), ElementsAre("linear"));
}

TEST(Fusion, AnEpilogueKeepsTheOrderOfItsOps) {
  const auto reluThenSum = [](X x) { return relu(linear(x[0], x[1])) + x[2]; };
  EXPECT_THAT(forwardSteps({{3, 4}, {4, 5}, {3, 5}}, reluThenSum), Not(ElementsAre("linear")));
  const auto clampAlone = [](X x) { return minimum(linear(x[0], x[1]), 6); };
  EXPECT_THAT(forwardSteps({{3, 4}, {4, 5}}, clampAlone), Not(ElementsAre("linear")));
}

TEST(Fusion, AValueThatIsReadTwiceOrBroadcastIsNotFused) {
  const auto readTwice = [](X x) {
    const Tensor y = linear(x[0], x[1]);
    return relu(y) - y;
  };
  EXPECT_THAT(forwardSteps({{3, 4}, {4, 5}}, readTwice), Not(ElementsAre("linear")));
  const auto broadcast = [](X x) { return linear(x[0], x[1]) + x[2]; };
  EXPECT_THAT(forwardSteps({{3, 4}, {4, 5}, {3, 1}}, broadcast), Not(ElementsAre("linear")));
}

TEST(Fusion, AConvolutionTakesPaddingWithZerosOnly) {
  const auto steps = [](double filler) {
    return forwardSteps({{2, 3, 4, 4}, {5, 3, 2, 2}}, [=](X x) {
      return convolution(pad(x[0], {0, 0, 1, 0}, {0, 0, 1, 2}, PadMode::Constant, filler), x[1]);
    });
  };
  EXPECT_THAT(steps(0), ElementsAre("convolution"));
  EXPECT_THAT(steps(1), ElementsAre("pad_constant", "convolution"));
}

TEST(Fusion, NoReluMaskBetweenLayersIsAPassOfItsOwn) {
  const auto expectNoMask = [](const std::vector<Shape>& shapes, const Computation& computation) {
    EXPECT_THAT(Agreement(shapes, computation).check(1), Not(Contains(HasSubstr("relu")))) << str(shapes);
  };
  expectNoMask({{3, 4}, {4, 5}, {5, 2}}, [](X x) { return linear(relu(linear(x[0], x[1])), x[2]); });
  expectNoMask({{2, 3, 5, 5}, {4, 3, 2, 2}, {64, 2}},
               [](X x) { return linear(relu(convolution(x[0], x[1])).reshape({2, 64}), x[2]); });
  expectNoMask({{2, 3, 5, 5}, {4, 3, 2, 2}, {2, 4, 2, 2}},
               [](X x) { return convolution(maxPool(relu(convolution(x[0], x[1])), {2, 2}), x[2]); });
  expectNoMask({{6, 3}, {3}, {3}}, [](X x) { return relu(batchNorm(x[0], x[1], x[2]).output); });
  expectNoMask({{6, 3}, {3}, {3}, {3, 2}}, [](X x) { return linear(relu(batchNorm(x[0], x[1], x[2]).output), x[3]); });
}

TEST(Fusion, ABiasGradientIsSummedBeforeUnpooling) {
  std::ostringstream log;
  const ExecutionScope scope({.log = &log});
  const auto layer = [](X x) { return maxPool(convolution(x[0], x[1], x[2]), {2, 2}, {.stride = {2, 2}}); };
  resultAndGradients(layer, {ones({2, 3, 7, 7}), ones({4, 3, 2, 2}), ones({4})});
  EXPECT_THAT(log.str(), HasSubstr("reduce_sum(float32[2, 4, 3, 3]) -> float32[1, 4, 1, 1]"));
}

TEST(Fusion, TheGradientOfTransposedWeightsIsComputedInTheirLayout) {
  const auto layer = [](X x) { return linear(x[0], x[1].transpose()); };
  const auto logOf = [&](int64_t in, int64_t out) {
    Agreement({{9, in}, {out, in}}, layer).check(2);
    std::ostringstream log;
    const ExecutionScope scope({.log = &log});
    resultAndGradients(layer, {ones({9, in}), ones({out, in})});
    return log.str();
  };
  EXPECT_THAT(logOf(70, 80), HasSubstr("linear_weight_gradient(float32[9, 80], float32[9, 70])"));
  // Three columns would not fill a vector.
  EXPECT_THAT(logOf(3, 80), HasSubstr("linear_weight_gradient(float32[9, 3], float32[9, 80])"));
}

}  // namespace
}  // namespace dl4cpp::nd::test
