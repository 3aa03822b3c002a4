#include <algorithm>
#include <cmath>

#include "page/sections.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

std::vector<ShownMistake> classShownMistakes(const ClassEvaluator& evaluation) {
  std::vector<ShownMistake> shown;
  for (const Mistake& mistake : evaluation.mistakes()) {
    if (std::ssize(shown) == kMistakesShown) break;
    const bool label = mistake.label >= 0;
    const auto name = [&](int64_t index) { return displayName(evaluation.names()[index]); };
    const auto answer = [&](int64_t index) { return !label ? name(index) : index == 1 ? "yes" : "no"; };
    const bool probability = mistake.confidence >= 0 && mistake.confidence <= 1;
    shown.push_back({mistake.source, mistake.step, label ? name(mistake.label) : "", answer(mistake.actual),
                     answer(mistake.predicted),
                     probability ? percent(mistake.confidence) : amountText(mistake.confidence)});
  }
  return shown;
}

/// Columns have units of their own, so they take turns.
std::vector<ShownMistake> regressionShownMistakes(const RegressionEvaluation& evaluation) {
  const auto& names = evaluation.names();
  const int64_t columns = std::min(std::ssize(names), kMistakesShown);
  std::vector<ShownMistake> shown;
  for (int64_t column = 0; column < columns; ++column) {
    const auto worst = evaluation.mistakes(column);
    for (const Residual& r : std::span(worst).first(std::min(std::ssize(worst), kMistakesShown / columns))) {
      shown.push_back({r.source, r.step, columns > 1 ? displayName(names[column]) : "", amountText(r.actual),
                       amountText(r.predicted), amountText(r.actual - r.predicted)});
    }
  }
  return shown;
}

std::string stepOf(const ShownMistake& entry) {
  return placeOf(entry.source) + (entry.step < 0 ? "" : str(", step ", entry.step));
}

Html gallery(const std::vector<ShownMistake>& shown, const Pictures& pictures) {
  Html html("<div class=gallery>");
  for (const ShownMistake& entry : shown) {
    html.add("\n<figure>");
    if (const auto picture = pictures.find(entry.key()); picture != pictures.end()) {
      html.add(imageOf(picture->second));
    }
    html.add("<figcaption><b>", entry.subject, "</b><span title='Actual: ", entry.actual, "'><i>is</i> <bdi>",
             entry.actual, "</bdi></span><span class=miss title='Predicted: ", entry.predicted, "'><i>said</i> <bdi>",
             entry.predicted, "</bdi></span><span>", entry.figure, "</span><small>", stepOf(entry),
             "</small></figcaption></figure>");
  }
  return html.add("</div>");
}

Html listing(const std::vector<ShownMistake>& shown, const char* figureName, const Quotes& quotes) {
  Html html("<ol class=listing>");
  for (const ShownMistake& entry : shown) {
    html.add("\n<li><small>", stepOf(entry), "</small><b>", entry.subject, "</b><span><i>is</i> <bdi>", entry.actual,
             "</bdi></span><span class=miss><i>said</i> <bdi>", entry.predicted, "</bdi></span><span><i>", figureName,
             "</i> ", entry.figure, "</span>");
    if (const auto quote = quotes.find(entry.key()); quote != quotes.end()) {
      html.add("<code>", printable(quote->second, kLongestQuote), "</code>");
    }
    html.add("</li>");
  }
  return html.add("</ol>");
}

}  // namespace

std::vector<ShownMistake> shownMistakes(const EvaluationSuite& suite) {
  const auto* classes = suite.find<ClassEvaluator>();
  return classes ? classShownMistakes(*classes) : regressionShownMistakes(*suite.find<RegressionEvaluation>());
}

Html mistakesCard(const EvaluationSuite& suite, const Pictures& pictures, const Quotes& quotes) {
  const auto shown = shownMistakes(suite);
  if (shown.empty()) return {};
  const bool regression = suite.task() == data::Task::Regression;
  return card(
      regression ? "Largest errors" : "Most confident mistakes", "In each, either the model or the label is wrong.",
      pictures.empty() ? listing(shown, regression ? "residual" : "confidence", quotes) : gallery(shown, pictures));
}

}  // namespace dl4cpp::eval
