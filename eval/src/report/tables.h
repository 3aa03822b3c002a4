#pragma once

#include "dl4cpp/eval/forecast.h"
#include "dl4cpp/eval/suite.h"

// The tables that both the text and the HTML page show.
namespace dl4cpp::eval {

/// Cells are plain text.
struct Table {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
  size_t nameColumns = 1;  ///< The columns after these hold numbers.
};

struct Confusion {
  int64_t actual;
  int64_t predicted;
  int64_t count;
};

/// The cells off the diagonal that are not 0, largest first.
std::vector<Confusion> confusions(const Evaluation& evaluation, int64_t limit);

/// A row for each class, or for the `limit` with the lowest F1. `roc` adds its two areas.
Table classTable(const ClassEvaluator& evaluation, std::string kind, int64_t limit, const ROC* roc = nullptr);
Table averagesTable(const ClassEvaluator& evaluation);
Table confusionsTable(const Evaluation& evaluation, int64_t limit);
/// A row for each of the first `limit` columns.
Table regressionTable(const RegressionEvaluation& evaluation, int64_t limit);

/// A row for each of at most `limit` amounts, spread over all.
Table forecastTable(const ForecastEvaluation& evaluation, int64_t limit);
/// A row for each class of pixel.
Table overlapTable(const Evaluation& evaluation);

/// Returns a table with its columns aligned, for a terminal.
std::string aligned(Table table);

}  // namespace dl4cpp::eval
