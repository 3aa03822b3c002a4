#include <algorithm>
#include <array>

#include "assess/parts.h"
#include "dl4cpp/nd/ops.h"
#include "metrics/batch.h"
#include "metrics/rows.h"
#include "page/sections.h"
#include "report/quotes.h"

namespace dl4cpp::eval {
namespace {

constexpr size_t kMaxExhibits = 400;
constexpr int64_t kMaxInCell = 6;
constexpr int64_t kSmallSide = 64;
constexpr size_t kForecasts = 6;
constexpr size_t kMaxForecastsKept = 512;
constexpr int64_t kMinHistory = 48;
constexpr size_t kOverlays = 8;

/// Tints each pixel that is not of the first class. `classes` is [height, width].
nd::Tensor overlaid(const nd::Tensor& image, const nd::Tensor& classes) {
  // These are the colours of the page's plots.
  static const std::vector<double> kColours{47,  111, 214, 232, 128, 42,  47,  158, 98,  216, 67,  78, 139, 98,  204,
                                            150, 104, 76,  221, 111, 181, 124, 134, 152, 169, 168, 31, 31,  171, 192};
  const nd::Tensor picture = thumbnailOf(image);
  const std::vector<int64_t> shown = shrunk(classes.expandDims(0)).toVector<int64_t>();
  std::vector<uint8_t> pixels = picture.broadcastTo({3, picture.dim(1), picture.dim(2)}).toVector<uint8_t>();
  for (size_t i = 0; i < pixels.size(); ++i) {
    const auto own = static_cast<size_t>(shown[i % shown.size()]);
    if (own > 0)
      pixels[i] =
          static_cast<uint8_t>(0.4 * pixels[i] + 0.6 * kColours[(3 * (own - 1) + i / shown.size()) % kColours.size()]);
  }
  return nd::array(pixels, {3, picture.dim(1), picture.dim(2)});
}

/// `values` are [classes, height, width], or have one channel of class numbers or of the second class's probability.
nd::Tensor classesOf(const nd::Tensor& values) {
  return values.dim(0) > 1 ? nd::argMax(values, {0}) : nd::round(values[0]);
}

}  // namespace

void Exhibits::add(const data::BatchOutputs& evaluated, const Scored& scored,
                   const std::optional<ForecastEvaluation>& forecast) {
  const bool classes = preprocessing_.outputs()[0].task == data::Task::Classification;
  if (classes && scored.predictions.rank() == 2 && scored.predictions.dim(1) <= kMaxClassesAtAGlance)
    addCells(evaluated.batch, scored);
  if (classes && scored.predictions.rank() == 4) addOverlays(evaluated.batch, scored);
  if (forecast && forecast->hasHistory()) addForecasts(evaluated, scored, *forecast);
}

void Exhibits::addCells(const data::MultiDataSet& batch, const Scored& scored) {
  const Decision decision = decisionOf(preprocessing_);
  const int64_t columns = scored.predictions.dim(1);
  const int64_t limit = std::clamp<int64_t>(kMaxExhibits / columns / columns, 2, kMaxInCell);
  const Batch answers(scored.labels, scored.predictions, scored.mask, scored.metadata);
  for (const Row& row : answers.rows()) {
    if (examples_.size() == kMaxExhibits || marksNoClass(row)) continue;
    const int64_t predicted = predictedClass(row, decision.threshold, decision.positive);
    // Two classes keep examples of every score, since the page can move the threshold.
    const double score = classScore(row, columns <= 2 ? decision.positive : predicted);
    const int64_t tenth = columns <= 2 ? static_cast<int64_t>(10 * std::clamp(score, 0.0, 0.99)) : 0;
    if (kept_[{actualClass(row), predicted, tenth}]++ >= limit) continue;
    const nd::Tensor picture = pictureOf(preprocessing_, batch, row.example, kSmallSide);
    examples_.push_back({sourceOf(row), actualClass(row), predicted, score,
                         picture.defined() ? "" : describeRow(preprocessing_, batch, row.example, -1), picture});
  }
}

void Exhibits::addForecasts(const data::BatchOutputs& evaluated, const Scored& scored,
                            const ForecastEvaluation& forecast) {
  if (forecasts_.size() >= kMaxForecastsKept) {
    std::erase_if(forecasts_, [odd = true](const Assessment::Forecast&) mutable { return odd = !odd; });
  }
  const nd::Tensor history = forecast.history(evaluated.batch, 0);
  const int64_t horizon = preprocessing_.signature().window.value().horizon;
  const int64_t start = std::max<int64_t>(0, history.dim(1) - std::max(kMinHistory, 3 * horizon));
  const auto boundOf = [&](int64_t side) {
    const nd::Tensor interval = evaluated.intervals.empty() ? nd::Tensor() : evaluated.intervals[0];
    return interval.defined() ? preprocessing_.revertLabels(interval.select(1, side).castTo(nd::DataType::Float64))
                              : interval;
  };
  const std::array bounds{boundOf(0), boundOf(1)};
  const int64_t count = history.dim(0);
  for (int64_t i = 0; i < count; i += (count + kForecasts - 1) / kForecasts) {
    const auto ahead = [&](const nd::Tensor& all) {
      return all.defined() ? all[i].slice(0, 0, horizon).toVector() : std::vector<double>();
    };
    forecasts_.push_back({scored.metadata[i], history[i].slice(0, start).toVector(), ahead(scored.labels),
                          ahead(scored.predictions), ahead(bounds[0]), ahead(bounds[1])});
  }
}

void Exhibits::addOverlays(const data::MultiDataSet& batch, const Scored& scored) {
  const nd::Tensor& images = batch.features.at(0);
  if (!holdsImages(images) || scored.labels.rank() != 4 || images.dim(2) != scored.labels.dim(2) ||
      images.dim(3) != scored.labels.dim(3))
    return;
  for (int64_t i = 0; i < images.dim(0) && overlays_.size() < kOverlays; ++i) {
    const nd::Tensor image = preprocessing_.revertFeatures(images.slice(0, i, i + 1))[0];
    overlays_.push_back({scored.metadata[i], overlaid(image, classesOf(scored.labels[i])),
                         overlaid(image, classesOf(scored.predictions[i]))});
  }
}

void Exhibits::addTo(Assessment& assessment) const {
  assessment.examples = examples_;
  assessment.overlays = overlays_;
  const size_t shown = std::min(kForecasts, forecasts_.size());
  for (size_t i = 0; i < shown; ++i) {
    assessment.forecasts.push_back(forecasts_[i * (forecasts_.size() - 1) / std::max<size_t>(1, shown - 1)]);
  }
}

}  // namespace dl4cpp::eval
