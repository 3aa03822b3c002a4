#include "metrics/arithmetic.h"
#include "page/sections.h"
#include "report/format.h"
#include "report/quotes.h"

namespace dl4cpp::eval {
namespace {

constexpr int64_t kMaxTableRows = 1000;
constexpr int64_t kMaxColumnsPlotted = 8;
constexpr int64_t kConfusionsListed = 10;

/// A headline figure, unless it is undefined.
Html tile(const std::string& name, double value, std::string (*show)(double)) {
  return std::isnan(value) ? Html() : Html("<div><dt>", name, "</dt><dd>", show(value), "</dd></div>");
}

std::string asShare(double value) { return percent(value, 2); }
std::string asScore(double value) { return scoreText(value); }
std::string asAmount(double value) { return amountText(value); }

Html headline(const EvaluationSuite& suite) {
  Html tiles;
  if (const auto* classes = suite.find<Evaluation>()) {
    const int64_t topN = classes->options().topN;
    tiles.add(tile("Accuracy", classes->accuracy(), asShare),
              tile(str("Top-", topN, " accuracy"), topN > 1 ? classes->topNAccuracy() : kUndefined, asShare));
  }
  if (const auto* labels = suite.find<EvaluationBinary>()) {
    tiles.add(tile("Accuracy", labels->accuracy(), asShare), tile("Exact match", labels->exactMatch(), asShare));
  }
  const auto* either = suite.find<ClassEvaluator>();
  if (either) {
    tiles.add(tile("Precision", either->precision(), asScore), tile("Recall", either->recall(), asScore),
              tile("F1", either->f1(), asScore));
  }
  if (const auto* roc = suite.find<ROC>()) tiles.add(tile("ROC AUC", roc->auc(), asScore));
  if (const auto* fit = suite.find<EvaluationCalibration>()) tiles.add(tile("Log loss", fit->logLoss(), asScore));
  if (const auto* values = suite.find<RegressionEvaluation>()) {
    tiles.add(tile("R²", values->rSquared(), asScore), tile("RMSE", values->rootMeanSquaredError(), asAmount),
              tile("MAE", values->meanAbsoluteError(), asAmount),
              tile("Correlation", values->pearsonCorrelation(), asScore));
  }
  const std::string note = either                     ? printable(either->convention(), 500)
                           : suite.names().size() > 1 ? "Each figure is the mean over the columns."
                                                      : "";
  return Html("<dl class=tiles>", tiles, "<div><dt>Examples</dt><dd>", grouped(suite.numExamples()),
              "</dd></div></dl><p class=note>", note, "</p>\n");
}

Html warningsCard(const std::vector<std::string>& warnings) {
  Html items;
  for (const std::string& warning : warnings) items.add("<li>", printable(withoutFolders(warning), 1000), "</li>");
  return warnings.empty() ? Html() : card("Warnings about the data", "", Html("<ul>", items, "</ul>"));
}

Html regressionDetails(const RegressionEvaluation& evaluation) {
  const int64_t count = std::ssize(evaluation.names());
  Html html = card("By column", count > kMaxTableRows ? str("The first ", kMaxTableRows, '.') : "",
                   tableOf(regressionTable(evaluation, kMaxTableRows)));
  for (int64_t i = 0; i < std::min(count, kMaxColumnsPlotted); ++i) html.add(columns(residualCards(evaluation, i)));
  return html;
}

Html classDetails(const EvaluationSuite& suite, const Html& cellExamples) {
  const auto& evaluation = *suite.find<ClassEvaluator>();
  const auto* classes = suite.find<Evaluation>();
  const auto* roc = suite.find<ROC>();
  Html beside = card("Averages", "", tableOf(averagesTable(evaluation)));
  Html html;
  if (classes) {
    beside.add(card("Most common confusions", "", tableOf(confusionsTable(*classes, kConfusionsListed))));
    html.add("<div class=split>", confusionCard(*classes, roc), "<div>", beside, "</div></div>", cellExamples);
  } else {
    html = beside;
  }
  const bool some = std::ssize(suite.names()) > kMaxTableRows;
  html.add(card(classes ? "By class" : "By label", some ? str("The ", kMaxTableRows, " with the lowest F1.") : "",
                tableOf(classTable(evaluation, classes ? "Class" : "Label", kMaxTableRows, roc))));
  return html.add(columns(Html(roc ? rocCards(*roc, classes && classes->numClasses() == 2) : Html(),
                               calibrationCard(*suite.find<EvaluationCalibration>(), !classes))));
}

}  // namespace

std::string Report::html() const {
  Html page(assessment ? verdictCard(*assessment) : Html(), warningsCard(warnings));
  if (inProgress) page.add("<p class=note>Training has not ended. This page is written anew as it goes on.</p>");

  const data::Signature& signature = preprocessing_.signature();
  for (size_t i = 0; !inProgress && i < outputs_.size(); ++i) {
    const EvaluationSuite& suite = outputs_[i];
    if (outputs_.size() > 1) page.add("<h2>Output ", outputName(i), "</h2>");
    if (suite.numExamples() == 0) {
      page.add("<p class=note>No examples were evaluated.</p>");
      continue;
    }
    const auto* regression = suite.find<RegressionEvaluation>();
    const Quotes quotes = namesColumns(signature) ? rows_ : sourceLines(shownMistakes(suite), signature);
    page.add(headline(suite));
    if (forecasts_.contains(i)) {
      page.add(card("Forecast errors",
                    "The naive forecast repeats the last value, and the seasonal one the last season.",
                    tableOf(forecastTable(forecasts_.at(i), kMaxTableRows))));
    }
    if (const Evaluation* pixels = segmentation(i)) {
      page.add(card("Overlap", "Each pixel counts as an example.", tableOf(overlapTable(*pixels))));
    }
    const bool assessed = assessment && i == 0;
    if (assessed) page.add(assessmentCards(*assessment));
    page.add(regression ? regressionDetails(*regression)
                        : classDetails(suite, assessed ? cellExamplesCard(*assessment, suite.names()) : Html()),
             mistakesCard(suite, pictures_, quotes));
  }

  if (crossValidation)
    page.add("<h2>Cross-validation</h2><div class=card>", tableOf(crossValidation->table()), "</div>\n");
  if (trials)
    page.add("<h2>Tuning</h2>", card("The best trials", "They were scored on the validation set.", tableOf(*trials)));
  if (const Html cards = trainingCards(curves); !cards.empty()) page.add("<h2>Training</h2>", columns(cards));
  if (!modelSummary.empty())
    page.add("<h2>Model</h2><div class=model>", diagramCard(modelDiagram), "<pre class=card>", modelSummary,
             "</pre></div>\n");
  return pageOf(title.empty() ? "Evaluation" : title, facts, page.add(provenanceCard(provenance)), inProgress);
}

}  // namespace dl4cpp::eval
