#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "sets/random.h"
#include "table/inspect/formats.h"
#include "table/inspect/header.h"
#include "table/inspect/table_file.h"
#include "table/read/csv_reader.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

using SampleRows = std::vector<SampleRow>;

constexpr size_t kRowsToDetect = 100;
constexpr size_t kSampleRows = 1000;
constexpr size_t kSampleCells = 50'000;
constexpr size_t kMinSampleRows = 20;

/// Rows with broken quotes are left out here, and reported when the table is read.
SampleRows readRows(const TableFile& file, char delimiter, size_t count) {
  CsvReader reader(file, delimiter);
  SampleRows rows;
  size_t cells = 0;
  for (size_t tried = 0; tried < count; ++tried) {
    if (cells > (tried < kMinSampleRows ? 4 * kMaxColumns : kSampleCells)) break;
    try {
      if (!reader.next()) break;
      rows.push_back({reader.line(), {reader.cells().begin(), reader.cells().end()}});
      cells += reader.cells().size();
    } catch (const QuoteError&) {
      continue;
    }
  }
  return rows;
}

int64_t countCells(const SampleRow& row, bool (*matches)(std::string_view)) {
  return std::ranges::count_if(row.cells, matches);
}

bool isFilled(std::string_view cell) { return !cell.empty(); }

struct Width {
  size_t cells = 0;
  size_t rows = 0;
};

Width commonestWidth(const SampleRows& rows) {
  std::map<size_t, size_t> counts;
  for (const SampleRow& row : rows) ++counts[row.cells.size()];
  Width best;
  for (const auto& [cells, count] : counts) {
    if (count >= best.rows) best = {cells, count};
  }
  return best;
}

char statedCharacter(const std::string& text, std::string_view key, std::string_view allowed) {
  if (key == "delimiter" && (text == "tab" || text == "\\t")) return '\t';
  if (key == "delimiter" && text == "space") return ' ';
  if (text.size() == 1 && (allowed.empty() ? text != "\"" && text != "\n" : allowed.find(text) != std::string::npos)) {
    return text[0];
  }
  throw InputError({.name = std::string(key)},
                   str(quote(text), " cannot be the ", key, ". Use ",
                       allowed.empty() ? "one character, tab or space." : R"("." or ",".)"));
}

/// Returns the row with most of the names, or `rows.size()` if none has one.
size_t findNames(const SampleRows& rows, const std::vector<std::string>& names) {
  std::set<std::string> wanted;
  for (const std::string& name : names) {
    if (!name.empty() && !isNumber(name)) wanted.insert(columnKey(name));
  }
  size_t best = rows.size();
  int64_t bestScore = 0;
  for (size_t i = 0; i < std::min(rows.size(), kRowsToDetect) && !wanted.empty(); ++i) {
    const int64_t found =
        std::ranges::count_if(rows[i].cells, [&](auto& cell) { return wanted.contains(columnKey(cell)); });
    // A title may be the name of one column, but then it stands alone.
    const int64_t score = found == 0 ? 0 : 2 * found + (countCells(rows[i], isFilled) > 1 ? 1 : 0);
    if (score > bestScore) best = i;
    bestScore = std::max(bestScore, score);
  }
  return best;
}

/// Returns the expected delimiter if it fits, or else the one that gives the most rows of one width. Earlier ones win
/// ties, since cells often hold commas.
char detectDelimiter(const TableFile& file, const Expected& expected) {
  std::string candidates = "\t;|, ";
  if (expected.delimiter) {
    const char known = statedCharacter(*expected.delimiter, "delimiter", "");
    const SampleRows rows = readRows(file, known, kRowsToDetect);
    const bool fits = expected.header ? findNames(rows, expected.names) < rows.size()
                                      : std::cmp_equal(commonestWidth(rows).cells, expected.width);
    if (fits) return known;
    candidates.insert(candidates.begin(), known);
  }
  char best = ',';
  size_t bestRows = 0;
  for (const char candidate : candidates) {
    if (candidate == ' ' && bestRows > 0) break;
    const SampleRows rows = readRows(file, candidate, kRowsToDetect);
    if (!rows.empty() && candidate == '\t' && rows[0].cells[0].size() == 5 && rows[0].cells[0].starts_with("sep=")) {
      return rows[0].cells[0].back();
    }
    const Width width = commonestWidth(rows);
    const bool plausible = candidate != ' ' || 2 * width.rows > rows.size();
    if (width.cells > 1 && width.rows > bestRows && plausible) {
      best = candidate;
      bestRows = width.rows;
    }
  }
  return best;
}

bool isNote(const SampleRow& row, size_t width) {
  return row.cells[0].starts_with("sep=") || (row.cells[0].starts_with('#') && row.cells.size() != width);
}

/// A title, a comment or a note is narrower than the table, or mostly empty and without numbers.
bool isPreamble(const SampleRow& row, size_t width) {
  if (isNote(row, width)) return true;
  const bool sparse = 2 * static_cast<size_t>(countCells(row, isFilled)) <= width;
  if (row.cells.size() == width) return sparse && countCells(row, isNumber) == 0;
  return sparse && (row.cells.size() == 1 || !isNumber(row.cells[0]));
}

int64_t countNumbers(std::span<const SampleRow> rows, size_t column) {
  return std::ranges::count_if(
      rows, [&](const SampleRow& row) { return column < row.cells.size() && isNumber(row.cells[column]); });
}

/// Returns whether a mostly empty row may be one of the table's: it has every cell, and no word above numbers.
bool fitsAbove(const SampleRow& row, std::span<const SampleRow> below, size_t width) {
  if (row.cells.size() != width || isNote(row, width)) return false;
  for (size_t column = 0; column < width; ++column) {
    if (!isMissing(row.cells[column]) && 2 * countNumbers(below, column) > std::ssize(below)) return false;
  }
  return true;
}

/// A sheet may have a title above its header, as a CSV file may, but a schema leaves nothing to find out.
CsvDialect dialectOf(const ConvertedTable& table, const CsvDialect& stated) {
  if (table.hasSchema) return {.delimiter = ",", .header = true, .skipRows = -1};
  return {.delimiter = ",", .header = stated.header, .skipRows = stated.skipRows};
}

}  // namespace

char detectDecimal(const SampleRows& rows, const std::vector<int64_t>& columns) {
  bool points = false;
  bool commas = false;
  for (const SampleRow& row : rows) {
    for (const int64_t column : columns) {
      const std::string& cell = row.cells[column];
      const char mark = cell.find_first_of(".,") == std::string::npos ? '\0' : decimalMarkOf(cell);
      points = points || mark == '.';
      commas = commas || mark == ',';
    }
  }
  // With both, one is in a column of text, such as a list "1,2". The first cell of a numeric column then decides.
  return points == commas ? '\0' : points ? '.' : ',';
}

TableFile inspectTableFile(const std::filesystem::path& path, const CsvDialect& stated, const Expected& expected) {
  TableFile file{.path = path, .converted = convertTable(path, stated)};
  if (!file.converted) requireDelimitedText(path);
  const CsvDialect dialect = file.converted ? dialectOf(*file.converted, stated) : stated;
  file.encoding = dialect.encoding;
  file.firstLine = dialect.skipRows.value_or(0) + 1;
  file.delimiter =
      dialect.delimiter ? statedCharacter(*dialect.delimiter, "delimiter", "") : detectDelimiter(file, expected);
  SampleRows rows = readRows(file, file.delimiter, kSampleRows);
  if (rows.empty()) {
    CsvReader(file, file.delimiter).next();  // This throws if a quote is to blame.
    throw InputError({path}, "the file has no rows.");
  }

  size_t width = commonestWidth(rows).cells;
  const size_t named = dialect.header != false ? findNames(rows, expected.names) : rows.size();
  size_t first = 0;
  if (!dialect.skipRows) {
    while (first < rows.size() - 1 && isPreamble(rows[first], width)) ++first;
    if (named < rows.size()) first = named;
  }
  file.header =
      dialect.header ? *dialect.header : named == first || isHeader(file, std::span(rows).subspan(first), expected);

  if (file.header) {
    file.names = rows[first].cells;
    file.skippedLines = std::max<int64_t>(0, rows[first].line - 1);
    if (file.names[0].starts_with("# ")) file.names[0].erase(0, 2);  // numpy.savetxt writes this mark.
    file.firstLine = rows[first].line + 1;
    for (const std::string& name : file.names) file.firstLine += file.converted ? 0 : std::ranges::count(name, '\n');
    ++first;
  } else {
    const auto body = std::span(rows).subspan(first, std::min(rows.size() - first, kRowsToDetect));
    while (first > 0 && fitsAbove(rows[first - 1], body, width)) --first;
    if (first > 0) file.firstLine = rows[first - 1].line + 1;
    file.skippedLines = file.firstLine - 1;
    for (const SampleRow& row : std::span(rows).first(first)) {
      if (!isNote(row, width)) file.titleLine = row.line;
    }
  }
  rows.erase(rows.begin(), rows.begin() + static_cast<int64_t>(first));
  if (rows.empty() && !CsvReader(file, file.delimiter).next()) {
    throw InputError({path}, "the file has a header but no rows.");
  }

  // Delimiters at the end of every line make no column.
  if (file.header) width = file.names.size();
  const auto isUnused = [&](size_t column) {
    return (!file.header || file.names[column].empty()) && std::ranges::all_of(rows, [&](auto& row) {
             return column >= row.cells.size() || row.cells[column].empty();
           });
  };
  while (width > 1 && isUnused(width - 1)) --width;
  file.names.resize(width);
  for (size_t column = 0; column < width && !file.header; ++column) file.names[column] = str(column);

  std::erase_if(rows, [&](const SampleRow& row) { return row.cells.size() < width || row.cells == file.names; });
  file.decimal = dialect.decimal ? statedCharacter(*dialect.decimal, "decimal", ".,")
                                 : detectDecimal(rows, indexRange(0, std::ssize(file.names)));
  file.decimalIsStated = dialect.decimal.has_value();
  file.sample = std::move(rows);
  return file;
}

}  // namespace dl4cpp::data
