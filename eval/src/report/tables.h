#pragma once

#include "dl4cpp/eval/forecast.h"
#include "dl4cpp/eval/suite.h"
#include "dl4cpp/eval/table.h"

// The tables that both the text and the HTML page show.
namespace dl4cpp::eval {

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

}  // namespace dl4cpp::eval
