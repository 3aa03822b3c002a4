#include "table/read/match.h"

#include <algorithm>
#include <charconv>

namespace dl4cpp::data {
namespace {

bool isStated(const Column* column) { return column->source == ColumnSource::Cell && !column->position; }

std::optional<int64_t> parseWhole(const std::string& text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

int64_t trainedWidth(const CompiledSignature& compiled) {
  int64_t width = compiled.signature.training ? compiled.signature.training->width : 0;
  for (const Column* column : compiled.slots(true).columns) {
    if (column->position && *column->position >= width) width = *column->position + 1;
  }
  return width;
}

/// Returns the training positions that a file without names holds, in order, or none if its width fits no reading.
std::vector<int64_t> positionsHeld(const ReadContext& context, int64_t width) {
  std::set<int64_t> all;
  const int64_t count = std::min(trainedWidth(*context.compiled), 2 * width + 1024);
  for (int64_t position = 0; position < count; ++position) all.insert(position);
  std::set<int64_t> used;
  const Slots& slots = context.slots();
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (slots[slot].position && !slots.isOptional(slot)) used.insert(*slots[slot].position);
  }
  std::set<int64_t> unlabelled = all;
  for (const OutputSignature& output : context.signature().outputs) {
    for (const Column& column : output.label) {
      if (column.position && !used.contains(*column.position)) unlabelled.erase(*column.position);
    }
  }
  for (const std::set<int64_t>* held : {&all, &unlabelled, &used}) {
    if (std::ssize(*held) == width && std::ranges::includes(*held, used)) return {held->begin(), held->end()};
  }
  return {};
}

/// `names` are those of the file. Looking where the training file had the column spares a wide table the search.
int64_t findByName(const TableFile& file, const std::multiset<std::string_view>& names, const Column& column) {
  const bool unmoved =
      column.position && *column.position < std::ssize(names) && file.names[*column.position] == column.name;
  if (unmoved && (column.name.empty() || names.count(column.name) == 1)) return *column.position;
  if (const std::optional<int64_t> position = file.find(column.name)) return *position;
  throw InputError({file.path, file.firstLine - 1, 0, column.name},
                   str("the column ", quote(column.name),
                       " is missing. The model was trained with it, so add it or rename the column that holds it."));
}

}  // namespace

bool knowsColumnNames(const CompiledSignature& compiled) {
  const std::optional<TrainingData>& training = compiled.signature.training;
  return (training && training->header) || std::ranges::any_of(compiled.slots(true).columns, isStated);
}

int64_t resolveColumn(const TableFile& file, const std::string& key) {
  if (const std::optional<int64_t> named = file.find(key)) return *named;
  const int64_t width = std::ssize(file.names);
  const Place place{.file = file.path, .name = key};
  if (const std::optional<int64_t> number = parseWhole(key)) {
    if (*number >= -width && *number < width) return *number < 0 ? *number + width : *number;
    throw InputError(place, str("there is no column ", key, ". The ", width, " columns count from 0."));
  }
  if (!file.header) {
    throw InputError(place, str("there is no column ", quote(key),
                                ", since the file has no header. Give columns by number, from 0 to ", width - 1, "."));
  }
  throw InputError({file.path, file.firstLine - 1, 0, key}, unknownName("column", key, file.names));
}

std::set<int64_t> resolveColumns(const TableFile& file, const std::vector<std::string>& keys) {
  std::set<int64_t> positions;
  for (const std::string& key : keys) positions.insert(resolveColumn(file, key));
  return positions;
}

std::vector<int64_t> locateColumns(const TableFile& file, const ReadContext& context) {
  const Slots& slots = context.slots();
  const bool stated = std::ranges::any_of(slots.columns, isStated);
  const bool named = knowsColumnNames(*context.compiled);
  const bool byPosition = !stated && !(named && file.header);
  const int64_t width = std::ssize(file.names);
  const std::vector<int64_t> held = byPosition ? positionsHeld(context, width) : std::vector<int64_t>();
  if (byPosition && held.empty()) {
    throw InputError({file.path},
                     str("the table has ", width, " columns where ", trainedWidth(*context.compiled),
                         " are expected. They are matched by position, since ",
                         file.header ? "the model knows no column names." : "no row holds the columns' names."));
  }
  if (byPosition && named) {
    context.warn("header", DataPlace{{file.path}}.warning(
                               "no row holds the columns' names, so they are taken in the training order."));
  }

  std::vector<int64_t> positions;
  const std::multiset<std::string_view> names(file.names.begin(), file.names.end());
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    const Column& column = slots[slot];
    if (column.source != ColumnSource::Cell) {
      positions.push_back(-1);
    } else if (byPosition) {
      const auto found = std::ranges::lower_bound(held, *column.position);
      positions.push_back(found != held.end() && *found == *column.position ? found - held.begin() : -1);
    } else if (stated && !(slots.isOptional(slot) && column.position)) {
      positions.push_back(resolveColumn(file, column.name));
    } else {
      positions.push_back(slots.isOptional(slot) && !file.find(column.name) ? -1 : findByName(file, names, column));
    }
  }
  return positions;
}

}  // namespace dl4cpp::data
