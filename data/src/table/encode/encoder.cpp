#include "table/encode/encoder.h"

#include <algorithm>
#include <cmath>

#include "pipeline/labels.h"

namespace dl4cpp::data {

RowEncoder::RowEncoder(const Table& table, ReadContext& context) : table_(table), slots_(*table.slots) {
  rules_.reserve(slots_.endOfLabels);
  while (rules_.size() < slots_.firstLabel) rules_.push_back(featureRule(rules_.size(), context));
  for (size_t i = 0; i < outputCount(); ++i) {
    while (rules_.size() < slots_.outputs[i + 1]) rules_.push_back(labelRule(rules_.size(), i, context));
  }
}

RowEncoder::Rule RowEncoder::featureRule(size_t slot, const ReadContext& context) const {
  // In training the table was read before its columns were fitted, so they come from the context.
  const Column& column = context.slots()[slot];
  if (!column.isCategory()) return {.fill = context.signature().missing == Missing::Zero ? 0 : column.fill.value_or(0)};
  Rule rule{.kind = Rule::Kind::Category, .width = column.width()};
  const Dictionary& dictionary = table_.dictionaries[slot];
  for (const std::string& text : dictionary.texts()) {
    const int64_t category = context.compiled->categories[slot].find(text);
    if (category < 0) {
      const DataPlace place = table_.place(dictionary.firstRow(std::ssize(rule.numbers)), slot);
      context.warn(
          str("category ", column.name),
          place.warning(quote(text),
                        " is not among the training categories, so it and any like it count as none of them."));
    }
    rule.numbers.push_back(category);
  }
  return rule;
}

RowEncoder::Rule RowEncoder::labelRule(size_t slot, size_t output, ReadContext& context) const {
  const Column& column = context.slots()[slot];
  if (!column.isCategory()) return {};
  Rule rule{.kind = column.separator ? Rule::Kind::Classes : Rule::Kind::Class,
            .width = column.separator ? std::ssize(context.compiled->output(output).classes) : 1};
  const Dictionary& dictionary = table_.dictionaries[slot];
  for (int64_t code = 0; code < std::ssize(dictionary.texts()); ++code) {
    const std::string& text = dictionary.texts()[code];
    const auto place = [&] { return table_.place(dictionary.firstRow(code), slot); };
    if (!column.separator) {
      rule.numbers.push_back(classNumber(text, output, column.classNumbers, context, place));
      continue;
    }
    std::vector<int64_t>& set = rule.sets.emplace_back();
    for (const std::string& name : splitClasses(text, *column.separator)) {
      if (const int64_t number = context.compiled->classes[output].find(name); number >= 0) {
        set.push_back(number);
      } else {
        context.warn(
            str("label ", column.name),
            place().warning(quote(name), " is not among the training classes, so it and any like it are ignored."));
      }
    }
  }
  return rule;
}

int64_t RowEncoder::widthOf(size_t firstSlot, size_t endSlot) const {
  int64_t width = 0;
  for (size_t slot = firstSlot; slot < endSlot; ++slot) width += rules_[slot].width;
  return width;
}

void RowEncoder::write(size_t firstSlot, size_t endSlot, int64_t row, double* values, int64_t stride) const {
  const double* cells = table_.row(row);
  for (size_t slot = firstSlot; slot < endSlot; ++slot) {
    const Rule& rule = rules_[slot];
    const double cell = cells[slot];
    if (rule.kind == Rule::Kind::Number) {
      *values = std::isnan(cell) ? rule.fill : cell;
    } else if (rule.kind == Rule::Kind::Class) {
      *values = static_cast<double>(rule.numbers[static_cast<size_t>(cell)]);
    } else if (rule.kind == Rule::Kind::Category) {
      const int64_t category = std::isnan(cell) ? -1 : rule.numbers[static_cast<size_t>(cell)];
      if (category >= 0) values[category * stride] = 1;
    } else if (!std::isnan(cell)) {
      for (const int64_t number : rule.sets[static_cast<size_t>(cell)]) values[number * stride] = 1;
    }
    values += rule.width * stride;
  }
}

void RowEncoder::writeFeatures(size_t input, int64_t row, double* values, int64_t stride) const {
  write(slots_.inputs[input], slots_.inputs[input + 1], row, values, stride);
}

bool RowEncoder::writeLabels(size_t output, int64_t row, double* values, int64_t stride) const {
  const size_t first = slots_.outputs[output];
  const size_t end = slots_.outputs[output + 1];
  const double* cells = table_.row(row);
  if (std::any_of(cells + first, cells + end, [](double x) { return std::isnan(x); })) return false;
  write(first, end, row, values, stride);
  return true;
}

}  // namespace dl4cpp::data
