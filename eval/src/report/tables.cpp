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

}  // namespace dl4cpp::eval
