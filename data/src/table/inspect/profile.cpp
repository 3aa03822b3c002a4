#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "io/unicode.h"
#include "table/inspect/table_file.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

/// With fewer rows, that all texts differ is no sign of an identifier.
constexpr int64_t kRowsToSpotIdentifiers = 20;

/// Texts that come fewer times than this on average are more likely names or identifiers than categories.
constexpr int64_t kRowsPerCategory = 5;

/// Returns whether it starts like `2024-03-01`, `2024-03`, `1/3/24`, `1 Mar 2024`, `March 1, 2024` or `09:30`.
bool looksLikeDate(std::string_view text) {
  static constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                                      "jul", "aug", "sep", "oct", "nov", "dec"};
  // A digit stands for a run of so many digits, `m` for a month, `a` for another word and `-` for other marks.
  std::string form;
  for (size_t at = 0; at < text.size();) {
    const auto kindOf = [](unsigned char c) { return std::isdigit(c) != 0 ? '0' : std::isalpha(c) != 0 ? 'a' : '-'; };
    const size_t start = at;
    const char kind = kindOf(text[start]);
    while (at < text.size() && kindOf(text[at]) == kind) ++at;
    const std::string part = lowercase(std::string(text.substr(start, at - start)));
    const bool isMonth = std::ranges::any_of(kMonths, [&](const char* month) { return part.starts_with(month); });
    form += kind == '0' ? static_cast<char>('0' + std::clamp<size_t>(part.size(), 2, 9)) : isMonth ? 'm' : kind;
  }
  const auto starts = [&](const char* start) { return form.starts_with(start); };
  return std::ranges::any_of(std::array{"4-2", "2-4", "2-2-2", "2-2-4", "2-m-2", "2-m-4", "m-2-4", "m-4"}, starts) ||
         (form.starts_with("2-2") && text.find(':') <= 2);
}

bool countsRows(const std::vector<SampleRow>& rows, int64_t column) {
  const auto breaksCount = [&](const SampleRow& above, const SampleRow& row) {
    return parseNumber(row.cells[column], '.') != parseNumber(above.cells[column], '.').value_or(0) + 1;
  };
  return std::ranges::adjacent_find(rows, breaksCount) == rows.end();
}

Doubt doubtAboutTexts(const std::set<std::string_view>& distinct, int64_t texts, int64_t numbers) {
  const int64_t different = std::ssize(distinct);
  if (texts >= kRowsToSpotIdentifiers && different == texts) return Doubt::Identifier;
  if (numbers > 0) return Doubt::Mixed;
  if (2 * std::ranges::count_if(distinct, looksLikeDate) > different) return Doubt::Dates;
  return different >= kRowsToSpotIdentifiers && texts < kRowsPerCategory * different ? Doubt::RareTexts : Doubt::None;
}

}  // namespace

ColumnProfile profileColumn(const TableFile& file, int64_t column) {
  int64_t numbers = 0;
  int64_t texts = 0;
  std::set<std::string_view> distinct;
  for (const SampleRow& row : file.sample) {
    const std::string& cell = row.cells[column];
    if (isNumber(cell)) {
      ++numbers;
    } else if (!isMissing(cell)) {
      ++texts;
      distinct.insert(cell);
    }
  }
  const ColumnKind kind = texts > numbers ? ColumnKind::Category : ColumnKind::Number;
  if (const std::string& name = file.names[column]; name.empty() || name.starts_with("Unnamed: ")) {
    return {kind, Doubt::Unnamed};
  }
  if (kind == ColumnKind::Category) return {kind, doubtAboutTexts(distinct, texts, numbers)};
  const bool counter = numbers >= kRowsToSpotIdentifiers && texts == 0 && countsRows(file.sample, column);
  return {kind, counter ? Doubt::RowCounter : Doubt::None};
}

std::string warningOf(Doubt doubt) {
  constexpr std::string_view kToUse = ". To use it, list it under `features`.";
  constexpr std::string_view kToConfirm =
      ", and each one becomes a category of its own. List it under `ignore`, or under `categorical` to confirm.";
  switch (doubt) {
    case Doubt::None:
      break;
    case Doubt::Unnamed:
      return str("left out, since it has no name, like the row numbers that pandas writes", kToUse);
    case Doubt::Identifier:
      return str("left out, since its text is different in every row, like an identifier or a date", kToUse);
    case Doubt::Mixed:
      return "it has more text than numbers, so it is read as categories. List it under `categorical` to confirm.";
    case Doubt::Dates:
      return str("it looks like a date or a time", kToConfirm);
    case Doubt::RareTexts:
      return str("its texts seldom repeat, like identifiers", kToConfirm);
    case Doubt::RowCounter:
      return "it counts the rows. If it is an identifier, list it under `ignore`.";
  }
  return {};
}

}  // namespace dl4cpp::data
