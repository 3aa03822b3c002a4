#include "serve/interface.h"

#include <algorithm>

namespace dl4cpp::cli {
namespace {

constexpr int64_t kMaxRows = 10'000;
constexpr int64_t kMaxTextBytes = 100'000;
/// Each takes about a hundred bytes on its way into JSON.
constexpr int64_t kMaxNumbersAnswered = 1'000'000;

/// Returns the most numbers that the answers for one row, image or character can have.
int64_t numbersForEach(const data::Signature& signature) {
  constexpr int64_t kUsualLength = 256;
  int64_t numbers = 0;
  for (const data::OutputSignature& output : signature.outputs) {
    const data::InputSignature& input = signature.inputs.at(0);
    const int64_t steps = output.sequence && input.tokenizer ? input.tokenizer->maxLength.value_or(kUsualLength) : 1;
    numbers += output.maskColors.empty()
                   ? steps * output.size * std::max<int64_t>(std::ssize(output.quantiles), 1)
                   : std::min(input.image.height.value_or(1) * input.image.width.value_or(1), kMaxNumbersAnswered);
  }
  return std::max<int64_t>(numbers, 1);
}

}  // namespace

Interface::Interface(const data::Signature& signature) {
  const int64_t affordable = kMaxNumbersAnswered / numbersForEach(signature);
  if (affordable == 0)
    throw UnsupportedError("one answer of this model may have over a million numbers, so it cannot be served.");
  maxRows = std::min(affordable, kMaxRows);
  maxTextBytes = std::min(affordable, kMaxTextBytes);
  const auto add = [&](const data::Column& column) {
    if (column.kind == data::ColumnKind::Image) {
      throw UnsupportedError(
          str("the column ", quote(column.name),
              " holds paths of images. No request may make the server read a file, so this model cannot be served."));
    }
    if (column.source == data::ColumnSource::Cell && std::ranges::count(columns, column.name, &data::Column::name) == 0)
      columns.push_back(column);
  };
  for (const auto& column : {signature.sequence, signature.time}) {
    if (column) add(*column);
  }
  for (const data::InputSignature& input : signature.inputs) {
    std::ranges::for_each(input.columns, add);
    if (input.columns.empty() && input.tokenizer) add({.name = "text", .kind = data::ColumnKind::Text});
    if (!input.vocabulary.empty()) takes = Takes::Text;
    if (input.shape.size() == 3 && (input.image.height || input.image.order)) takes = Takes::Images;
  }
  for (const data::OutputSignature& output : signature.outputs) {
    const std::string prefix = signature.outputs.size() > 1 ? output.name + '_' : "";
    const bool isClass = output.task != data::Task::Regression && output.maskColors.empty();
    const bool isOne = isClass || !output.maskColors.empty() || output.size == 1;
    if (isOne) answers.emplace_back(prefix + "prediction", isClass);
    for (int64_t i = 0; (isClass || !isOne) && i < std::max(output.size, std::ssize(output.classes)); ++i)
      answers.emplace_back(str(prefix, isClass ? "probability_" : "prediction_",
                               i < std::ssize(output.classes) ? output.classes[i] : str(i)),
                           false);
  }
  if (columns.empty()) return;
  takes = Takes::Rows;
  // Whether the day or the month comes first may follow from other rows.
  rowIsExample = !signature.sequence && !signature.window &&
                 std::ranges::count(columns, data::ColumnKind::Date, &data::Column::kind) == 0;
}

std::vector<std::string> enumNames(Interface::Takes) { return {"rows", "images", "text", "arrays"}; }

}  // namespace dl4cpp::cli
