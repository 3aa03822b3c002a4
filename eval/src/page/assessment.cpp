#include <algorithm>
#include <cctype>

#include "assess/parts.h"
#include "page/plot.h"
#include "page/sections.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

constexpr size_t kMaxBars = 20;

std::string capitalized(std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

Table baselinesTable(const Assessment& assessment) {
  Table table{{"Answers from"}, {{"This model"}, {"Its 95% interval"}}};
  for (const auto& baseline : assessment.baselines) table.rows.push_back({capitalized(titleOf(baseline.kind))});
  for (size_t i = 0; i < assessment.metrics.size(); ++i) {
    const auto text = [&](double value) { return textOf(assessment.metrics[i], value); };
    table.header.push_back(capitalized(titleOf(assessment.metrics[i])));
    table.rows[0].push_back(text(assessment.results[i].value));
    table.rows[1].push_back(str(text(assessment.results[i].low), " to ", text(assessment.results[i].high)));
    for (size_t k = 0; k < assessment.baselines.size(); ++k)
      table.rows[2 + k].push_back(text(assessment.baselines[k].values[i]));
  }
  return table;
}

Html importanceCard(const Assessment& assessment) {
  const std::vector<Assessment::Importance>& all = assessment.importance;
  if (all.empty()) return {};
  Html bars;
  for (const auto& [column, increase] : std::span(all).first(std::min(kMaxBars, all.size()))) {
    const double width = increase > 0 ? increase / all[0].increase : 0;
    bars.add("\n<li><span title='", displayName(column), "'>", displayName(column, 60),
             "</span><i><b style='width:", percent(width), "'></b></i>", amountText(increase, 3), "</li>");
  }
  return card(
      "What the model relies on",
      str("How much the ", titleOf(assessment.errorMetric), " of ", textOf(assessment.errorMetric, assessment.error),
          " grows when one column is shuffled. Columns that say the same hide each other.",
          all.size() > kMaxBars ? str(" These are the first ", kMaxBars, " of ", all.size(), '.') : ""),
      Html("<ul class=bars>", bars, "</ul>"));
}

Html slicesCard(const Assessment& assessment) {
  const Metric metric = assessment.errorMetric;
  Table table{.header = {"Column", "Values", "Examples", capitalized(titleOf(metric))}, .nameColumns = 2};
  for (const auto& [column, values, examples, error] : assessment.slices) {
    table.rows.push_back({displayName(column), displayName(values), str(examples), textOf(metric, error)});
  }
  if (table.rows.empty() && assessment.importance.empty()) return {};
  return card("Where it is weakest",
              str("Over all examples, the ", titleOf(metric), " is ", textOf(metric, assessment.error), '.'),
              table.rows.empty() ? Html("<p>At no value of a column is it clearly weaker than at the others.</p>")
                                 : tableOf(table));
}

Html forecastCard(const Assessment::Forecast& forecast) {
  using enum Series::Style;
  const auto pointsOf = [](const std::vector<double>& values, int64_t first) {
    std::vector<std::pair<double, double>> points;
    for (const double value : values) points.emplace_back(first++, value);
    return points;
  };
  Series actual{Line, pointsOf(forecast.history, 1 - std::ssize(forecast.history)), "actual"};
  std::ranges::copy(pointsOf(forecast.actual, 1), std::back_inserter(actual.points));
  Series band{Band, pointsOf(forecast.low, 1)};
  std::ranges::reverse_copy(pointsOf(forecast.high, 1), std::back_inserter(band.points));
  const Series predicted{forecast.predicted.size() > 1 ? Line : MarkedLine, pointsOf(forecast.predicted, 1),
                         forecast.low.empty() ? "forecast" : "forecast, with its interval"};
  const std::string& series = forecast.source.sequence;
  return card(series.empty() ? "Forecast" : displayName(series, 60), "From " + placeOf(forecast.source),
              draw({"Steps ahead", "", {actual, band, predicted}}));
}

Html overlaysCard(const std::vector<Assessment::Overlay>& overlays) {
  Html figures;
  for (const auto& [source, actual, predicted] : overlays) {
    figures.add("\n<figure>", imageOf(actual), imageOf(predicted), "<figcaption><small>", placeOf(source),
                "</small></figcaption></figure>");
  }
  return card(
      "Masks",
      "Each image is shown under its actual mask, and then under the predicted one. The first class is not tinted.",
      figures.empty() ? figures : Html("<div class='gallery pairs'>", figures, "</div>"));
}

}  // namespace

Html verdictCard(const Assessment& assessment) {
  using enum Assessment::Finding;
  const char* mood = assessment.has(NoBetterThanTrivial) ? "bad" : assessment.findings.empty() ? "good" : "mixed";
  Html html("<section id=verdict class='card ", mood, "'><h3>Verdict</h3>");
  for (const std::string& sentence : assessment.verdict) html.add("<p>", sentence, "</p>");
  return html.add(tableOf(baselinesTable(assessment), /*sorts=*/false), "</section>\n");
}

Html assessmentCards(const Assessment& assessment) {
  Html forecasts;
  for (const Assessment::Forecast& forecast : assessment.forecasts) forecasts.add(forecastCard(forecast));
  return Html(columns(forecasts), overlaysCard(assessment.overlays),
              columns(Html(importanceCard(assessment), slicesCard(assessment))));
}

Html cellExamplesCard(const Assessment& assessment, const std::vector<std::string>& names) {
  const bool pictures = !assessment.examples.empty() && assessment.examples[0].picture.defined();
  Html items;
  for (const Assessment::Example& example : assessment.examples) {
    items.add(pictures ? "\n<figure" : "\n<li", " data-actual=", example.actual, " data-predicted=", example.predicted,
              " data-score='", str(example.score), "'>", pictures ? imageOf(example.picture) : Html(), "<small>",
              placeOf(example.source), "</small><span><i>probability</i> ", percent(example.score), "</span>",
              pictures ? Html("</figure>") : Html("<code>", printable(example.row, kLongestQuote), "</code></li>"));
  }
  if (items.empty()) return {};
  const std::string note =
      names.size() == 2 ? "A few of them, with the probability of the positive class." : "A few of them.";
  return Html("<section id=cell class=card hidden><h3></h3><p class=note>", note, "</p>",
              pictures ? "<div class=gallery>" : "<ol class=listing>", items, pictures ? "</div>" : "</ol>",
              "</section>\n");
}

Html provenanceCard(const Node& provenance) {
  if (provenance.isNull()) return {};
  Node facts = provenance;
  facts.erase("config");
  Html html("<h2>What it came from</h2><section class=card><pre>", toYaml(facts), "</pre>");
  if (const Node* config = provenance.find("config"))
    html.add("<details><summary>The config</summary><pre>", toYaml(*config), "</pre></details>");
  return html.add("</section>\n");
}

}  // namespace dl4cpp::eval
