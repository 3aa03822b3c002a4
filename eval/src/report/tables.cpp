#include "report/tables.h"

#include <numeric>
#include <tuple>

#include "metrics/arithmetic.h"
#include "metrics/top_k.h"
#include "report/format.h"

namespace dl4cpp::eval {

std::vector<Confusion> confusions(const Evaluation& evaluation, int64_t limit) {
  std::vector<Confusion> cells;
  for (const auto& [cell, count] : evaluation.confusionCells()) {
    if (cell.first != cell.second) cells.push_back({cell.first, cell.second, count});
  }
  return topK(std::move(cells), limit, [](const Confusion& c) { return std::tuple(-c.count, c.actual, c.predicted); });
}

Table classTable(const ClassEvaluator& evaluation, std::string kind, int64_t limit, const ROC* roc) {
  std::vector<int64_t> indices(evaluation.names().size());
  std::iota(indices.begin(), indices.end(), 0);
  if (std::ssize(indices) > limit) {
    indices = topK(std::move(indices), limit, [&](int64_t i) {
      const Counts counts = evaluation.counts(i);
      return std::tuple(counts.support() == 0, counts.f1(), -counts.support(), i);
    });
  }

  Table table{{std::move(kind), "Examples", "Precision", "Recall", "F1", "MCC", "TP", "FP", "FN", "TN"}};
  if (roc) table.header.insert(table.header.begin() + 6, {"ROC AUC", "Avg. precision"});
  for (const int64_t i : indices) {
    const Counts c = evaluation.counts(i);
    const bool predicted = c.truePositives + c.falsePositives > 0;
    const auto ifDefined = [](bool defined, double value) { return scoreText(defined ? value : kUndefined); };
    std::vector<std::string> row{displayName(evaluation.names()[i]),
                                 str(c.support()),
                                 ifDefined(predicted, c.precision()),
                                 ifDefined(c.support() > 0, c.recall()),
                                 ifDefined(predicted || c.support() > 0, c.f1()),
                                 scoreText(c.matthewsCorrelation())};
    if (roc) row.insert(row.end(), {scoreText(roc->auc(i)), scoreText(roc->averagePrecision(i))});
    row.insert(row.end(), {str(c.truePositives), str(c.falsePositives), str(c.falseNegatives), str(c.trueNegatives)});
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table averagesTable(const ClassEvaluator& evaluation) {
  const auto row = [&](const char* name, Averaging averaging) -> std::vector<std::string> {
    return {name, scoreText(evaluation.precision(averaging)), scoreText(evaluation.recall(averaging)),
            scoreText(evaluation.f1(averaging)), scoreText(evaluation.matthewsCorrelation(averaging))};
  };
  return {{"Average", "Precision", "Recall", "F1", "MCC"},
          {row("macro", Averaging::Macro), row("micro", Averaging::Micro), row("weighted", Averaging::Weighted)}};
}

Table confusionsTable(const Evaluation& evaluation, int64_t limit) {
  Table table{.header = {"Actual", "Predicted", "Examples", "Of actual"}, .nameColumns = 2};
  for (const auto& [actual, predicted, count] : confusions(evaluation, limit)) {
    table.rows.push_back({displayName(evaluation.names()[actual]), displayName(evaluation.names()[predicted]),
                          str(count), percent(share(count, evaluation.counts(actual).support()))});
  }
  return table;
}

Table regressionTable(const RegressionEvaluation& evaluation, int64_t limit) {
  Table table{{"Column", "MSE", "RMSE", "MAE", "R²", "Correlation"}};
  const auto addRow = [&](std::string name, RegressionEvaluation::Column column) {
    table.rows.push_back({std::move(name), amountText(evaluation.meanSquaredError(column)),
                          amountText(evaluation.rootMeanSquaredError(column)),
                          amountText(evaluation.meanAbsoluteError(column)), scoreText(evaluation.rSquared(column)),
                          scoreText(evaluation.pearsonCorrelation(column))});
  };
  const auto& names = evaluation.names();
  for (int64_t i = 0; i < std::min(std::ssize(names), limit); ++i) addRow(displayName(names[i]), i);
  if (names.size() > 1) addRow(str("(mean of ", names.size(), " columns)"), {});
  return table;
}

Table forecastTable(const ForecastEvaluation& evaluation, int64_t limit) {
  const ForecastEvaluation::Figures all = evaluation.figures();
  Table table{{"Column", "MAE"}};
  if (!std::isnan(all.naiveError)) table.header.emplace_back("Naive");
  if (!std::isnan(all.seasonalError)) table.header.push_back(str("Seasonal naive (", evaluation.season(), ')'));
  if (!std::isnan(all.coverage)) {
    table.header.push_back(str("In ", percent(evaluation.nominalCoverage(), 0), " interval"));
    table.header.emplace_back("Its width");
  }
  const auto addRow = [&](std::string name, const ForecastEvaluation::Figures& own) {
    std::vector<std::string>& row = table.rows.emplace_back(std::vector{std::move(name), amountText(own.error)});
    if (!std::isnan(all.naiveError)) row.push_back(amountText(own.naiveError));
    if (!std::isnan(all.seasonalError)) row.push_back(amountText(own.seasonalError));
    if (!std::isnan(all.coverage)) row.insert(row.end(), {percent(own.coverage), amountText(own.width)});
  };
  const int64_t count = std::ssize(evaluation.names());
  const int64_t shown = std::min(count, limit);
  for (int64_t row = 0; row < shown; ++row) {
    const int64_t column = row * (count - 1) / std::max<int64_t>(1, shown - 1);
    addRow(displayName(evaluation.names()[column]), evaluation.figures(column));
  }
  if (count > 1) addRow(str("(mean of ", count, " columns)"), all);
  return table;
}

Table overlapTable(const Evaluation& evaluation) {
  Table table{{"Class", "IoU", "Dice"}};
  for (int64_t i = 0; i < evaluation.numClasses(); ++i) {
    table.rows.push_back(
        {displayName(evaluation.names()[i]), scoreText(evaluation.iou(i)), scoreText(evaluation.dice(i))});
  }
  table.rows.push_back({"(mean)", scoreText(evaluation.iou()), scoreText(evaluation.dice())});
  return table;
}

}  // namespace dl4cpp::eval
