#include "dl4cpp/eval/outcomes.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "dl4cpp/eval/threshold.h"
#include "support/errors.h"

// make_intervals.py wrote the expected values, with SciPy and scikit-learn.
namespace dl4cpp::eval {
namespace {

using data::Task;
using Values = std::vector<double>;

class Intervals : public testing::Test {
 protected:
  Values valuesOf(const char* key) const { return fromNode<Values>(expected.at(key)); }
  nd::Tensor columnOf(const char* key) const { return nd::array(valuesOf(key), {-1, 1}); }

  Outcomes classes(const char* scores, const data::Metadata& metadata = {}) const {
    Outcomes outcomes(Task::Classification, {"no", "yes"});
    outcomes.eval(columnOf("truth"), columnOf(scores), {}, metadata);
    return outcomes;
  }

  /// With 1,000 and 5,000 resamples, a bound has a standard error of 2.4% of the width. This allows four of those.
  void expectNear(const Estimate& found, const std::string& key) const {
    const Values wanted = valuesOf(key.c_str());
    const double tolerance = key == "accuracy" ? 1e-12 : 0.096 * (wanted[2] - wanted[1]);
    EXPECT_NEAR(found.value, wanted[0], 1e-12) << key;
    EXPECT_NEAR(found.low, wanted[1], tolerance) << key;
    EXPECT_NEAR(found.high, wanted[2], tolerance) << key;
  }

  Counts countsUnder(const char* rule) const {
    const Values truth = valuesOf("truth");
    std::vector<ScoredAnswer> answers;
    for (const double score : valuesOf("first")) answers.push_back({score, truth[answers.size()] == 1});
    Evaluation evaluation({},
                          {.threshold = chooseThreshold(answers, fromNode<ThresholdRule>(parseYaml(rule))).value()});
    evaluation.eval(columnOf("truth"), columnOf("first"));
    return evaluation.counts(1);
  }

  Node expected = readJson("tests/eval/fixtures/intervals.json");
};

TEST_F(Intervals, AreSciPys) {
  Outcomes amounts(Task::Regression, {"y"});
  amounts.eval(columnOf("amounts"), columnOf("guesses"));
  for (const Outcomes& outcomes : {Outcomes::fromJson(classes("first").toJson()), amounts}) {
    ASSERT_GE(outcomes.metrics().size(), 2);
    for (const Metric metric : outcomes.metrics()) expectNear(outcomes.estimate(metric), toNode(metric).asString());
  }
  const Difference lead = classes("first").minus(classes("second"), Metric::Auc).value();
  expectNear(lead, "lead");
  EXPECT_LT(lead.pValue, 0.01);
  EXPECT_EQ(classes("first").minus(classes("first"), Metric::Auc).value().pValue, 1);
}

TEST_F(Intervals, ExamplesArePairedByTheirPlaceAndLabel) {
  const auto from = [&](const char* file, int64_t first) {
    return classes("first", data::Metadata::ofIndices(file, 300, first));
  };
  EXPECT_EQ(from("/a/x.npy", 0).minus(from("/b/x.npy", 0), Metric::Accuracy).value().examples, 300);
  EXPECT_FALSE(from("x.npy", 0).minus(from("y.npy", 0), Metric::Accuracy));
  EXPECT_FALSE(from("x.npy", 0).minus(from("x.npy", 1), Metric::Accuracy));
}

TEST_F(Intervals, ThresholdsReachWhatScikitLearnsCurveAllows) {
  EXPECT_DOUBLE_EQ(countsUnder("f1").f1(), expected.at("best_f1").asDouble());
  EXPECT_DOUBLE_EQ(countsUnder("min_precision: 0.9").recall(), expected.at("recall_at_precision").asDouble());
  EXPECT_DOUBLE_EQ(countsUnder("min_recall: 0.9").precision(), expected.at("precision_at_recall").asDouble());
  const Counts cheapest = countsUnder("costs: [[0, 1], [5, 0]]");
  EXPECT_EQ(5 * cheapest.falseNegatives + cheapest.falsePositives, expected.at("least_cost").asInt());

  EXPECT_FALSE(chooseThreshold({{0.9, false}, {0.1, true}}, {.minPrecision = 0.9}));
  EXPECT_THAT(test::errorOf([] { fromNode<ThresholdRule>(parseYaml("costs: [[1, 0], [0, 1]]")); }),
              testing::HasSubstr("must cost more"));
}

TEST(Outcomes, AnswersThatErrTogetherCountAsOne) {
  // Each error comes 16 times: as the steps of one example, or as neighbouring forecasts.
  std::mt19937 random(1);
  Values errors;
  for (int i = 0; i < 200; ++i) errors.insert(errors.end(), 16, static_cast<double>(random() % 1000) / 1000);
  const auto widthOf = [&](const nd::Shape& shape, int64_t horizon) {
    Outcomes outcomes(Task::Regression, {"y"}, {}, horizon);
    outcomes.eval(nd::zeros(shape), nd::array(errors, shape));
    const Estimate estimate = outcomes.estimate(Metric::Mae);
    return estimate.high - estimate.low;
  };
  const double independent = 2 * 1.96 * std::sqrt(1.0 / 12 / 200);
  EXPECT_NEAR(widthOf({200, 1, 16}, 0), independent, 0.15 * independent);
  EXPECT_NEAR(widthOf({3200, 1}, 64), independent, 0.25 * independent);
  EXPECT_NEAR(widthOf({3200, 1}, 0), independent / 4, 0.15 * independent / 4);
}

}  // namespace
}  // namespace dl4cpp::eval
