#include <gmock/gmock.h>

#include "dl4cpp/eval/report.h"

namespace dl4cpp::eval {
namespace {

TEST(Forecasts, AreSetBesideTheNaiveOnesAndTheirIntervalsCounted) {
  const data::Preprocessing preprocessing(fromNode<data::Signature>(parseYaml(R"(
    window: {length: 3, horizon: 2}
    inputs: [{columns: [y], shape: [1, 3]}]
    outputs: [{task: regression, label: y, classes: [y+1, y+2], quantiles: [0.1, 0.5, 0.9], season: 2}])"))
                                              .withDefaults());
  const data::MultiDataSet batch{{nd::array<double>({1, 4, 2}, {1, 1, 3})}, {nd::array<double>({5, 9}, {1, 2})}};
  Report report(preprocessing);
  // The second step's quantiles cross.
  report.eval(preprocessing.forEvaluation(batch, {nd::array<double>({4, 7, 4.5, 6, 6, 8}, {1, 6})}));

  const auto figuresOf = [&](int64_t step) {
    const auto [error, naive, seasonal, coverage, width] = report.forecasts().at(0).figures(step);
    return std::vector{error, naive, seasonal, coverage, width};
  };
  EXPECT_THAT(figuresOf(0), testing::ElementsAre(0.5, 3, 1, 1, 2));
  EXPECT_THAT(figuresOf(1), testing::ElementsAre(2, 7, 7, 0, 2));
  EXPECT_EQ(report.metrics().at("forecast").at("coverage").asDouble(), 0.5);
  EXPECT_THAT(report.stats(), testing::HasSubstr("In 80% interval"));
}

TEST(Overlap, IsIouAndDice) {
  Evaluation evaluation;
  evaluation.eval(nd::array<int64_t>({0, 0, 0, 1}), nd::array<double>({1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0}, {4, 3}));
  EXPECT_DOUBLE_EQ(evaluation.iou(0), 2.0 / 3);
  EXPECT_DOUBLE_EQ(evaluation.dice(1), 2.0 / 3);
  EXPECT_DOUBLE_EQ(evaluation.iou(), (2.0 / 3 + 0.5) / 2);
}

}  // namespace
}  // namespace dl4cpp::eval
