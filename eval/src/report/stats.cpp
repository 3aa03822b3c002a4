// Every evaluation's `stats()`.

#include <algorithm>
#include <cmath>

#include "report/format.h"
#include "report/tables.h"

namespace dl4cpp::eval {
namespace {

constexpr int64_t kMaxRows = 30;
constexpr int64_t kMaxPrintedClasses = 20;
constexpr int64_t kConfusionsListed = 10;
constexpr size_t kWidestCell = 32;
constexpr size_t kWidestMatrixHeading = 10;
constexpr size_t kFigureNameWidth = 19;

std::string padding(std::string_view text, size_t wanted) {
  std::string spaces(wanted - std::min(wanted, characterCount(text)), ' ');
  return spaces;
}

std::string figure(std::string_view name, const std::string& value) {
  return str(name, padding(name, kFigureNameWidth), ' ', value, '\n');
}

std::string confusionText(const Evaluation& evaluation) {
  if (evaluation.numClasses() > kMaxPrintedClasses) {
    const Table table = confusionsTable(evaluation, kConfusionsListed);
    return table.rows.empty() ? "" : "\nThe most common confusions:\n" + aligned(table);
  }
  // Long names would make the columns too wide, so those go by number.
  const auto& names = evaluation.names();
  const bool numbered =
      std::ranges::any_of(names, [](const auto& name) { return characterCount(name) > kWidestMatrixHeading; });
  Table table{{""}};
  for (int64_t i = 0; i < evaluation.numClasses(); ++i) {
    table.header.push_back(numbered ? str('#', i) : displayName(names[i]));
    auto& row = table.rows.emplace_back(1, (numbered ? str('#', i, ' ') : "") + displayName(names[i]));
    for (int64_t j = 0; j < evaluation.numClasses(); ++j) row.push_back(str(evaluation.count(i, j)));
  }
  return "\nConfusion matrix, with a row for each actual class and a column for each predicted one:\n" + aligned(table);
}

std::string classFigures(const ClassEvaluator& evaluation) {
  return figure("Precision", scoreText(evaluation.precision())) + figure("Recall", scoreText(evaluation.recall())) +
         figure("F1", scoreText(evaluation.f1()));
}

std::string classTables(const ClassEvaluator& evaluation, const char* kind) {
  const int64_t count = std::ssize(evaluation.names());
  return str(printable(evaluation.convention(), 400), "\n\n", aligned(averagesTable(evaluation)), '\n',
             count > kMaxRows ? str("The ", kMaxRows, " of ", count, " with the lowest F1:\n") : "",
             aligned(classTable(evaluation, kind, kMaxRows)));
}

}  // namespace

std::string aligned(Table table, size_t widest) {
  table.rows.insert(table.rows.begin(), table.header);
  std::vector<size_t> widths(table.header.size());
  for (auto& row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i], widest);
      widths[i] = std::max(widths[i], characterCount(row[i]));
    }
  }
  std::string text;
  for (const auto& row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string spaces = padding(row[i], widths[i]);
      text += str(i == 0 ? "" : "  ", i < table.nameColumns ? row[i] + spaces : spaces + row[i]);
    }
    text += '\n';
  }
  return text;
}

std::string Evaluation::stats() const {
  std::string text = figure("Examples", str(numExamples()));
  if (numExamples() == 0) return text;
  text += figure("Accuracy", scoreText(accuracy()));
  if (options().topN > 1) text += figure(str("Top-", options().topN, " accuracy"), scoreText(topNAccuracy()));
  if (twoClasses()) text += figure("Positive class", displayName(names()[options().positive], kWidestCell));
  if (twoClasses() && options().threshold != 0.5) text += figure("Threshold", str(options().threshold));
  return text + classFigures(*this) + figure("MCC", scoreText(matthewsCorrelation())) + classTables(*this, "Class") +
         confusionText(*this);
}

std::string EvaluationBinary::stats() const {
  std::string text = figure("Examples", str(numExamples()));
  if (numExamples() == 0) return text;
  return text + figure("Accuracy", scoreText(accuracy())) + figure("Exact match", scoreText(exactMatch())) +
         classFigures(*this) + classTables(*this, "Label");
}

std::string ROC::stats() const {
  const std::string note =
      str(" (", twoClasses() ? "class " + displayName(names()[options_.positive], kWidestCell) : "macro average",
          exact() ? ")" : ", from rounded scores)");
  return figure("ROC AUC", scoreText(auc()) + note) + figure("Average precision", scoreText(averagePrecision()) + note);
}

std::string EvaluationCalibration::stats() const {
  if (!probabilities_) return figure("Calibration", "n/a (the predictions are not probabilities)");
  return figure("Log loss", scoreText(logLoss())) + figure("Brier score", scoreText(brierScore())) +
         figure("Calibration error", str(scoreText(expectedCalibrationError()), " (", options_.bins, " bins)"));
}

std::string RegressionEvaluation::stats() const {
  std::string text = figure("Examples", str(numExamples()));
  return numExamples() == 0 ? text : str(text, '\n', aligned(regressionTable(*this, kMaxRows)));
}

std::string ForecastEvaluation::stats() const { return aligned(forecastTable(*this, kMaxRows)); }

std::string EvaluationSuite::stats() const {
  std::string text = parts_[0]->stats();
  for (size_t i = 1; i < parts_.size() && numExamples() > 0; ++i) text += (i == 1 ? "\n" : "") + parts_[i]->stats();
  return text;
}

}  // namespace dl4cpp::eval
