#include "table/match.h"

#include <algorithm>
#include <set>

namespace dl4cpp::data {
namespace {

/// The training positions that a file without names holds, in order; empty if its width fits no reading.
std::vector<int64_t> positionsHeld(const TableSchema& table, const std::vector<Column>& needed, int64_t width) {
  std::set<int64_t> all;
  for (int64_t position = 0; position < std::min(table.width, 2 * width + 1024); ++position) all.insert(position);
  std::set<int64_t> used;
  for (const Column& column : needed) {
    if (column.position >= 0) used.insert(column.position);
  }
  std::set<int64_t> unlabelled = all;
  for (const std::vector<Column>& output : table.outputs) {
    for (const Column& column : output) {
      if (!used.contains(column.position)) unlabelled.erase(column.position);
    }
  }
  for (const std::set<int64_t>* held : {&all, &unlabelled, &used}) {
    if (std::ssize(*held) == width && std::ranges::includes(*held, used)) return {held->begin(), held->end()};
  }
  return {};
}

}  // namespace

void planByPosition(const Layout& layout, Opening& opening) {
  Schema& schema = *opening.schema;
  const auto hasFixedSize = [](const InputInfo& input) {
    return !input.shape.empty() && std::ranges::count(input.shape, -1) == 0;
  };
  if (schema.inputs.empty() || !std::ranges::all_of(schema.inputs, hasFixedSize)) {
    throw InputError(
        str(layout.path, ": the model was not trained on a table, and does not say how many columns it takes."));
  }
  TableSchema table;
  const auto take = [&](int64_t count, bool text) {
    if (count > std::ssize(layout.names)) {
      throw InputError(
          str(layout.path, ": the table has ", layout.names.size(), " columns, but the model takes ", count, "."));
    }
    std::vector<Column> columns(count, {.text = text, .classNumbers = true});
    for (Column& column : columns) column.name = str(column.position = table.width++);
    return columns;
  };
  for (const InputInfo& input : schema.inputs) table.inputs.push_back(take(nd::elementCount(input.shape), false));
  for (const OutputInfo& output : schema.outputs) {
    const bool classes = output.task == Task::Classification;
    table.outputs.push_back(take(classes ? 1 : output.size, classes));
  }
  schema.table = std::move(table);
}

std::vector<int64_t> locateColumns(const std::vector<Column>& columns, const Layout& layout, Opening& opening) {
  const TableSchema& table = opening.schema->table.value();
  const int64_t width = std::ssize(layout.names);
  const bool byName = table.header && layout.header;
  const std::vector<int64_t> held = byName ? std::vector<int64_t>() : positionsHeld(table, columns, width);
  if (!byName && held.empty()) {
    throw InputError(str(layout.path, ": the table has ", width, " columns where ", table.width,
                         " are expected. They are matched by position, since ",
                         layout.header ? "the model knows no column names." : "no row holds the columns' names."));
  }
  if (table.header && !layout.header) {
    opening.warn("header",
                 str(layout.path, ": no row holds the columns' names, so they are taken in the training order."));
  }

  std::vector<int64_t> positions;
  for (const Column& column : columns) {
    if (column.position < 0) {
      positions.push_back(column.position);
    } else if (!byName) {
      positions.push_back(std::ranges::lower_bound(held, column.position) - held.begin());
    } else if (column.position < width && layout.names[column.position] == column.name) {
      positions.push_back(column.position);
    } else if (const std::optional<int64_t> position = layout.find(column.name)) {
      positions.push_back(*position);
    } else {
      throw InputError(
          str(layout.path, ':', layout.firstLine - 1, ": the column ", quote(column.name),
              " is missing. The model was trained with it, so add it or rename the column that holds it."));
    }
  }
  return positions;
}

}  // namespace dl4cpp::data
