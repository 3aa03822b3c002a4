#include "table/split/keys.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/unicode.h"
#include "table/inspect/profile.h"
#include "table/read/dates.h"
#include "table/read/match.h"
#include "table/read/numbers.h"
#include "table/read/table_rows.h"

namespace dl4cpp::data {
namespace {

/// Gives a row's features as numbers, with a hash of its text for each category.
class RowValues {
 public:
  explicit RowValues(const Table& table) : table_(table), hashes_(table.slots->firstLabel), values_(hashes_.size()) {
    for (size_t slot = 0; slot < hashes_.size(); ++slot) {
      for (const std::string& text : table.dictionaries[slot].texts()) {
        hashes_[slot].push_back(asValue(hashOf(folded(text))));
      }
    }
  }

  /// The result is valid until the next call.
  std::span<const double> operator[](int64_t row) {
    const double* cells = table_.row(row);
    for (size_t slot = 0; slot < values_.size(); ++slot) {
      const bool isText = !hashes_[slot].empty() && !std::isnan(cells[slot]);
      values_[slot] = isText ? hashes_[slot][static_cast<size_t>(cells[slot])] : cells[slot];
    }
    return values_;
  }

 private:
  const Table& table_;
  std::vector<std::vector<double>> hashes_;
  std::vector<double> values_;
};

/// Returns what `parse` makes of each cell of a column that is not missing, by line.
template <class Value, class Parse>
std::vector<Value> readColumn(const TableFile& file, int64_t column, const MissingMarkers& markers, Value absent,
                              Parse parse) {
  std::vector<Value> values;
  for (TableRows rows(file); rows.next();) {
    values.resize(rows.line() + 1, absent);
    const std::string_view cell = rows.cells()[column];
    if (!isMissingCategory(cell) && !markers.has(cell, file.decimal)) values.back() = parse(cell);
  }
  return values;
}

}  // namespace

TableKeys::TableKeys(const CsvSource& source, std::function<TableFile(const std::string&)> inspect)
    : source_(&source), inspect_(std::move(inspect)) {}

void TableKeys::add(const TableExamples& examples) {
  plainRows_ = !examples.length();
  if (plainRows_) {
    addRows(examples);
  } else {
    addRuns(examples);
  }
}

void TableKeys::addRows(const TableExamples& examples) {
  const Table& table = examples.table();
  RowValues values(table);
  for (int64_t row = 0; row < table.size(); ++row) {
    keys_.fingerprints.add(values[row]);
    if (source_ != nullptr && (source_->group || source_->time)) addGroupAndTime(table.provenance(row));
  }
  const Strata strata = examples.strata();
  if (strata.groups.empty()) return;
  std::vector<int64_t> numbers;
  for (const std::string& text : table.dictionaries[table.slots->firstLabel].texts()) {
    numbers.push_back(classes_.code(text, 0));
  }
  for (const int64_t code : strata.groups) keys_.strata.groups.push_back(code < 0 ? code : numbers[code]);
}

/// Sequences and windows come in one Table.
void TableKeys::addRuns(const TableExamples& examples) {
  const Table& table = examples.table();
  RowValues values(table);
  std::vector<double> rowHashes(table.size());
  for (int64_t row = 0; row < table.size(); ++row) rowHashes[row] = asValue(hashOf(values[row]));

  keys_.strata = examples.strata();
  std::vector<double> steps;
  for (int64_t example = 0; example < examples.size(); ++example) {
    const std::vector<int64_t> rows = examples.featureRows(example);
    steps.clear();
    for (const int64_t row : rows) steps.push_back(rowHashes[row]);
    keys_.fingerprints.add(steps);
    if (source_ != nullptr) addGroupAndTime(table.provenance(rows[0]));
  }
}

void TableKeys::readFile(const std::string& path) {
  const TableFile& file = file_.emplace(inspect_(path));
  const MissingMarkers markers(source_->missingValues);
  if (source_->group) {
    groups_ = readColumn(file, resolveColumn(file, *source_->group), markers, uint64_t{0},
                         [](std::string_view cell) { return hashOf(folded(plainText(cell))) | 1; });
  }
  if (!source_->time || keys_.strata.chronological) return;
  const int64_t column = resolveColumn(file, *source_->time);
  const std::string format = source_->dateFormat ? *source_->dateFormat : timeFormatOf(file, column);
  times_ = readColumn(file, column, markers, -HUGE_VAL,
                      [&](std::string_view cell) { return parseTime(cell, format).value_or(std::nan("")); });
}

void TableKeys::addGroupAndTime(const Provenance& origin) {
  // Windows are in the order of their times already.
  const bool timed = source_->time && !keys_.strata.chronological;
  if (!source_->group && !timed) return;
  if (!file_ || file_->path.native() != origin.file) readFile(origin.file);
  const auto place = [&](const std::string& key) { return file_->place(origin.line, resolveColumn(*file_, key)); };
  if (source_->group) keys_.groups.push_back(groups_.at(origin.line));
  if (timed && std::isnan(keys_.times.emplace_back(times_.at(origin.line)))) {
    throw place(*source_->time).error("the row's `time` is not a date or a number. Correct it, or set `date_format`.");
  }
}

ExampleKeys TableKeys::finish() && {
  std::vector<double>& times = keys_.times;
  if (plainRows_ && keys_.groups.empty()) {
    // Rows of the same time stay together.
    for (const double time : times) keys_.groups.push_back(std::bit_cast<uint64_t>(time + 0.0));
  } else if (std::ranges::adjacent_find(times, std::not_equal_to()) == times.end()) {
    times.clear();  // Sequences that all count their steps from the same number have no order.
  }
  return std::move(keys_);
}

}  // namespace dl4cpp::data
