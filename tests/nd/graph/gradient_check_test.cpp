#include "dl4cpp/nd/gradient_check.h"

#include <gmock/gmock.h>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"
#include "support/errors.h"

namespace dl4cpp::nd::test {
namespace {

using dl4cpp::test::errorOf;
using testing::HasSubstr;

class GraphGradientCheck : public testing::Test {
 protected:
  Tensor draw(Shape shape) { return random.normal(std::move(shape), 0, 1, DataType::Float64); }

  Random random{1};
  Graph graph;
  Variable x = graph.placeholder("x", DataType::Float64, {-1, 4});
  Variable w = graph.variable("w", draw({4, 3}));
  Variable b = graph.variable("b", draw({3}));
  Variable hidden = graph.setName(tanh(matmul(x, w)), "hidden");
  NamedTensors feeds{{"x", draw({2, 4})}};
};

TEST_F(GraphGradientCheck, CoversTheVariablesOrTheValuesNamed) {
  graph.setName(sum(square(hidden + b)), "loss");
  const std::vector<double> before = graph.array("w").toVector();
  EXPECT_EQ(toString(checkGradients(graph, "loss", feeds)), "all 15 elements passed");
  EXPECT_EQ(toString(checkGradients(graph, "loss", feeds, {"x:0", "hidden", "w"})), "all 26 elements passed");
  EXPECT_EQ(graph.array("w").toVector(), before);
}

TEST_F(GraphGradientCheck, NamesTheValueWhoseGradientIsWrong) {
  graph.setName(sum(hidden + b * stopGradient(b)), "loss");
  const GradientCheck check = checkGradients(graph, "loss", feeds);
  ASSERT_EQ(check.failures.size(), 3);
  EXPECT_NEAR(check.failures[0].numeric, 2 * check.failures[0].analytic, 1e-6);
  EXPECT_THAT(toString(check), HasSubstr(R"("b" at [0])"));
}

TEST_F(GraphGradientCheck, RefusesWhatFiniteDifferencesCannotJudge) {
  Random noise(graph.constant("seed", scalar(1, DataType::Int64)));
  graph.setName(sum(hidden * graph.setName(noise.uniform({3}, 0, 1, DataType::Float64), "noise")), "loss");
  EXPECT_THAT(errorOf([&] { checkGradients(graph, "loss", feeds); }), HasSubstr("random draws"));
  feeds["noise"] = draw({3});
  EXPECT_TRUE(checkGradients(graph, "loss", feeds).passed());
  graph.variable("coarse", ones({2}, DataType::Float32));
  EXPECT_THAT(errorOf([&] { checkGradients(graph, "loss", feeds); }), HasSubstr(R"("coarse" is float32)"));
}

}  // namespace
}  // namespace dl4cpp::nd::test
