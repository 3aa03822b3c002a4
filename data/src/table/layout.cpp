#include "table/layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "dl4cpp/core/error.h"
#include "io/files.h"
#include "sets/random.h"
#include "table/csv_reader.h"
#include "table/numbers.h"

namespace dl4cpp::data {
namespace {

using Rows = std::vector<SampleRow>;

constexpr size_t kRowsToDetect = 100;
constexpr size_t kSampleRows = 1000;
constexpr size_t kSampleCells = 50'000;
constexpr size_t kFewestSampleRows = 20;

/// Rows with broken quotes are left out here, and reported when the table is read.
Rows readRows(const Layout& layout, char delimiter, size_t count) {
  CsvReader reader(layout.path, layout.encoding, delimiter, layout.firstLine);
  Rows rows;
  size_t cells = 0;
  for (size_t tried = 0; tried < count; ++tried) {
    if (cells > (tried < kFewestSampleRows ? 4 * kMaxColumns : kSampleCells)) break;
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

std::string folded(std::string_view name) {
  std::string key = lowercase(std::string(name));
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '\n' || c == '\t'; });
  for (size_t at = 0; (at = key.find("\u00a0", at)) != std::string::npos;) key.erase(at, 2);
  return key;
}

int64_t countCells(const SampleRow& row, bool (*matches)(std::string_view)) {
  return std::ranges::count_if(row.cells, matches);
}

bool isFilled(std::string_view cell) { return !cell.empty(); }

struct Width {
  size_t cells = 0;
  size_t rows = 0;
};

Width commonestWidth(const Rows& rows) {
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
  throw InputError(str(quote(text), " cannot be the ", key, ". Use ",
                       allowed.empty() ? "one character, tab or space." : R"("." or ",".)"));
}

/// The row with most of the names; `rows.size()` if none has one.
size_t findNames(const Rows& rows, const std::vector<std::string>& names) {
  std::set<std::string> wanted;
  for (const std::string& name : names) {
    if (!name.empty() && !isNumber(name)) wanted.insert(folded(name));
  }
  size_t best = rows.size();
  int64_t most = 0;
  for (size_t i = 0; i < std::min(rows.size(), kRowsToDetect) && !wanted.empty(); ++i) {
    const int64_t found =
        std::ranges::count_if(rows[i].cells, [&](auto& cell) { return wanted.contains(folded(cell)); });
    // A title may be the name of one column, but then it stands alone.
    const int64_t score = found == 0 ? 0 : 2 * found + (countCells(rows[i], isFilled) > 1 ? 1 : 0);
    if (score > most) best = i;
    most = std::max(most, score);
  }
  return best;
}

/// The expected one if it fits, or else the candidate that gives the most rows of one width. Earlier ones win ties,
/// since cells often hold commas.
char detectDelimiter(const Layout& layout, const Expected& expected) {
  std::string candidates = "\t;|, ";
  if (expected.delimiter) {
    const char known = statedCharacter(*expected.delimiter, "delimiter", "");
    const Rows rows = readRows(layout, known, kRowsToDetect);
    const bool fits = expected.header ? findNames(rows, expected.names) < rows.size()
                                      : std::cmp_equal(commonestWidth(rows).cells, expected.width);
    if (fits) return known;
    candidates.insert(candidates.begin(), known);
  }
  char best = ',';
  size_t bestRows = 0;
  for (const char candidate : candidates) {
    if (candidate == ' ' && bestRows > 0) break;
    const Rows rows = readRows(layout, candidate, kRowsToDetect);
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

/// A title, a comment or a note: narrower than the table, or mostly empty and without numbers.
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

/// Whether a mostly empty row may be one of the table's: it has every cell, and no word above numbers.
bool fitsAbove(const SampleRow& row, std::span<const SampleRow> below, size_t width) {
  if (row.cells.size() != width || isNote(row, width)) return false;
  for (size_t column = 0; column < width; ++column) {
    if (!isMissing(row.cells[column]) && 2 * countNumbers(below, column) > std::ssize(below)) return false;
  }
  return true;
}

/// Whether most cells of the first row come again in their columns, as categories do and names do not.
bool recursBelow(const std::vector<std::string>& first, std::span<const SampleRow> below) {
  size_t recurring = 0;
  for (size_t column = 0; column < first.size(); ++column) {
    const auto repeats = [&](const SampleRow& row) {
      return column < row.cells.size() && row.cells[column] == first[column] && row.cells != first;
    };
    recurring += std::ranges::any_of(below, repeats) ? 1 : 0;
  }
  return 2 * recurring > first.size();
}

/// A header has words above numbers, or is the 0, 1, 2 that pandas writes. Where the rows do not tell, `usual` holds.
bool looksLikeHeader(std::span<const SampleRow> rows, bool usual) {
  const std::vector<std::string>& first = rows[0].cells;
  const auto below = rows.subspan(1, std::min(rows.size() - 1, kRowsToDetect));
  int64_t words = 0;
  int64_t numbers = 0;
  int64_t counted = 0;
  for (size_t column = 0; column < first.size(); ++column) {
    const int64_t numeric = countNumbers(below, column);
    if (first[column] == str(counted)) ++counted;
    if (isMissing(first[column]) || (!below.empty() && 2 * numeric < std::ssize(below))) continue;
    ++(isNumber(first[column]) ? numbers : words);
  }
  if (below.empty()) return numbers == 0 && usual;
  if (words + numbers == 0) return usual && !recursBelow(first, rows.subspan(1));
  return words >= numbers || (counted >= 3 && counted >= numbers);
}

}  // namespace

std::optional<int64_t> Layout::find(const std::string& name) const {
  const auto only = [&](auto matches) -> std::optional<int64_t> {
    const auto first = std::ranges::find_if(names, matches);
    if (first == names.end()) return std::nullopt;
    if (const auto second = std::find_if(first + 1, names.end(), matches); second != names.end()) {
      throw InputError(str(place(firstLine - 1, second - names.begin()), "column ", first - names.begin() + 1,
                           " has this name too. Rename one of them."));
    }
    return first - names.begin();
  };
  if (const auto exact = only([&](const std::string& own) { return own == name; })) return exact;
  return only([key = folded(name)](const std::string& own) { return folded(own) == key; });
}

std::string Layout::place(int64_t line, int64_t column) const {
  const bool named = header && column >= 0 && column < std::ssize(names);
  return str(path, ':', line, ':', column + 1, ": ", named ? str("column ", quote(names[column]), ": ") : "");
}

char detectDecimal(const Rows& rows, const std::vector<int64_t>& columns) {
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

Layout detectLayout(const std::filesystem::path& path, const CsvDialect& dialect, const Expected& expected) {
  Layout layout{.path = path, .encoding = dialect.encoding, .firstLine = dialect.skipRows.value_or(0) + 1};
  layout.delimiter =
      dialect.delimiter ? statedCharacter(*dialect.delimiter, "delimiter", "") : detectDelimiter(layout, expected);
  Rows rows = readRows(layout, layout.delimiter, kSampleRows);
  if (rows.empty()) {
    CsvReader(path, layout.encoding, layout.delimiter, layout.firstLine).next();  // Throws if a quote is to blame.
    throw InputError(str(path, ": the file has no rows."));
  }

  size_t width = commonestWidth(rows).cells;
  const size_t named = dialect.header != false ? findNames(rows, expected.names) : rows.size();
  size_t first = 0;
  if (!dialect.skipRows) {
    while (first < rows.size() - 1 && isPreamble(rows[first], width)) ++first;
    if (named < rows.size()) first = named;
  }
  layout.header = dialect.header ? *dialect.header
                                 : named == first || looksLikeHeader(std::span(rows).subspan(first), expected.header);

  if (layout.header) {
    layout.names = rows[first].cells;
    if (layout.names[0].starts_with("# ")) layout.names[0].erase(0, 2);  // As numpy.savetxt writes it.
    layout.firstLine = rows[first].line + 1;
    for (const std::string& name : layout.names) layout.firstLine += std::ranges::count(name, '\n');
    ++first;
  } else {
    const auto body = std::span(rows).subspan(first, std::min(rows.size() - first, kRowsToDetect));
    while (first > 0 && fitsAbove(rows[first - 1], body, width)) --first;
    if (first > 0) layout.firstLine = rows[first - 1].line + 1;
    for (const SampleRow& row : std::span(rows).first(first)) {
      if (!isNote(row, width)) layout.titleLine = row.line;
    }
  }
  rows.erase(rows.begin(), rows.begin() + static_cast<int64_t>(first));
  if (rows.empty() && !CsvReader(path, layout.encoding, layout.delimiter, layout.firstLine).next()) {
    throw InputError(str(path, ": the file has a header but no rows."));
  }

  // Delimiters at the end of every line make no column.
  if (layout.header) width = layout.names.size();
  const auto isUnused = [&](size_t column) {
    return (!layout.header || layout.names[column].empty()) && std::ranges::all_of(rows, [&](auto& row) {
             return column >= row.cells.size() || row.cells[column].empty();
           });
  };
  while (width > 1 && isUnused(width - 1)) --width;
  layout.names.resize(width);
  for (size_t column = 0; column < width && !layout.header; ++column) layout.names[column] = str(column);

  std::erase_if(rows, [&](const SampleRow& row) { return row.cells.size() < width || row.cells == layout.names; });
  layout.decimal = dialect.decimal ? statedCharacter(*dialect.decimal, "decimal", ".,")
                                   : detectDecimal(rows, indexRange(0, std::ssize(layout.names)));
  layout.decimalIsStated = dialect.decimal.has_value();
  layout.sample = std::move(rows);
  return layout;
}

}  // namespace dl4cpp::data
