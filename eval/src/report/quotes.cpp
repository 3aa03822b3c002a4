#include "report/quotes.h"

#include <algorithm>
#include <cmath>

#include "report/format.h"

namespace dl4cpp::eval {
namespace {

constexpr size_t kMaxColumnsQuoted = 100;
/// Scaling in float32 and back leaves about this many digits.
constexpr int kDigits = 6;

int64_t lastStep(const data::MultiDataSet& batch, size_t input, int64_t example) {
  const nd::Tensor mask = batch.featuresMask(input);
  if (!mask.defined()) return batch.features[input].dim(2) - 1;
  const std::vector<bool> shown = mask[example].toVector<bool>();
  return std::max<int64_t>(shown.rend() - std::find(shown.rbegin(), shown.rend(), true), 1) - 1;
}

}  // namespace

bool namesColumns(const data::Signature& signature) {
  return std::ranges::any_of(signature.inputs, [](const auto& input) { return !input.columns.empty(); });
}

std::vector<FeatureColumn> featureColumns(const data::Signature& signature) {
  std::vector<FeatureColumn> columns;
  for (size_t input = 0; input < signature.inputs.size(); ++input) {
    FeatureColumn next{.input = input};
    for (const data::Column& column : signature.inputs[input].columns) next.features += column.width();
    for (const data::Column& column : signature.inputs[input].columns) {
      next.column = &column;
      columns.push_back(next);
      next.first += column.width();
      if (column.indexed) next.firstIndex += 1 + std::ssize(column.categories);
    }
  }
  return columns;
}

CellReader::CellReader(const data::Preprocessing& preprocessing, const nd::Tensor& features, size_t input) {
  const nd::Tensor scaled = features.castTo(nd::DataType::Float64);
  values_ = preprocessing.revertFeatures(scaled, input).toVector();
  offsets_ = preprocessing.revertFeatures(nd::zerosLike(scaled.slice(0, 0, 1)), input).toVector();
}

std::span<const double> CellReader::valuesOf(const FeatureColumn& own, int64_t example) const {
  return std::span(values_).subspan(example * offsets_.size() + own.first, own.column->width());
}

std::optional<double> CellReader::number(const FeatureColumn& own, int64_t example) const {
  const std::span<const double> values = valuesOf(own, example);
  if (!own.column->isNumber() || !std::isfinite(values[0]) || (own.column->missingIndicator && values.back() > 0.5))
    return std::nullopt;
  // A value that is as small as the rounding error of what scaling subtracted was 0.
  return std::abs(values[0]) < 1e-6 * std::abs(offsets_[own.first]) ? 0 : values[0];
}

std::string CellReader::text(const FeatureColumn& own, int64_t example) const {
  if (const std::optional<double> value = number(own, example)) return amountText(*value, kDigits);
  const std::span<const double> values = valuesOf(own, example);
  const data::Column& column = *own.column;
  const auto isHot = [](double value) { return value > 0.5; };
  const int64_t category = column.indexed ? std::llround(values[0]) - own.firstIndex - 1
                                          : std::ranges::find_if(values, isHot) - values.begin();
  return category >= 0 && category < std::ssize(column.categories) ? column.categories[category] : "?";
}

std::string describeRow(const data::Preprocessing& preprocessing, const data::MultiDataSet& batch, int64_t example,
                        int64_t step) {
  std::vector<std::string> cells;
  std::map<size_t, CellReader> readers;
  for (const FeatureColumn& own : featureColumns(preprocessing.signature())) {
    if (cells.size() == kMaxColumnsQuoted || own.input >= batch.features.size()) break;
    // Dates, texts and images cannot be told from their features.
    if (own.column->width() == 0 || !(own.column->isNumber() || own.column->isCategory())) continue;
    if (!readers.contains(own.input)) {
      nd::Tensor row = batch.features[own.input].slice(0, example, example + 1);
      if (row.rank() == 3 && row.dim(1) == own.features) {
        const int64_t shown = step >= 0 && step < row.dim(2) ? step : lastStep(batch, own.input, example);
        row = row.slice(2, shown, shown + 1);
      }
      if (row.size() < own.features) continue;
      readers.try_emplace(own.input, preprocessing, row, own.input);
    }
    cells.push_back(str(own.column->name, ": ", readers.at(own.input).text(own, 0)));
  }
  return join(cells);
}

bool holdsImages(const nd::Tensor& features) {
  return features.defined() && features.rank() == 4 && features.size() > 0 &&
         (features.dim(1) == 1 || features.dim(1) == 3);
}

nd::Tensor shrunk(const nd::Tensor& image, int64_t side) {
  const int64_t step = (std::max(image.dim(1), image.dim(2)) + side - 1) / side;
  return image.slice(1, 0, nd::kEnd, step).slice(2, 0, nd::kEnd, step);
}

nd::Tensor thumbnailOf(const nd::Tensor& image, int64_t side) {
  const nd::Tensor small = shrunk(image, side);
  std::vector<double> values = small.toVector();
  std::ranges::replace_if(values, [](double value) { return !std::isfinite(value); }, 0);
  const auto [low, high] = std::ranges::minmax(values);
  const bool bytes = low > -1 && high > 32 && high < 256;
  std::vector<uint8_t> pixels;
  for (const double value : values) {
    const double level = bytes || low == high ? value : (value - low) / (high - low) * 255;
    pixels.push_back(std::lround(std::clamp(level, 0.0, 255.0)));
  }
  return nd::array(pixels, small.shape());
}

nd::Tensor pictureOf(const data::Preprocessing& preprocessing, const data::MultiDataSet& batch, int64_t example,
                     int64_t side) {
  const auto images = std::ranges::find_if(batch.features, holdsImages);
  if (images == batch.features.end()) return {};
  return thumbnailOf(
      preprocessing.revertFeatures(images->slice(0, example, example + 1), images - batch.features.begin())[0], side);
}

Quotes sourceLines(const std::vector<ShownMistake>& shown, const data::Signature& signature) {
  std::map<std::string, std::vector<const ShownMistake*>> byFile;
  for (const ShownMistake& entry : shown) {
    if (entry.source.line > 0) byFile[entry.source.file].push_back(&entry);
  }
  const auto encoding = signature.training ? signature.training->encoding : std::nullopt;
  Quotes quotes;
  for (const auto& [file, wanted] : byFile) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored)) continue;  // A pipe cannot be read twice.
    std::vector<int64_t> lines;
    for (const ShownMistake* entry : wanted) lines.push_back(entry->source.line);
    try {
      const std::vector<std::string> texts = data::readLines(file, lines, encoding);
      for (size_t i = 0; i < texts.size(); ++i) quotes[wanted[i]->key()] = texts[i];
    } catch (const Error&) {
      continue;  // The file has changed since it was evaluated, and the place alone must do.
    }
  }
  return quotes;
}

}  // namespace dl4cpp::eval
