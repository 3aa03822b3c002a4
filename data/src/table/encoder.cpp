#include "table/encoder.h"

#include <algorithm>
#include <cmath>

#include "pipeline/labels.h"

namespace dl4cpp::data {

RowEncoder::RowEncoder(const Table& table, Opening& opening) : table_(table) {
  const TableSchema& schema = opening.schema->table.value();
  const auto addGroup = [&](const std::vector<Column>& columns, auto ruleFor) {
    Group group{rules_.size(), rules_.size() + columns.size()};
    for (const Column& column : columns) {
      rules_.push_back(ruleFor(column, rules_.size()));
      group.width += rules_.back().width;
    }
    return group;
  };
  for (const std::vector<Column>& input : schema.inputs) {
    inputs_.push_back(addGroup(input, [&](auto& column, size_t slot) { return featureRule(column, slot, opening); }));
  }
  for (size_t i = 0; opening.hasLabels() && i < schema.outputs.size(); ++i) {
    outputs_.push_back(
        addGroup(schema.outputs[i], [&](auto& column, size_t slot) { return labelRule(column, slot, i, opening); }));
  }
}

RowEncoder::Rule RowEncoder::featureRule(const Column& column, size_t slot, Opening& opening) const {
  if (!column.text) return {.fill = column.fill};
  Rule rule{.kind = Rule::Kind::Category, .width = column.width()};
  const NameIndex categories(column.categories);
  const Dictionary& dictionary = table_.dictionaries[slot];
  for (const std::string& text : dictionary.texts()) {
    const int64_t category = categories.find(text);
    if (category < 0) {
      opening.warn(str("category ", column.name),
                   str(table_.place(dictionary.firstRow(std::ssize(rule.numbers)), slot), quote(text),
                       " is not among the training categories, so it and any like it count as none of them."));
    }
    rule.numbers.push_back(category < 0 ? std::vector<int64_t>() : std::vector{category});
  }
  return rule;
}

RowEncoder::Rule RowEncoder::labelRule(const Column& column, size_t slot, size_t output, Opening& opening) const {
  if (!column.text) return {};
  const std::vector<std::string>& names = opening.schema->outputs.at(output).names;
  Rule rule{.kind = column.separator ? Rule::Kind::Classes : Rule::Kind::Class,
            .width = column.separator ? std::ssize(names) : 1};
  ClassFinder classes(opening, output, column.classNumbers);
  const NameIndex known(names);
  const Dictionary& dictionary = table_.dictionaries[slot];
  for (const std::string& text : dictionary.texts()) {
    const auto place = [&, row = dictionary.firstRow(std::ssize(rule.numbers))] { return table_.place(row, slot); };
    std::vector<int64_t>& numbers = rule.numbers.emplace_back();
    if (!column.separator) {
      numbers.push_back(classes.find(text, place));
      continue;
    }
    for (const std::string& name : splitClasses(text, *column.separator)) {
      if (const int64_t number = known.find(name); number >= 0) {
        numbers.push_back(number);
      } else {
        opening.warn(
            str("label ", column.name),
            str(place(), quote(name), " is not among the training classes, so it and any like it are ignored."));
      }
    }
  }
  return rule;
}

void RowEncoder::write(const Group& group, int64_t row, double* values, int64_t stride) const {
  const double* cells = table_.row(row);
  for (size_t slot = group.firstSlot; slot < group.endSlot; ++slot) {
    const Rule& rule = rules_[slot];
    const double cell = cells[slot];
    if (rule.kind == Rule::Kind::Number) {
      *values = std::isnan(cell) ? rule.fill : cell;
    } else if (rule.kind == Rule::Kind::Class) {
      *values = static_cast<double>(rule.numbers[static_cast<size_t>(cell)][0]);
    } else if (!std::isnan(cell)) {
      for (const int64_t number : rule.numbers[static_cast<size_t>(cell)]) values[number * stride] = 1;
    }
    values += rule.width * stride;
  }
}

void RowEncoder::writeFeatures(size_t input, int64_t row, double* values, int64_t stride) const {
  write(inputs_[input], row, values, stride);
}

bool RowEncoder::writeLabels(size_t output, int64_t row, double* values, int64_t stride) const {
  const Group& group = outputs_[output];
  const double* cells = table_.row(row);
  if (std::any_of(cells + group.firstSlot, cells + group.endSlot, [](double x) { return std::isnan(x); })) return false;
  write(group, row, values, stride);
  return true;
}

}  // namespace dl4cpp::data
