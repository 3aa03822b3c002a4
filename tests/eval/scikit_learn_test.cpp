#include <gmock/gmock.h>

#include <cmath>

#include "dl4cpp/eval/suite.h"

namespace dl4cpp::eval {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

constexpr double kTolerance = 1e-12;

Node fixture(const std::string& name) { return readJson("tests/eval/fixtures/scikit_learn.json").at(name); }

std::vector<double> numbers(const Node& node) {
  if (!node.isList()) return {node.asDouble()};
  std::vector<double> values;
  for (const Node& item : node.items()) {
    for (const double value : numbers(item)) values.push_back(value);
  }
  return values;
}

nd::Tensor rowsOf(const Node& node, double scale = 1) {
  std::vector<double> values = numbers(node);
  for (double& value : values) value *= scale;
  return nd::array(values, {static_cast<int64_t>(node.size()), -1});
}

void expectValues(const Node& in, const char* key, const std::vector<double>& actual, double tolerance = kTolerance) {
  EXPECT_THAT(actual, Pointwise(DoubleNear(tolerance), numbers(in.at(key)))) << key;
}

template <class Item>
std::vector<double> each(const std::vector<Item>& items, double Item::* field) {
  std::vector<double> values;
  for (const Item& item : items) values.push_back(item.*field);
  return values;
}

template <class Kind, class Options>
Kind evaluated(const Node& in, Options options) {
  Kind evaluation({}, options);
  evaluation.eval(rowsOf(in.at("labels")), rowsOf(in.at("sixteenths"), 1.0 / 16));
  return evaluation;
}

template <class Kind>
void expectClassMetrics(const Node& in) {
  for (const Undefined undefined : {Undefined::Omit, Undefined::Zero}) {
    const auto e = evaluated<Kind>(in, ClassificationOptions{.undefined = undefined});
    std::vector<double> averages;
    for (const Averaging by : {Averaging::Macro, Averaging::Micro, Averaging::Weighted}) {
      averages.insert(averages.end(), {e.precision(by), e.recall(by), e.f1(by)});
    }
    expectValues(in, undefined == Undefined::Omit ? "omit" : "zero", averages);
    expectValues(in, "accuracy", {e.accuracy()});
    for (int64_t i = 0; const Node& one : in.at("per_class").items()) {
      expectValues(
          one, "counts",
          {1.0 * e.truePositives(i), 1.0 * e.falsePositives(i), 1.0 * e.falseNegatives(i), 1.0 * e.trueNegatives(i)});
      expectValues(one, "scores", {e.precision(i), e.recall(i), e.f1(i)});
      expectValues(one, "mcc", {e.matthewsCorrelation(i++)});
    }
  }
}

void expectCurves(const Node& in, bool multiLabel) {
  const auto roc = evaluated<ROC>(in, RocOptions{multiLabel});
  const auto calibration = evaluated<EvaluationCalibration>(in, CalibrationOptions{multiLabel});
  const auto& perClass = in.at("per_class").items();
  const Node& overall = perClass.size() == 2 ? perClass[1] : in;
  expectValues(overall, "auc", {roc.auc()});
  expectValues(overall, "average_precision", {roc.averagePrecision()});
  expectValues(in, "log_loss", {calibration.logLoss()});
  expectValues(in, "brier", {calibration.brierScore()});
  for (size_t i = 0; i < perClass.size(); ++i) {
    const Node& one = perClass[i];
    expectValues(one, "frequency", each(calibration.reliability(i), &ReliabilityBin::frequency));
    expectValues(one, "probability", each(calibration.reliability(i), &ReliabilityBin::meanProbability));
    if (!one.find("auc")) {
      EXPECT_TRUE(std::isnan(roc.auc(i)) && std::isnan(roc.averagePrecision(i)));
      continue;
    }
    expectValues(one, "auc", {roc.auc(i)});
    expectValues(one, "average_precision", {roc.averagePrecision(i)});
    expectValues(one, "fpr", each(roc.curve(i), &OperatingPoint::falsePositiveRate));
    expectValues(one, "tpr", each(roc.curve(i), &OperatingPoint::recall));
    expectValues(one, "precisions", each(roc.curve(i), &OperatingPoint::precision));
  }
}

TEST(ScikitLearn, Classification) {
  for (const char* name : {"two_classes", "four_classes", "empty_classes"}) {
    SCOPED_TRACE(name);
    const Node in = fixture(name);
    expectClassMetrics<Evaluation>(in);
    expectCurves(in, /*multiLabel=*/false);
    const auto evaluation = evaluated<Evaluation>(in, ClassificationOptions{.topN = 2});
    expectValues(in, "mcc", {evaluation.matthewsCorrelation()});
    expectValues(in, "top_2", {evaluation.topNAccuracy()});
    EXPECT_EQ(evaluation.metrics().at("confusion_matrix"), in.at("confusion"));
  }
}

TEST(ScikitLearn, OneColumnIsTheSecondOfTwoClasses) {
  const Node in = fixture("two_classes");
  const nd::Tensor scores = rowsOf(in.at("sixteenths"), 1.0 / 16);
  EvaluationSuite one(data::Task::Classification);
  EvaluationSuite two(data::Task::Classification);
  one.eval(rowsOf(in.at("labels")), scores.select(1, 1));
  two.eval(rowsOf(in.at("labels")), scores);
  EXPECT_TRUE(one == two);
  const Evaluation& e = *one.find<Evaluation>();
  expectValues(in.at("per_class").items()[1], "scores", {e.precision(), e.recall(), e.f1()});
}

TEST(ScikitLearn, MultiLabel) {
  const Node in = fixture("multi_label");
  expectClassMetrics<EvaluationBinary>(in);
  expectCurves(in, /*multiLabel=*/true);
  expectValues(in, "exact_match", {evaluated<EvaluationBinary>(in, ClassificationOptions()).exactMatch()});
}

TEST(ScikitLearn, Regression) {
  const Node in = fixture("regression");
  RegressionEvaluation e;
  e.eval(rowsOf(in.at("labels")), rowsOf(in.at("predictions")));
  const auto expectColumns = [&](const char* key, auto metric) {
    expectValues(in, key, {(e.*metric)(0), (e.*metric)(1), (e.*metric)(2)}, 1e-9);
  };
  expectColumns("mse", &RegressionEvaluation::meanSquaredError);
  expectColumns("rmse", &RegressionEvaluation::rootMeanSquaredError);
  expectColumns("mae", &RegressionEvaluation::meanAbsoluteError);
  expectColumns("r2", &RegressionEvaluation::rSquared);
  expectColumns("correlation", &RegressionEvaluation::pearsonCorrelation);
  expectValues(in, "mean_r2", {e.rSquared()}, 1e-9);
  expectValues(in, "mean_rmse", {e.rootMeanSquaredError()}, 1e-9);
}

}  // namespace
}  // namespace dl4cpp::eval
