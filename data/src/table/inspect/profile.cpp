#include "table/inspect/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "table/inspect/names.h"
#include "table/read/dates.h"
#include "table/read/match.h"
#include "table/read/numbers.h"
#include "table/read/table_rows.h"

namespace dl4cpp::data {
namespace {

/// With fewer rows, that all values differ is no sign of an identifier.
constexpr int64_t kRowsToSpotIdentifiers = 20;

/// Texts that come fewer times than this on average are more likely names or identifiers than categories.
constexpr int64_t kRowsPerCategory = 5;

/// Texts that do not repeat within so many rows, or so many cells of the table, are too many to be categories.
constexpr int64_t kRowsToFindRepeats = 1 << 16;
constexpr int64_t kCellsToFindRepeats = 1 << 22;

bool areIdentifiers(std::vector<double> numbers, const std::string& name) {
  const auto isWhole = [](double number) { return number == std::floor(number); };
  if (std::ssize(numbers) < kRowsToSpotIdentifiers || !std::ranges::all_of(numbers, isWhole)) return false;
  const bool inOrder = std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
  std::ranges::sort(numbers);
  const bool dense = numbers.back() - numbers.front() < 1.1 * static_cast<double>(numbers.size());
  return std::ranges::adjacent_find(numbers) == numbers.end() && (inOrder || dense || namesIdentifier(name));
}

/// With `codes`, digits with leading zeros are texts.
ColumnProfile profileColumn(const TableFile& file, int64_t column, bool codes) {
  std::vector<double> numbers;
  int64_t texts = 0;
  int64_t digits = 0;
  bool padded = false;
  std::set<std::string_view> distinct;
  for (const SampleRow& row : file.sample) {
    const std::string& cell = row.cells[column];
    if (const std::optional<double> number = parseAnyNumber(cell, file.decimal)) {
      numbers.push_back(*number);
      digits += isDigits(cell) ? 1 : 0;
      padded = padded || hasLeadingZeros(cell);
    } else if (!isMissing(cell)) {
      ++texts;
      distinct.insert(cell);
    }
  }
  if (codes && padded && digits == std::ssize(numbers)) {
    for (const SampleRow& row : file.sample) {
      if (isDigits(row.cells[column])) distinct.insert(row.cells[column]);
    }
    texts += digits;
    numbers.clear();
  }
  const ColumnKind kind = texts > std::ssize(numbers) ? ColumnKind::Category : ColumnKind::Number;
  const std::string& name = file.names[column];
  if (name.empty() || name.starts_with("Unnamed: ")) return {kind, Doubt::Unnamed};
  if (kind == ColumnKind::Number) {
    return {kind, texts == 0 && areIdentifiers(std::move(numbers), name) ? Doubt::RowCounter : Doubt::None};
  }
  const bool dates = 2 * std::ranges::count_if(distinct, looksLikeDate) > std::ssize(distinct);
  const Doubt doubt = doubtAboutTexts(texts, std::ssize(distinct), dates);
  return {kind, doubt != Doubt::Identifier && !numbers.empty() ? Doubt::Mixed : doubt};
}

/// The first rows of a panel have each of its members once, so a supposed identifier is followed further.
void lookForRepeats(const TableFile& file, const std::vector<int64_t>& columns, std::vector<ColumnProfile>& profiles) {
  std::vector<std::unordered_set<size_t>> hashes(columns.size());
  std::vector<int64_t> texts(columns.size());
  int64_t left = std::min(kRowsToFindRepeats, kCellsToFindRepeats / std::ssize(file.names));
  for (TableRows rows(file); left > 0 && rows.next(); --left) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string_view cell = rows.cells()[columns[i]];
      if (isMissing(cell)) continue;
      hashes[i].insert(std::hash<std::string_view>()(cell));
      ++texts[i];
    }
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool dates = looksLikeDate(file.sample.at(0).cells[columns[i]]);
    if (!dates && 3 * std::ssize(hashes[i]) < 2 * texts[i]) {
      profiles[columns[i]].doubt = doubtAboutTexts(texts[i], std::ssize(hashes[i]), false);
    }
  }
}

/// Returns whether the times of each series go one way and seldom stand still, unlike the months 1 to 12 of many years.
bool areInOrder(const TableFile& file, int64_t column, std::optional<int64_t> sequence) {
  std::map<std::string_view, double> latest;
  int64_t steps = 0;
  int64_t rises = 0;
  int64_t falls = 0;
  for (const SampleRow& row : file.sample) {
    const std::optional<double> time = parseAnyNumber(row.cells[column], file.decimal);
    if (!time) return false;
    const auto [entry, isNew] = latest.emplace(sequence ? std::string_view(row.cells[*sequence]) : "", *time);
    steps += isNew ? 0 : 1;
    rises += *time > entry->second ? 1 : 0;
    falls += *time < entry->second ? 1 : 0;
    entry->second = *time;
  }
  return steps > 0 && 10 * std::max(rises, falls) >= 9 * steps && std::min(rises, falls) == 0;
}

}  // namespace

TableFile withoutMarkers(TableFile file, const std::vector<std::string>& markers) {
  const MissingMarkers missing(markers);
  for (size_t i = 0; !markers.empty() && i < file.sample.size(); ++i) {
    for (std::string& cell : file.sample[i].cells) {
      if (missing.has(cell, file.decimal)) cell.clear();
    }
  }
  return file;
}

Doubt doubtAboutTexts(int64_t texts, int64_t distinct, bool dates) {
  if (texts >= kRowsToSpotIdentifiers && distinct == texts) return Doubt::Identifier;
  if (dates) return Doubt::Dates;
  return distinct >= kRowsToSpotIdentifiers && texts < kRowsPerCategory * distinct ? Doubt::RareTexts : Doubt::None;
}

std::map<int64_t, ColumnKind> statedKinds(const TableFile& file, const CsvSource& source) {
  std::map<int64_t, ColumnKind> kinds;
  for (const auto& [keys, kind] : {std::pair(&source.numeric, ColumnKind::Number),
                                   {&source.categorical, ColumnKind::Category},
                                   {&source.dates, ColumnKind::Date},
                                   {&source.text, ColumnKind::Text},
                                   {&source.images, ColumnKind::Image}}) {
    for (const int64_t column : resolveColumns(file, *keys)) kinds[column] = kind;
  }
  return kinds;
}

std::vector<ColumnProfile> profileColumns(const TableFile& file, const CsvSource& source) {
  const std::map<int64_t, ColumnKind> stated = statedKinds(file, source);
  const std::set<int64_t> labels = resolveColumns(file, labelKeys(source));
  const std::set<int64_t> named = resolveColumns(file, Expected::of(source).names);
  std::vector<ColumnProfile> profiles;
  std::vector<int64_t> identifiers;
  for (int64_t column = 0; column < std::ssize(file.names); ++column) {
    // To state the kind of a column also ends any doubt about it.
    profiles.push_back(stated.contains(column) ? ColumnProfile{stated.at(column)}
                                               : profileColumn(file, column, !labels.contains(column)));
    if (profiles.back().doubt == Doubt::Identifier && !named.contains(column)) identifiers.push_back(column);
  }
  if (!identifiers.empty() && source.features.empty() && source.inputs.empty()) {
    lookForRepeats(file, identifiers, profiles);
  }
  return profiles;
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
      return "it looks like a date or a time, and each one becomes a category of its own. List it under `dates` or "
             "`ignore`, or under `categorical` to confirm.";
    case Doubt::RareTexts:
      return str("its texts seldom repeat, like identifiers", kToConfirm);
    case Doubt::RowCounter:
      return "it counts the rows, or tells them apart as an identifier does. List it under `ignore`, or under "
             "`numeric` "
             "to confirm.";
  }
  return {};
}

std::string timeFormatOf(const TableFile& file, int64_t column) {
  constexpr int64_t kRowsAtOnce = 1 << 16;
  TimeFormatFinder finder;
  int64_t count = 0;
  for (TableRows rows(file); rows.next() && (++count % kRowsAtOnce != 0 || !finder.isSettled());) {
    finder.add(rows.cells()[column]);
  }
  return finder.format(file.placeOf(column));
}

std::optional<int64_t> findTimeColumn(const TableFile& file, std::optional<int64_t> sequence,
                                      const std::set<int64_t>& labels) {
  // Dates come before numbers, and then the column that tells most rows apart.
  std::optional<int64_t> best;
  std::pair<bool, size_t> bestRank{false, 1};
  for (int64_t column = 0; column < std::ssize(file.names); ++column) {
    if (column == sequence || labels.contains(column)) continue;
    TimeFormatFinder finder;
    std::set<std::string_view> distinct;
    size_t times = 0;
    for (const SampleRow& row : file.sample) {
      if (!finder.add(row.cells[column])) continue;
      distinct.insert(row.cells[column]);
      ++times;
    }
    if (10 * times < 9 * file.sample.size() || distinct.size() < 2) continue;
    const bool dates = finder.hasDates() && (!isNumber(*distinct.begin()) || namesTime(file.names[column]));
    if (!dates && !(namesTime(file.names[column]) && areInOrder(file, column, sequence))) continue;
    if (const std::pair rank(dates, distinct.size()); rank > bestRank) {
      best = column;
      bestRank = rank;
    }
  }
  return best;
}

}  // namespace dl4cpp::data
