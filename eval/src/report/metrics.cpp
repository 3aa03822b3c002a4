// Every evaluation's `metrics()`, which make up evaluation.json.

#include <cmath>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/eval/forecast.h"
#include "dl4cpp/eval/suite.h"
#include "metrics/saving.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

constexpr int64_t kMaxMatrixClasses = 1000;

template <class Mistakes>
Mistakes withShortPaths(Mistakes mistakes) {
  for (auto& mistake : mistakes) {
    if (mistake.source.file.starts_with('/')) mistake.source = withoutFolders(mistake.source);
  }
  return mistakes;
}

/// Works for one class's index as well as for an Averaging.
template <class Which>
Node scoresOf(const ClassEvaluator& evaluation, Which which, Node node = {}) {
  node.set("precision", evaluation.precision(which));
  node.set("recall", evaluation.recall(which));
  node.set("f1", evaluation.f1(which));
  node.set("mcc", evaluation.matthewsCorrelation(which));
  return node;
}

void addClassMetrics(Node& node, const ClassEvaluator& evaluation) {
  node.set("precision", evaluation.precision());
  node.set("recall", evaluation.recall());
  node.set("f1", evaluation.f1());
  node.set("convention", evaluation.convention());
  node.set("macro", scoresOf(evaluation, Averaging::Macro));
  node.set("micro", scoresOf(evaluation, Averaging::Micro));
  node.set("weighted", scoresOf(evaluation, Averaging::Weighted));
  node.set("classes", Node::listOf(evaluation.names()));
  Node& perClass = node.set("per_class", Node::list());
  for (int64_t i = 0; i < std::ssize(evaluation.names()); ++i) {
    const Counts counts = evaluation.counts(i);
    perClass.push(scoresOf(evaluation, i,
                           Node::map({{"name", evaluation.names()[i]},
                                      {"examples", counts.support()},
                                      {"true_positives", counts.truePositives},
                                      {"false_positives", counts.falsePositives},
                                      {"false_negatives", counts.falseNegatives},
                                      {"true_negatives", counts.trueNegatives}})));
  }
}

Node errorsOf(const RegressionEvaluation& evaluation, RegressionEvaluation::Column column, Node node) {
  node.set("mse", orNull(evaluation.meanSquaredError(column)));
  node.set("rmse", orNull(evaluation.rootMeanSquaredError(column)));
  node.set("mae", orNull(evaluation.meanAbsoluteError(column)));
  node.set("r2", orNull(evaluation.rSquared(column)));
  node.set("correlation", orNull(evaluation.pearsonCorrelation(column)));
  return node;
}

}  // namespace

Node Evaluation::metrics() const {
  Node node = Node::map({{"examples", numExamples()}, {"accuracy", accuracy()}});
  if (options().topN > 1) {
    node.set("top_n", options().topN);
    node.set("top_n_accuracy", topNAccuracy());
  }
  if (twoClasses()) {
    node.set("positive", names()[options().positive]);
    node.set("threshold", options().threshold);
  }
  node.set("mcc", matthewsCorrelation());
  addClassMetrics(node, *this);
  if (numClasses() <= kMaxMatrixClasses) {
    Node& matrix = node.set("confusion_matrix", Node::list());
    for (const auto& row : confusionMatrix()) matrix.push(Node::listOf(row));
  } else {
    Node& cells = node.set("confusion_cells", Node::list());
    for (const auto& [cell, count] : cells_) cells.push(Node::list({cell.first, cell.second, count}));
  }
  node.set("mistakes", writeMistakes(withShortPaths(mistakes())));
  return node;
}

Node EvaluationBinary::metrics() const {
  Node node = Node::map({{"examples", numExamples()},
                         {"accuracy", accuracy()},
                         {"exact_match", exactMatch()},
                         {"threshold", options().threshold}});
  addClassMetrics(node, *this);
  node.set("mistakes", writeMistakes(withShortPaths(mistakes())));
  return node;
}

Node ROC::metrics() const {
  Node node =
      Node::map({{"auc", orNull(auc())}, {"average_precision", orNull(averagePrecision())}, {"exact", exact()}});
  Node& perClass = node.set("per_class", Node::list());
  for (int64_t i = 0; i < std::ssize(names()); ++i) {
    perClass.push(
        Node::map({{"name", names()[i]}, {"auc", orNull(auc(i))}, {"average_precision", orNull(averagePrecision(i))}}));
  }
  return node;
}

Node EvaluationCalibration::metrics() const {
  Node node = Node::map({{"expected_calibration_error", orNull(expectedCalibrationError())},
                         {"brier_score", orNull(brierScore())},
                         {"log_loss", orNull(logLoss())}});
  Node& bins = node.set("reliability", Node::list());
  for (const ReliabilityBin& bin : reliability()) {
    bins.push(Node::map({{"lower", bin.lower},
                         {"upper", bin.upper},
                         {"count", bin.count},
                         {"mean_probability", bin.meanProbability},
                         {"frequency", bin.frequency}}));
  }
  return node;
}

Node RegressionEvaluation::metrics() const {
  Node node = errorsOf(*this, {}, Node::map({{"examples", numExamples()}}));
  Node& perColumn = node.set("per_column", Node::list());
  for (int64_t i = 0; i < std::ssize(names()); ++i) {
    Node column = errorsOf(*this, i, Node::map({{"name", names()[i]}, {"examples", columns_[i].moments.count}}));
    column.set("mistakes", writeResiduals(withShortPaths(mistakes(i))));
    perColumn.push(std::move(column));
  }
  return node;
}

Node ForecastEvaluation::metrics() const {
  const auto nodeOf = [](const Figures& own) {
    return Node::map({{"mae", orNull(own.error)},
                      {"naive_mae", orNull(own.naiveError)},
                      {"seasonal_naive_mae", orNull(own.seasonalError)},
                      {"coverage", orNull(own.coverage)},
                      {"interval_width", orNull(own.width)}});
  };
  Node node = nodeOf(figures());
  node.set("season", season_);
  node.set("nominal_coverage", orNull(nominalCoverage()));
  Node& perColumn = node.set("per_column", Node::list());
  for (int64_t i = 0; i < std::ssize(names()); ++i) perColumn.push(nodeOf(figures(i))).set("name", names()[i]);
  return node;
}

Node EvaluationSuite::metrics() const {
  Node node = parts_[0]->metrics();
  node.set("task", toNode(task_));
  for (size_t i = 1; i < parts_.size(); ++i)
    node.set(parts_[i]->settings().at("type").asString(), parts_[i]->metrics());
  return node;
}

}  // namespace dl4cpp::eval
