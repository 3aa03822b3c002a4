#include "dl4cpp/run/json.h"

#include <algorithm>
#include <charconv>
#include <span>
#include <sstream>

#include "dl4cpp/run/prediction_writer.h"

namespace dl4cpp::run {
namespace {

data::Cell cellOf(const Node& value, int64_t row) {
  if (value.isNull()) return {};
  if (!value.isScalar()) {
    throw InputError({"<rows>", row, 0, value.key()},
                     str("the cell ", quote(value.key()), " is neither a number, a text nor null."));
  }
  const std::string& text = value.asString();
  if (!value.isNumber()) return text;
  // A whole number keeps all its digits, since it may be a category.
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  return error == std::errc() && end == text.data() + text.size() ? data::Cell(whole) : data::Cell(value.asDouble());
}

std::string maskAsJson(const nd::Tensor& mask) {
  std::vector<std::string> lines;
  for (int64_t y = 0; y < mask.dim(0); ++y) lines.push_back(str(mask[y].toVector<int64_t>()));
  return str("{\"prediction\":[", join(lines, ","), "]}");
}

}  // namespace

data::Rows rowsFromJson(const Node& json) {
  data::Rows rows;
  for (const Node& item : json.isList() ? std::span(json.items()) : std::span(&json, 1)) {
    data::Row& row = rows.emplace_back();
    if (!item.isMap())
      throw InputError({"<rows>", std::ssize(rows)}, "a row must be an object whose keys name the columns.");
    for (const Node& value : item.entries()) row.emplace_back(value.key(), cellOf(value, std::ssize(rows)));
  }
  return rows;
}

data::Examples examplesFromText(const data::Signature& signature, std::string text) {
  if (signature.inputs.size() == 1) {
    const data::InputSignature& input = signature.inputs[0];
    if (!input.vocabulary.empty()) return data::Text{std::move(text)};
    if (input.tokenizer && input.columns.size() <= 1)
      return data::Rows{{{input.columns.empty() ? "text" : input.columns[0].name, std::move(text)}}};
  }
  throw InputError("this model does not take one text alone.");
}

std::string answersAsJson(const data::Predictions& predictions, int64_t first, int64_t count) {
  if (count > 0 && predictions[first].mask.defined()) {
    std::vector<std::string> masks;
    for (int64_t i = first; i < first + count; ++i) masks.push_back(maskAsJson(predictions[i].mask));
    return str('[', join(masks, ","), ']');
  }
  std::ostringstream lines;
  PredictionWriter(lines, {.format = PredictionWriter::Format::JsonLines, .root = "/"}).add(predictions, first, count);
  std::string text = lines.str();
  if (!text.empty()) text.pop_back();
  std::ranges::replace(text, '\n', ',');
  return str('[', text, ']');
}

}  // namespace dl4cpp::run
