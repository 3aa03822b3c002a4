#include <numeric>

#include "metrics/arithmetic.h"
#include "metrics/top_k.h"
#include "page/plot.h"
#include "page/sections.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

using Points = std::vector<std::pair<double, double>>;
using enum Series::Style;

constexpr size_t kMaxCurvePoints = 300;
constexpr size_t kMaxMarkedPoints = 30;
constexpr int64_t kHistogramBins = 21;

Series diagonal(double from, double to) { return {Guide, {{from, from}, {to, to}}}; }

/// The means of runs of neighbouring points.
Points averagedDown(const Curves::Line& line) {
  const size_t count = std::min(line.x.size(), line.y.size());
  const size_t run = (count + kMaxCurvePoints - 1) / kMaxCurvePoints;
  Points points;
  for (size_t start = 0; start < count; start += run) {
    const auto mean = [&](const std::vector<double>& values) {
      return meanOfDefined(std::min(run, count - start), [&](int64_t i) { return values[start + i]; });
    };
    points.emplace_back(mean(line.x), mean(line.y));
  }
  return points;
}

/// The classes whose curves are drawn: all that have one, or the weakest of them.
std::vector<int64_t> classesToDraw(const ROC& roc, bool twoClasses) {
  std::vector<double> areas;
  std::vector<int64_t> classes;
  for (int64_t i = 0; i < std::ssize(roc.names()); ++i) {
    areas.push_back(roc.auc(i));
    if (!std::isnan(areas[i]) && !(twoClasses && i != roc.options().positive)) classes.push_back(i);
  }
  if (std::ssize(classes) <= kMaxSeries) return classes;
  return topK(classes, kMaxSeries, [&](int64_t i) { return std::pair(areas[i], i); });
}

/// Bars of the share of `values` in each bin, centred on 0.
Points histogram(const std::vector<double>& values) {
  double reach = 0;
  for (const double value : values) reach = std::max(reach, std::abs(value));
  if (reach == 0 || std::isinf(reach)) return {};
  const int64_t middle = kHistogramBins / 2;
  Points bars;
  for (int64_t i = -middle; i <= middle; ++i) bars.emplace_back(reach / middle * i, 0);
  for (const double value : values) bars[middle + std::lround(value / reach * middle)].second += 1.0 / values.size();
  return bars;
}

}  // namespace

Html trainingCards(const std::vector<Curves>& curves) {
  Html cards;
  for (const Curves& chart : curves) {
    Plot plot{chart.xLabel, chart.yLabel};
    for (const Curves::Line& line : chart.lines) {
      plot.series.push_back(
          {line.y.size() <= kMaxMarkedPoints ? MarkedLine : Line, averagedDown(line), line.y.empty() ? "" : line.name});
    }
    cards.add(card(str(chart.yLabel, " by ", chart.xLabel), "", draw(std::move(plot))));
  }
  return cards;
}

Html rocCards(const ROC& roc, bool twoClasses) {
  Plot rates{"False positive rate", "True positive rate", {diagonal(0, 1)}};
  Plot precisions{"Recall", "Precision", {{Guide, {{0, 0}, {1, 0}}}}};
  const auto classes = classesToDraw(roc, twoClasses);
  for (const int64_t i : classes) {
    Series rate{.name = displayName(roc.names()[i]), .figure = scoreText(roc.auc(i), 3)};
    Series precision{.name = rate.name, .figure = scoreText(roc.averagePrecision(i), 3)};
    double recall = 0;
    for (const OperatingPoint& point : roc.curve(i)) {
      rate.points.emplace_back(point.falsePositiveRate, point.recall);
      // Steps, so that the area under the line is the average precision.
      precision.points.insert(precision.points.end(), {{recall, point.precision}, {point.recall, point.precision}});
      recall = point.recall;
    }
    rates.series.push_back(std::move(rate));
    precisions.series.push_back(std::move(precision));
  }
  const bool some = std::ssize(roc.names()) > kMaxSeries && std::ssize(classes) == kMaxSeries;
  const std::string which = str(some         ? str("The ", kMaxSeries, " with the lowest ROC AUC")
                                : twoClasses ? "Of the positive class"
                                             : "Each against the rest",
                                roc.exact() ? "" : ", from rounded scores");
  return Html(card("ROC", which + ", with the area under the curve.", draw(std::move(rates))),
              card("Precision and recall", which + ", with the average precision.", draw(std::move(precisions))));
}

Html calibrationCard(const EvaluationCalibration& calibration, bool multiLabel) {
  const auto bins = calibration.reliability();
  if (bins.empty()) return {};
  double total = 0;
  for (const ReliabilityBin& bin : bins) total += bin.count;
  const double width = bins[0].upper - bins[0].lower;
  Series shares{.style = Bars, .name = "Share of the predictions"};
  for (int64_t i = 0; i < std::lround(1 / width); ++i) shares.points.emplace_back((i + 0.5) * width, 0);
  Series frequencies{.style = MarkedLine, .name = "How often it came true"};
  for (const ReliabilityBin& bin : bins) {
    shares.points[std::lround(bin.lower / width)].second = bin.count / total;
    frequencies.points.emplace_back(bin.meanProbability, bin.frequency);
  }
  return card("Calibration",
              str("Honest probabilities lie on the diagonal. The mean gap is ",
                  percent(calibration.expectedCalibrationError()), '.'),
              draw({multiLabel ? "Probability of a label" : "Probability of the predicted class",
                    "Share",
                    {diagonal(0, 1), frequencies, shares}}));
}

Html residualCards(const RegressionEvaluation& evaluation, int64_t column) {
  const Points pairs = evaluation.sample(column);
  if (pairs.empty()) return {};
  Points residuals;
  std::vector<double> errors;
  std::vector<double> values;
  for (const auto& [actual, predicted] : pairs) {
    errors.push_back(actual - predicted);
    residuals.emplace_back(predicted, errors.back());
    values.insert(values.end(), {actual, predicted});
  }
  const auto [low, high] = std::ranges::minmax(values);
  const auto [left, right] = std::ranges::minmax(residuals);
  const std::string name = displayName(evaluation.names()[column], 60);
  const std::string note = str(std::ssize(pairs) < evaluation.numExamples() ? "A sample of " : "All ",
                               grouped(std::ssize(pairs)), " examples.");
  const Series zero{Guide, {{left.first, 0}, {right.first, 0}}};
  return Html(
      card(name + ": predictions", note, draw({"Actual", "Predicted", {diagonal(low, high), {Dots, pairs}}})),
      card(name + ": residuals", note, draw({"Predicted", "Actual − predicted", {zero, {Dots, residuals}}})),
      card(name + ": spread of residuals", note, draw({"Actual − predicted", "Share", {{Bars, histogram(errors)}}})));
}

}  // namespace dl4cpp::eval
