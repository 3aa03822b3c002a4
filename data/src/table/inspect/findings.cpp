#include "table/inspect/findings.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "table/inspect/table_file.h"
#include "table/read/match.h"
#include "table/read/numbers.h"
#include "table/read/table.h"
#include "table/read/table_rows.h"

namespace dl4cpp::data {
namespace {

/// This bounds the memory for distinct values in a table with very many columns.
constexpr int64_t kMaxHeldValues = 1 << 22;

/// Counts the cells of one column.
class ColumnCounter {
 public:
  ColumnCounter(ColumnFindings findings, int64_t maxDistinct)
      : findings_(std::move(findings)), maxDistinct_(maxDistinct) {}

  void add(std::string_view cell, char decimal) {
    if (findings_.kind == ColumnKind::Category ? isMissingCategory(cell) : isMissing(cell)) {
      ++findings_.missing;
      markers_.emplace(cell);
      return;
    }
    const bool counting = std::ssize(hashes_) < maxDistinct_;
    if (!counting && !whole_) return;
    const std::optional<double> number = parseNumber(cell, decimal != 0 ? decimal : markOf(cell));
    whole_ = whole_ && number && *number == std::floor(*number);
    if (!counting) return;
    const bool byValue = number && findings_.kind == ColumnKind::Number;
    hashes_.insert(byValue ? std::hash<double>()(*number) : std::hash<std::string>()(plainText(cell)));
  }

  ColumnFindings finish() const {
    ColumnFindings findings = findings_;
    findings.missingMarkers.assign(markers_.begin(), markers_.end());
    findings.distinct = std::ssize(hashes_);
    findings.wholeNumbers = whole_ && !hashes_.empty();
    return findings;
  }

 private:
  static char markOf(std::string_view cell) {
    return cell.find(',') != std::string_view::npos && decimalMarkOf(cell) == ',' ? ',' : '.';
  }

  ColumnFindings findings_;
  int64_t maxDistinct_;
  std::set<std::string> markers_;
  std::unordered_set<size_t> hashes_;  ///< A cell may be long, so only its hash is held.
  bool whole_ = true;
};

CsvDialect dialectOf(const TableFile& file) {
  const std::string delimiter = file.delimiter == '\t' ? "tab" : file.delimiter == ' ' ? "space" : str(file.delimiter);
  return {.delimiter = delimiter,
          .decimal = file.decimal != 0 ? std::optional(str(file.decimal)) : std::nullopt,
          .encoding = file.encoding,
          .header = file.header,
          .skipRows = file.skippedLines};
}

}  // namespace

void inspectTable(const CsvSource& source, Findings& findings) {
  const std::vector<std::filesystem::path> paths = listTables(source.path);
  Expected expected = Expected::of(source);
  const TableFile first = inspectTableFile(paths[0], source, expected);
  expected.header = first.header;
  if (first.titleLine) findings.warnings.push_back(first.titleWarning());

  // Only a column that is a feature by default gets a warning, so one that the source names gets none.
  const std::set<int64_t> categorical = resolveColumns(first, source.categorical);
  const std::set<int64_t> named = resolveColumns(first, expected.names);
  const bool featuresByDefault = source.features.empty() && source.inputs.empty();
  const int64_t width = std::ssize(first.names);
  std::vector<ColumnCounter> counters;
  for (int64_t column = 0; column < width; ++column) {
    ColumnProfile profile = profileColumn(first, column);
    if (categorical.contains(column)) profile = {ColumnKind::Category};
    if (profile.doubt != Doubt::None && featuresByDefault && !named.contains(column)) {
      findings.warnings.push_back(first.placeOf(column).warning(warningOf(profile.doubt)));
    }
    counters.emplace_back(ColumnFindings{profile, first.names[column]},
                          std::min(ColumnFindings::kMaxDistinct, kMaxHeldValues / width));
  }

  TableFindings& table = findings.table.emplace(TableFindings{dialectOf(first)});
  for (const std::filesystem::path& path : paths) {
    const TableFile file = path == paths[0] ? first : inspectTableFile(path, source, expected);
    std::vector<std::optional<int64_t>> positions;
    for (int64_t column = 0; column < width; ++column) {
      positions.push_back(file.names == first.names ? std::optional(column) : file.find(first.names[column]));
    }
    for (TableRows rows(file); rows.next(); ++table.rows) {
      for (int64_t column = 0; column < width; ++column) {
        if (positions[column]) counters[column].add(rows.cells()[*positions[column]], file.decimal);
      }
    }
  }
  for (const ColumnCounter& counter : counters) table.columns.push_back(counter.finish());
}

}  // namespace dl4cpp::data
