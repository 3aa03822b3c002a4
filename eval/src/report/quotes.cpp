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

/// `offset` is what scaling subtracted. A value that is as small as its rounding error was 0. The column's indices, if
/// it has any, start at `firstIndex`.
std::string cellText(const data::Column& column, std::span<const double> values, double offset, int64_t firstIndex) {
  if (column.missingIndicator && values.back() > 0.5) return "?";
  if (column.isNumber()) return amountText(std::abs(values[0]) < 1e-6 * std::abs(offset) ? 0 : values[0], kDigits);
  const auto isHot = [](double value) { return value > 0.5; };
  const int64_t category =
      column.indexed ? std::llround(values[0]) - firstIndex - 1 : std::ranges::find_if(values, isHot) - values.begin();
  return category >= 0 && category < std::ssize(column.categories) ? column.categories[category] : "?";
}

}  // namespace

bool namesColumns(const data::Signature& signature) {
  return std::ranges::any_of(signature.inputs, [](const auto& input) { return !input.columns.empty(); });
}

std::string describeRow(const data::Preprocessing& preprocessing, const data::MultiDataSet& batch, int64_t example,
                        int64_t step) {
  std::vector<std::string> cells;
  const std::vector<data::InputSignature>& inputs = preprocessing.signature().inputs;
  for (size_t i = 0; i < std::min(inputs.size(), batch.features.size()); ++i) {
    if (inputs[i].tokenizer) continue;
    const nd::Tensor scaled = batch.features[i].slice(0, example, example + 1).castTo(nd::DataType::Float64);
    const auto reverted = [&](const nd::Tensor& features) {
      const nd::Tensor all = preprocessing.revertFeatures(features, i);
      if (all.rank() != 3) return all.toVector();
      const int64_t shown = step >= 0 && step < all.dim(2) ? step : lastStep(batch, i, example);
      return all.slice(2, shown, shown + 1).toVector();
    };
    const std::vector<double> values = reverted(scaled);
    const std::vector<double> offsets = reverted(nd::zerosLike(scaled));
    size_t at = 0;
    int64_t firstIndex = 0;
    for (const data::Column& column : inputs[i].columns) {
      if (at + column.width() > values.size() || cells.size() == kMaxColumnsQuoted) break;
      // Dates, texts and images cannot be told from their features.
      if (column.width() > 0 && (column.isNumber() || column.isCategory())) {
        const std::span<const double> own = std::span(values).subspan(at, column.width());
        cells.push_back(str(column.name, ": ", cellText(column, own, offsets[at], firstIndex)));
      }
      at += column.width();
      if (column.indexed) firstIndex += 1 + std::ssize(column.categories);
    }
  }
  return join(cells);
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
