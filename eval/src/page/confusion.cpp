#include <algorithm>

#include "metrics/arithmetic.h"
#include "metrics/top_k.h"
#include "page/sections.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

constexpr int64_t kMaxClassesInTable = 300;
constexpr int64_t kMaxOverviewCells = 10'000;
constexpr int64_t kShades = 8;
constexpr int64_t kSliderSteps = 200;

/// A cell that is not 0.
struct Cell {
  Cell(const Evaluation& evaluation, int64_t actual, int64_t predicted)
      : count(evaluation.count(actual, predicted)), rowShare(share(count, evaluation.counts(actual).support())) {
    // The root keeps a rare confusion visible beside a full diagonal.
    style = str(actual == predicted ? "right s" : "wrong s", std::ceil(std::sqrt(rowShare) * kShades));
    tip = str(displayName(evaluation.names()[actual], 40), " → ", displayName(evaluation.names()[predicted], 40), ": ",
              count, " (", percent(rowShare), ')');
  }

  int64_t count;
  double rowShare;
  std::string style;
  std::string tip;
};

Html heading(const char* scope, const std::string& name) {
  return Html("<th scope=", scope, " title='", displayName(name), "'><span>", displayName(name, 60), "</span></th>");
}

Html namedMatrix(const Evaluation& evaluation) {
  const auto& names = evaluation.names();
  const int64_t classes = evaluation.numClasses();
  const size_t longest = classes <= 4 ? 10 : 3;
  const bool upright =
      std::ranges::any_of(names, [&](const auto& name) { return characterCount(displayName(name)) > longest; });
  Html html("<div class=scroll><table class='matrix", upright ? " upright" : "", classes <= 4 ? " few" : "",
            classes > kMaxClassesAtAGlance ? " many" : "",
            "'><thead><tr><th class=corner>Predicted →<br>Actual ↓</th>");
  for (const std::string& name : names) html.add(heading("col", name));
  html.add("</tr></thead><tbody>");
  for (int64_t actual = 0; actual < classes; ++actual) {
    html.add("\n<tr>", heading("row", names[actual]));
    for (int64_t predicted = 0; predicted < classes; ++predicted) {
      if (evaluation.count(actual, predicted) == 0) {
        html.add("<td></td>");
        continue;
      }
      const Cell cell(evaluation, actual, predicted);
      html.add("<td class='", cell.style, "' title='", cell.tip, "'>", cell.count, "<small>",
               percent(cell.rowShare, cell.rowShare == 1 ? 0 : 1), "</small></td>");
    }
    html.add("</tr>");
  }
  return html.add("</tbody></table></div>");
}

/// The whole matrix as a picture.
Html overview(const Evaluation& evaluation) {
  const int64_t classes = evaluation.numClasses();
  std::vector<Confusion> cells = confusions(evaluation, kMaxOverviewCells);
  for (int64_t i = 0; i < classes; ++i) {
    if (evaluation.count(i, i) > 0) cells.push_back({i, i});
  }
  Html svg("<svg class=overview viewBox='0 0 ", classes, " ", classes, "' role=img aria-label='Confusion matrix'>");
  for (const Confusion& place : cells) {
    const Cell cell(evaluation, place.actual, place.predicted);
    svg.add("<path class='", cell.style, "' d='M", place.predicted, " ", place.actual, "h1v1h-1z'><title>", cell.tip,
            "</title></path>\n");
  }
  return svg.add("</svg>");
}

/// Lists a threshold, the true positives and the false positives for each of the slider's stops.
Html slider(const Evaluation& evaluation, const ROC& roc) {
  const double threshold = evaluation.options().threshold;
  const int64_t positive = evaluation.options().positive;
  const Counts own = evaluation.counts(positive);
  const std::vector<OperatingPoint> curve = roc.curve(positive);
  if (std::isnan(roc.auc()) || curve[1].threshold > 1 || curve.back().threshold < 0) return {};

  std::map<double, std::pair<int64_t, int64_t>> stops{{threshold, {own.truePositives, own.falsePositives}}};
  for (int64_t step = 0; step <= kSliderSteps; ++step) {
    const double at = static_cast<double>(step) / kSliderSteps;
    const OperatingPoint& point =
        *(std::ranges::partition_point(curve, [&](const auto& one) { return one.threshold > at; }) - 1);
    stops.try_emplace(
        at, std::llround(point.recall * static_cast<double>(own.support())),
        std::llround(point.falsePositiveRate * static_cast<double>(own.falsePositives + own.trueNegatives)));
  }
  std::vector<std::string> items;
  for (const auto& [at, counts] : stops) items.push_back(str('[', at, ',', counts.first, ',', counts.second, ']'));
  return Html("<label class=slider><input type=range aria-label=Threshold max=", stops.size() - 1,
              " value=", std::distance(stops.begin(), stops.find(threshold)), " data-positive=", positive,
              " data-stops='[", join(items, ","), "]'><output></output></label>");
}

}  // namespace

Html confusionCard(const Evaluation& evaluation, const ROC* roc) {
  if (evaluation.numClasses() <= kMaxClassesAtAGlance) {
    return card("Confusion matrix", "Examples, and their share of the actual class.",
                Html(namedMatrix(evaluation), roc && evaluation.numClasses() == 2 ? slider(evaluation, *roc) : Html()));
  }
  Html body = overview(evaluation);
  if (evaluation.numClasses() <= kMaxClassesInTable) {
    body.add("<details><summary>Every cell, with names, counts and shares</summary>", namedMatrix(evaluation),
             "</details>");
  }
  return card("Confusion matrix",
              "A row for each actual class and a column for each predicted one. Point at a cell for its figures.",
              body);
}

}  // namespace dl4cpp::eval
