#include "table/layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "dl4cpp/core/error.h"
#include "io/files.h"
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
    if (cells > (tried < kFewestSampleRows ? 4 * kMostColumns : kSampleCells)) break;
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

/// The candidate that gives the most rows of one width. Earlier ones win ties, since cells often hold commas.
char detectDelimiter(const Layout& layout) {
  char best = ',';
  size_t bestRows = 0;
  for (const char candidate : {'\t', ';', '|', ',', ' '}) {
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

/// The row with most of the names, if any has one.
std::optional<size_t> findNames(const Rows& rows, const std::vector<std::string>& names) {
  std::set<std::string> wanted;
  for (const std::string& name : names) {
    if (!name.empty() && !isNumber(name)) wanted.insert(folded(name));
  }
  std::optional<size_t> best;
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

/// A title, a comment or a note: narrower than the table, or mostly empty and without numbers.
bool isPreamble(const SampleRow& row, size_t width) {
  if (row.cells[0].starts_with("sep=")) return true;
  const bool sparse = 2 * static_cast<size_t>(countCells(row, isFilled)) <= width;
  if (row.cells.size() == width) return sparse && countCells(row, isNumber) == 0;
  if (row.cells[0].starts_with('#')) return true;
  return sparse && (row.cells.size() == 1 || !isNumber(row.cells[0]));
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
    const auto numeric = std::ranges::count_if(
        below, [&](const SampleRow& row) { return column < row.cells.size() && isNumber(row.cells[column]); });
    if (first[column] == str(counted)) ++counted;
    if (isMissing(first[column]) || (!below.empty() && 2 * numeric < std::ssize(below))) continue;
    ++(isNumber(first[column]) ? numbers : words);
  }
  if (below.empty()) return numbers == 0 && usual;
  if (words + numbers == 0) return usual && !recursBelow(first, rows.subspan(1));
  return words >= numbers || (counted >= 3 && counted >= numbers);
}

char detectDecimal(const Rows& rows) {
  int64_t points = 0;
  int64_t commas = 0;
  for (const SampleRow& row : std::span(rows).first(std::min(rows.size(), kSampleRows))) {
    for (const std::string& cell : row.cells) {
      const char mark = cell.find_first_of(".,") == std::string::npos ? '\0' : decimalMarkOf(cell);
      points += mark == '.' ? 1 : 0;
      commas += mark == ',' ? 1 : 0;
    }
  }
  // With both, one is in a column of text, such as a list "1,2". The first cell of a numeric column then decides.
  return (points > 0) == (commas > 0) ? '\0' : points > 0 ? '.' : ',';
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

Layout detectLayout(const std::filesystem::path& path, const CsvDialect& dialect,
                    const std::vector<std::string>& expectedNames, bool usuallyHeader) {
  Layout layout{.path = path, .encoding = dialect.encoding, .firstLine = dialect.skipRows.value_or(0) + 1};
  layout.delimiter = dialect.delimiter ? statedCharacter(*dialect.delimiter, "delimiter", "") : detectDelimiter(layout);
  Rows rows = readRows(layout, layout.delimiter, kSampleRows);
  if (rows.empty()) {
    CsvReader(path, layout.encoding, layout.delimiter, layout.firstLine).next();  // Throws if a quote is to blame.
    throw InputError(str(path, ": the file has no rows."));
  }

  size_t width = commonestWidth(rows).cells;
  const std::optional<size_t> named = dialect.header != false ? findNames(rows, expectedNames) : std::nullopt;
  size_t first = 0;
  if (!dialect.skipRows) {
    while (first < rows.size() - 1 && isPreamble(rows[first], width)) ++first;
    first = named.value_or(first);
  }
  layout.header = dialect.header ? *dialect.header
                                 : named == first || looksLikeHeader(std::span(rows).subspan(first), usuallyHeader);

  if (layout.header) {
    layout.names = rows[first].cells;
    if (layout.names[0].starts_with("# ")) layout.names[0].erase(0, 2);  // As numpy.savetxt writes it.
    layout.firstLine = rows[first].line + 1;
    for (const std::string& name : layout.names) layout.firstLine += std::ranges::count(name, '\n');
    ++first;
  } else if (first > 0) {
    layout.firstLine = rows[first - 1].line + 1;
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
  layout.decimal = dialect.decimal ? statedCharacter(*dialect.decimal, "decimal", ".,") : detectDecimal(rows);
  layout.sample = std::move(rows);
  return layout;
}

}  // namespace dl4cpp::data
