#include "dl4cpp/nn/graph_trainer.h"

#include <gmock/gmock.h>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"
#include "support/errors.h"

namespace dl4cpp::nn {
namespace {

using dl4cpp::test::errorOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

/// The mean of (scale x w + b - y)^2.
nd::Graph regression() {
  nd::Graph graph;
  const nd::Variable x = graph.placeholder("x", nd::DataType::Float64, {-1, 2});
  const nd::Variable y = graph.placeholder("y", nd::DataType::Float64, {-1, 1});
  const nd::Variable w = graph.variable("w", nd::ones({2, 1}, nd::DataType::Float64));
  const nd::Variable b = graph.variable("b", nd::scalar(0, nd::DataType::Float64));
  graph.setName(nd::mseLoss(graph.constant("scale", nd::scalar(1)) * nd::matmul(x, w) + b, y), "loss");
  return graph;
}

GraphTraining training(AnyUpdater updater) {
  return {.loss = "loss", .updater = std::move(updater), .features = {"x"}, .labels = {"y"}};
}

data::DataSet example(float label) { return {nd::array<float>({1, 2}, {1, 2}), nd::array<float>({label}, {1, 1})}; }

TEST(GraphTrainer, TakesTheStepThatTheFormulaGives) {
  nd::Graph graph = regression();
  GraphTraining config = training(Sgd(0.1));
  config.variables = {"w"};
  config.l2 = 0.5;
  GraphTrainer trainer(graph, config);
  // The error is 2, so the gradient is 2 * 2 x + 0.5 w.
  EXPECT_DOUBLE_EQ(trainer.fit(example(1)), 4.5);
  EXPECT_THAT(graph.array("w").toVector(), ElementsAre(DoubleNear(0.55, 1e-12), DoubleNear(0.15, 1e-12)));
  EXPECT_EQ(graph.array("b").item(), 0);
  graph.bind("scale", nd::scalar(0));
  EXPECT_NEAR(trainer.fit(example(1)), 1 + 0.25 * (0.55 * 0.55 + 0.15 * 0.15), 1e-12);
}

TEST(GraphTrainer, RecoversALinearMap) {
  const nd::Tensor x = nd::Random(1).normal({50, 2});
  data::ListDataSetIterator batches({x, nd::matmul(x, nd::array<float>({3, -2}, {2, 1})) + 0.5}, 16);
  const nd::Graph graph = regression();
  GraphTrainer trainer(graph, training(Adam(0.1)));
  EXPECT_LT(trainer.fit(batches, 80).back(), 1e-6);
  EXPECT_THAT(graph.array("w").toVector(), ElementsAre(DoubleNear(3, 1e-3), DoubleNear(-2, 1e-3)));
  EXPECT_EQ(trainer.clock().iteration, 320);
  EXPECT_EQ(trainer.clock().epoch, 80);
}

TEST(GraphTrainer, LosesNothingToABadBatch) {
  const nd::Graph graph = regression();
  GraphTrainer trainer(graph, training(Adam()));
  EXPECT_THAT(errorOf<NumericError>([&] { trainer.fit(example(NAN)); }), HasSubstr("at iteration 0"));
  EXPECT_THAT(errorOf([&] { trainer.fit(data::DataSet{nd::ones({1, 2})}); }),
              HasSubstr(R"(labels for placeholder "y")"));
  EXPECT_EQ(trainer.fit(example(1)), 4);
  EXPECT_THAT(graph.array("w").toVector(), testing::Each(DoubleNear(0.999, 1e-6)));
}

}  // namespace
}  // namespace dl4cpp::nn
