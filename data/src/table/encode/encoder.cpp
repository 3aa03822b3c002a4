#include "table/encode/encoder.h"

#include <algorithm>
#include <cmath>

#include "pipeline/labels.h"
#include "table/encode/date_parts.h"
#include "table/encode/drift.h"

namespace dl4cpp::data {

RowEncoder::RowEncoder(const Table& table, ReadContext& context)
    : table_(table), slots_(*table.slots), compiled_(context.compiled) {
  if (context.purpose == Purpose::Predict) warnOfDrift(table, context);
  rules_.reserve(slots_.endOfLabels);
  while (rules_.size() < slots_.firstLabel) rules_.push_back(featureRule(rules_.size(), context));
  for (size_t i = 0; i < outputCount(); ++i) {
    while (rules_.size() < slots_.outputs[i + 1]) rules_.push_back(labelRule(rules_.size(), i, context));
  }
}

RowEncoder::Rule RowEncoder::featureRule(size_t slot, const ReadContext& context) const {
  // In training the table was read before its columns were fitted, so they come from the context.
  const Column& column = context.slots()[slot];
  const size_t first = *(std::ranges::upper_bound(slots_.inputs, slot) - 1);
  Rule rule{.kind = Rule::Kind::Other, .width = column.width(), .column = &column};
  if (!column.holdsText()) {
    rule.kind = column.isNumber() ? Rule::Kind::Number : Rule::Kind::Date;
    rule.fill = context.signature().missing == Missing::Zero ? 0 : column.fill.value_or(0);
    for (size_t before = first; !column.isNumber() && before < slot; ++before) {
      if (rules_[before].kind == Rule::Kind::Date) rule.earlier = before;
    }
  }
  if (!column.isCategory()) return rule;

  rule.kind = column.indexed ? Rule::Kind::Index : Rule::Kind::Category;
  for (size_t before = first; column.indexed && before < slot; ++before) {
    const Column& other = *rules_[before].column;
    if (other.indexed) rule.fill += static_cast<double>(1 + other.categories.size());
  }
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
  if (!column.isCategory()) return {.column = &column};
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

void RowEncoder::writeDate(const Rule& rule, double time, const double* cells, double* values, int64_t stride) {
  const std::vector<double>& range = rule.column->dateRange;
  for (const DatePart part : rule.column->dateParts) {
    if (part == DatePart::Trend) {
      *values = range.empty() ? time : std::min(std::max(time, range.front()), range.back());
    } else if (part != DatePart::Elapsed) {
      writeCalendarPart(part, time, values, stride);
    } else if (rule.earlier && !std::isnan(cells[*rule.earlier])) {
      *values = time - cells[*rule.earlier];
    }
    values += data::widthOf(part) * stride;
  }
}

void RowEncoder::write(size_t firstSlot, size_t endSlot, const double* cells, double* values, int64_t stride) const {
  for (size_t slot = firstSlot; slot < endSlot; ++slot) {
    const Rule& rule = rules_[slot];
    const double cell = cells[slot];
    if (rule.kind == Rule::Kind::Number || rule.kind == Rule::Kind::Date) {
      const double value = std::isnan(cell) ? rule.fill : cell;
      if (rule.kind == Rule::Kind::Date) {
        writeDate(rule, value, cells, values, stride);
      } else {
        *values = rule.column->logUnit ? std::asinh(value / *rule.column->logUnit) : value;
      }
      if (std::isnan(cell) && rule.column->missingIndicator) values[(rule.width - 1) * stride] = 1;
    } else if (rule.kind == Rule::Kind::Index) {
      *values = rule.fill + (std::isnan(cell) ? 0 : static_cast<double>(1 + rule.numbers[static_cast<size_t>(cell)]));
    } else if (rule.kind == Rule::Kind::Class) {
      *values = static_cast<double>(rule.numbers[static_cast<size_t>(cell)]);
    } else if (rule.kind == Rule::Kind::Category) {
      const int64_t category = std::isnan(cell) ? -1 : rule.numbers[static_cast<size_t>(cell)];
      if (category >= 0) values[category * stride] = 1;
    } else if (rule.kind == Rule::Kind::Classes && !std::isnan(cell)) {
      for (const int64_t number : rule.sets[static_cast<size_t>(cell)]) values[number * stride] = 1;
    }
    values += rule.width * stride;
  }
}

void RowEncoder::writeCells(size_t input, const double* cells, double* values, int64_t stride) const {
  write(slots_.inputs[input], slots_.inputs[input + 1], cells, values, stride);
}

bool RowEncoder::writeLabels(size_t output, int64_t row, double* values, int64_t stride) const {
  const size_t first = slots_.outputs[output];
  const size_t end = slots_.outputs[output + 1];
  const double* cells = table_.row(row);
  if (std::any_of(cells + first, cells + end, [](double x) { return std::isnan(x); })) return false;
  write(first, end, cells, values, stride);
  return true;
}

}  // namespace dl4cpp::data
