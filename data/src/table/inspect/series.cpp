#include "table/inspect/series.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "sets/fingerprints.h"
#include "table/inspect/profile.h"
#include "table/read/dates.h"
#include "table/read/match.h"
#include "table/read/numbers.h"
#include "table/read/table_rows.h"
#include "table/series/calendar.h"
#include "table/series/seasons.h"

namespace dl4cpp::data {
namespace {

/// So many rows show what the series are like.
constexpr size_t kMaxRows = 1 << 20;
/// A season is sought in so many values.
constexpr size_t kMaxValues = 1 << 16;
constexpr size_t kMaxCandidates = 8;
constexpr int64_t kShortestBlock = 12;

struct Observation {
  double time;
  double value;
};

/// The rows that have a time and a label, with their cells in the columns that may tell series apart.
struct Observations {
  std::vector<Observation> rows;
  std::vector<std::vector<uint64_t>> keys;
  bool dates = false;
};

using Groups = std::vector<std::vector<Observation>>;

/// Returns the columns that may tell series apart: names before numbers, and then those with the fewest values.
std::vector<size_t> candidatesIn(const TableFindings& table, const std::set<int64_t>& ignored) {
  std::vector<size_t> candidates;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const ColumnFindings& column = table.columns[i];
    const bool names = !column.dates && (column.kind == ColumnKind::Category || column.wholeNumbers);
    const bool repeats = column.distinct > 1 && 3 * column.distinct <= table.rows;
    const bool isFree = i != table.label && i != table.time && !ignored.contains(static_cast<int64_t>(i));
    if (names && repeats && column.missing == 0 && isFree) candidates.push_back(i);
  }
  const auto rank = [&](size_t i) {
    return std::pair(table.columns[i].kind == ColumnKind::Number, table.columns[i].distinct);
  };
  std::ranges::stable_sort(candidates, {}, rank);
  candidates.resize(std::min(candidates.size(), kMaxCandidates));
  return candidates;
}

Observations observe(const std::vector<TableFile>& files, const CsvSource& source, const TableFindings& table,
                     const std::vector<size_t>& candidates) {
  std::string format = source.dateFormat.value_or("");
  if (table.time && !source.dateFormat) {
    // Of the readings of ambiguous dates, any serves to find a season.
    format = table.columns[*table.time].ambiguousDates ? "%d/%m/%Y"
                                                       : timeFormatOf(files[0], static_cast<int64_t>(*table.time));
  }
  const MissingMarkers markers(source.missingValues);
  Observations seen{.keys = std::vector<std::vector<uint64_t>>(candidates.size()), .dates = !format.empty()};
  for (const TableFile& file : files) {
    if (file.names != files[0].names) continue;
    for (TableRows rows(file); seen.rows.size() < kMaxRows && rows.next();) {
      const std::optional<double> value = parseAnyNumber(rows.cells()[table.label.value()], file.decimal);
      const std::optional<double> time =
          table.time ? parseTime(rows.cells()[*table.time], format) : static_cast<double>(seen.rows.size());
      if (!value || !time || markers.has(*value)) continue;
      seen.rows.push_back({*time, *value});
      for (size_t i = 0; i < candidates.size(); ++i) seen.keys[i].push_back(hashOf(rows.cells()[candidates[i]]));
    }
  }
  return seen;
}

/// Returns the rows of each key in the order of time. Without keys, they are one group.
Groups groupsOf(const std::vector<Observation>& rows, const std::vector<uint64_t>& keys) {
  std::map<uint64_t, std::vector<Observation>> byKey;
  for (size_t i = 0; i < rows.size(); ++i) byKey[keys.empty() ? 0 : keys[i]].push_back(rows[i]);
  Groups groups;
  for (auto& [key, group] : byKey) {
    std::ranges::stable_sort(group, {}, &Observation::time);
    groups.push_back(std::move(group));
  }
  return groups;
}

/// Returns the share of the steps for which `isOdd(time before, time)`.
template <class Test>
double shareOfSteps(const Groups& groups, Test isOdd) {
  double odd = 0;
  double all = 1;
  for (const std::vector<Observation>& group : groups) {
    for (size_t i = 1; i < group.size(); ++i) odd += isOdd(group[i - 1].time, group[i].time) ? 1 : 0;
    all += static_cast<double>(group.size() - 1);
  }
  return odd / all;
}

bool repeatsTimes(const Groups& groups) { return shareOfSteps(groups, std::equal_to()) > 0.05; }

void describeValues(const Groups& groups, SeriesFindings& found) {
  std::vector<std::vector<double>> series;
  size_t left = kMaxValues;
  for (size_t i = 0; i < groups.size() && left > 0; ++i) {
    const size_t count = std::min({groups[i].size(), left, kMaxValues / std::min<size_t>(groups.size(), 16)});
    std::vector<double>& values = series.emplace_back();
    for (const Observation& row : std::span(groups[i]).last(count)) values.push_back(row.value);
    left -= count;
  }
  const std::vector<int64_t> cycles = found.calendar ? cyclesOf(*found.calendar) : std::vector<int64_t>();
  found.season = findSeason(series, cycles);
  found.multiplicative = isMultiplicative(series, found.season * ((kShortestBlock - 1) / found.season + 1));
}

}  // namespace

void inspectSeries(const std::vector<TableFile>& files, const CsvSource& source, TableFindings& table) {
  const std::set<int64_t> ignored = resolveColumns(files[0], source.ignore);
  if (!table.time) {
    std::set<int64_t> others = ignored;
    others.insert(static_cast<int64_t>(table.label.value()));
    if (const auto found = findTimeColumn(files[0], std::nullopt, others)) table.time = static_cast<size_t>(*found);
  }
  const std::vector<size_t> candidates = candidatesIn(table, ignored);
  const Observations seen = observe(files, source, table, candidates);
  SeriesFindings& found = table.series.emplace();
  if (seen.rows.empty()) return;

  Groups groups = groupsOf(seen.rows, {});
  for (size_t i = 0; i < candidates.size() && repeatsTimes(groups); ++i) {
    Groups apart = groupsOf(seen.rows, seen.keys[i]);
    if (repeatsTimes(apart)) continue;
    found.sequence = candidates[i];
    groups = std::move(apart);
  }

  std::vector<std::vector<double>> times;
  std::vector<int64_t> lengths;
  for (const std::vector<Observation>& group : groups) {
    std::vector<double>& own = times.emplace_back();
    for (const Observation& row : group) {
      if (own.empty() || row.time > own.back()) own.push_back(row.time);
    }
    lengths.push_back(std::ssize(group));
  }
  std::ranges::sort(lengths);
  found.count = found.sequence ? table.columns[*found.sequence].distinct : 1;
  found.length = lengths[lengths.size() / 2];
  if (table.time) found.calendar = findCalendar(times, seen.dates);
  const auto isGap = [&](double before, double time) { return !isNextStep(*found.calendar, before, time); };
  found.irregular = repeatsTimes(groups);
  found.gaps = found.calendar ? shareOfSteps(groups, isGap) : 0;
  describeValues(groups, found);
}

}  // namespace dl4cpp::data
