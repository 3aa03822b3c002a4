#include "table/fit/suspicions.h"

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::data {
namespace {

/// These tests need few rows, and must not slow the reading of a wide table.
size_t rowsToSample(size_t columns) { return std::clamp<size_t>((1 << 16) / std::max<size_t>(1, columns), 64, 2048); }

}  // namespace

Suspicions::Suspicions(const ReadContext& context)
    : context_(context), slots_(context.slots()), sample_(rowsToSample(slots_.size())) {
  for (size_t slot = 0; slot < slots_.endOfLabels; ++slot) {
    const Normalize method = normalizationOf(slot, context_);
    if (!slots_[slot].isNumber() || slots_[slot].logUnit) continue;
    if (method != Normalize::Standardize && method != Normalize::MinMax) continue;
    scaled_.push_back({slot});
  }
}

void Suspicions::add(const Table& table, std::span<const int64_t> rows) {
  file_ = table.origins.at(0).file;
  std::vector<int64_t> extremeRows(scaled_.size(), -1);
  for (const int64_t row : rows) {
    const double* cells = table.row(row);
    for (size_t i = 0; i < scaled_.size(); ++i) {
      const double value = cells[scaled_[i].slot];
      if (std::isnan(value)) continue;
      scaled_[i].moments.add(value);
      if (std::abs(value) <= std::abs(scaled_[i].extreme)) continue;
      scaled_[i].extreme = value;
      extremeRows[i] = row;
    }
    std::vector<double>* sampled = sample_.next();
    if (sampled == nullptr) continue;
    sampled->assign(cells, cells + slots_.endOfLabels);
    // Each Table of a stream numbers its texts anew.
    for (size_t slot = 0; slot < slots_.endOfLabels; ++slot) {
      if (!slots_[slot].isCategory() || std::isnan(cells[slot])) continue;
      (*sampled)[slot] = SampledColumn::valueOf(table.dictionaries[slot].texts()[static_cast<size_t>(cells[slot])]);
    }
  }
  for (size_t i = 0; i < scaled_.size(); ++i) {
    if (extremeRows[i] >= 0) scaled_[i].place = table.place(extremeRows[i], scaled_[i].slot);
  }
}

SampledColumn Suspicions::columnAt(size_t slot) const {
  SampledColumn column{.isCategory = slots_[slot].isCategory()};
  for (const std::vector<double>& row : sample_.items()) column.values.push_back(row[slot]);
  return column;
}

void Suspicions::report() const {
  for (const Scaled& column : scaled_) {
    if (!isFlattenedByOutliers(columnAt(column.slot), column.moments.deviation())) continue;
    context_.warn(str("outliers ", slots_[column.slot].name),
                  column.place.warning(significant(column.extreme, 10), " is so far from most values that scaling ",
                                       "makes those all but equal. If it means that the value is missing, list it ",
                                       "under `missing_values`, and otherwise set normalize: robust."));
  }
  const bool embeds = context_.hints != nullptr && !context_.hints->indexInputs.empty();
  for (size_t slot = 0; slot < slots_.firstLabel; ++slot) {
    if (!slots_[slot].isNumber() && !slots_[slot].isCategory()) continue;
    const SampledColumn column = columnAt(slot);
    if (!column.isCategory && !embeds && normalizationOf(slot, context_) == Normalize::None) reportOffset(slot, column);
    if (slots_.firstLabel > 1 && !context_.signature().window && !context_.signature().sequence)
      reportLeak(slot, column);
  }
}

void Suspicions::reportOffset(size_t slot, const SampledColumn& column) const {
  const Quantiles quantiles(column.present());
  const double median = quantiles.at(0.5);
  if (std::abs(median) < 1000 || quantiles.spread() == 0 || std::abs(median) < 10 * quantiles.spread()) return;
  context_.warn("offset",
                DataPlace{{.file = file_, .name = slots_[slot].name}}.warning(
                    "its values lie close to ", significant(median, 3),
                    " and are not scaled, so a network can hardly learn from them. Set normalize: standardize."));
}

void Suspicions::reportLeak(size_t slot, const SampledColumn& column) const {
  const std::span<const Column* const> labels = std::span(slots_.columns).subspan(slots_.firstLabel);
  const auto isThisColumn = [&](const Column* label) { return label->position == slots_[slot].position; };
  if (std::ranges::any_of(labels, isThisColumn)) return;  // An autoencoder is meant to see its labels.
  for (size_t output = 0; output + 1 < slots_.outputs.size(); ++output) {
    const size_t label = slots_.outputs[output];
    if (!restates(column, columnAt(label))) continue;
    context_.warn(str("leak ", slot),
                  DataPlace{{.file = file_, .name = slots_[slot].name}}.warning(
                      "it restates the label ", quote(slots_[label].name), ", so the scores say little of the other ",
                      "columns. Unless it is known before the label is, list it under `ignore`."));
  }
}

}  // namespace dl4cpp::data
