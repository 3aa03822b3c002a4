#include "dl4cpp/eval/forecast.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "dl4cpp/nd/ops.h"
#include "metrics/arithmetic.h"

namespace dl4cpp::eval {
namespace {

constexpr size_t kFigures = 5;
constexpr double kSecondsPerDay = 86'400;

/// Returns the steps of a year for months, of a week for days, and of a day for anything shorter.
int64_t usualSeason(const std::optional<data::Calendar>& calendar) {
  if (!calendar || calendar->unit == data::Calendar::Unit::Number || !calendar->hours.empty()) return 1;
  double steps = calendar->unit == data::Calendar::Unit::Month ? 12 / calendar->step : kSecondsPerDay / calendar->step;
  if (calendar->step == kSecondsPerDay) steps = static_cast<double>(7 - std::ssize(calendar->closedDays));
  return std::llround(std::clamp(steps, 1.0, 1e9));
}

}  // namespace

ForecastEvaluation::ForecastEvaluation(data::Preprocessing preprocessing, size_t output)
    : preprocessing_(std::move(preprocessing)), output_(output), sums_(kFigures * names().size() + 1) {
  const data::Signature& signature = preprocessing_.signature();
  if (!signature.window) return;
  const std::vector<data::Column>& labels = signature.outputs[output].label;
  for (const data::Column& label : labels) {
    for (size_t input = 0; input < signature.inputs.size(); ++input) {
      const std::vector<data::Column>& columns = signature.inputs[input].columns;
      const auto found = std::ranges::find(columns, label.name, &data::Column::name);
      if (found == columns.end() || !found->isNumber()) continue;
      int64_t feature = 0;
      for (auto before = columns.begin(); before != found; ++before) feature += before->width();
      pasts_.push_back({input, feature});
      break;
    }
  }
  if (pasts_.size() != labels.size() || names().size() != labels.size() * signature.window->horizon) pasts_.clear();
  const int64_t stated = signature.outputs[output].season.value_or(1);
  season_ = stated > 1 ? stated : usualSeason(signature.calendar);
  if (season_ > signature.window->length || pasts_.empty()) season_ = 1;
}

std::optional<ForecastEvaluation> ForecastEvaluation::of(const data::Preprocessing& preprocessing, size_t output) {
  const data::OutputInfo& info = preprocessing.outputs().at(output);
  if (info.task != data::Task::Regression || info.sequence || info.names.empty()) return std::nullopt;
  ForecastEvaluation evaluation(preprocessing, output);
  if (evaluation.pasts_.empty() && info.quantiles.size() < 2) return std::nullopt;
  return evaluation;
}

nd::Tensor ForecastEvaluation::history(const data::MultiDataSet& batch, size_t label) const {
  const auto [input, feature] = pasts_.at(label);
  return preprocessing_.revertFeatures(batch.features.at(input).castTo(nd::DataType::Float64), input)
      .select(1, feature);
}

nd::Tensor ForecastEvaluation::repeated(const data::MultiDataSet& batch, int64_t steps) const {
  nd::Tensors forecasts;
  for (size_t label = 0; label < pasts_.size(); ++label) {
    const nd::Tensor windows = history(batch, label);
    std::vector<int64_t> places(names().size() / pasts_.size());
    for (int64_t i = 0; i < std::ssize(places); ++i) places[i] = windows.dim(1) - steps + i % steps;
    forecasts.push_back(nd::gather(windows, nd::array(places), 1));
  }
  return nd::concat(forecasts, 1);
}

void ForecastEvaluation::eval(const data::BatchOutputs& evaluated) {
  const auto amountsOf = [&](const nd::Tensor& values) {
    return preprocessing_.revertLabels(values.castTo(nd::DataType::Float64), output_).toVector();
  };
  const std::vector<double> labels = amountsOf(evaluated.batch.labels.at(output_));
  const std::vector<double> answers = amountsOf(evaluated.outputs.at(output_));
  const nd::Tensor interval = output_ < evaluated.intervals.size() ? evaluated.intervals[output_] : nd::Tensor();
  const std::vector<double> lows = interval.defined() ? amountsOf(interval.select(1, 0)) : answers;
  const std::vector<double> highs = interval.defined() ? amountsOf(interval.select(1, 1)) : answers;

  const std::vector<double> naive = hasHistory() ? repeated(evaluated.batch, 1).toVector() : labels;
  const std::vector<double> seasonal = season_ > 1 ? repeated(evaluated.batch, season_).toVector() : labels;

  const size_t columns = names().size();
  const size_t examples = labels.size() / columns;
  for (size_t i = 0; i < labels.size(); ++i) {
    const double label = labels[i];
    const std::array<double, kFigures> terms{std::abs(answers[i] - label), std::abs(naive[i] - label),
                                             std::abs(seasonal[i] - label),
                                             lows[i] <= label && label <= highs[i] ? 1.0 : 0.0, highs[i] - lows[i]};
    for (size_t k = 0; k < kFigures; ++k) sums_[i % columns * kFigures + k] += terms[k];
  }
  sums_.back() += static_cast<double>(examples);
}

ForecastEvaluation::Figures ForecastEvaluation::figures(std::optional<int64_t> column) const {
  const int64_t first = column.value_or(0);
  const int64_t end = column ? first + 1 : std::ssize(names());
  const auto mean = [&](size_t k, bool isDefined) {
    double sum = 0;
    for (int64_t i = first; i < end; ++i) sum += sums_.at(i * kFigures + k);
    return isDefined && sums_.back() > 0 ? sum / sums_.back() / static_cast<double>(end - first) : kUndefined;
  };
  const bool hasIntervals = !std::isnan(nominalCoverage());
  return {mean(0, true), mean(1, !pasts_.empty()), mean(2, season_ > 1), mean(3, hasIntervals), mean(4, hasIntervals)};
}

double ForecastEvaluation::nominalCoverage() const {
  const std::vector<double>& quantiles = preprocessing_.outputs()[output_].quantiles;
  return quantiles.size() > 1 ? quantiles.back() - quantiles.front() : kUndefined;
}

}  // namespace dl4cpp::eval
