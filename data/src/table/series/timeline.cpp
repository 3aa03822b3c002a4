#include "table/series/timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dl4cpp/core/internal/display.h"
#include "table/read/dates.h"
#include "table/read/missing.h"
#include "table/series/calendar.h"

namespace dl4cpp::data {
namespace {

using Indexes = std::vector<int64_t>;

/// Returns the slots that are blank in a row of the future: the labels, or where those are not read, their past.
std::vector<size_t> targetSlots(const ReadContext& context) {
  const Slots& slots = context.slots();
  const auto isTarget = [&](const Column& column) {
    return std::ranges::any_of(context.signature().outputs, [&](const OutputSignature& output) {
      return std::ranges::find(output.label, column.name, &Column::name) != output.label.end();
    });
  };
  std::vector<size_t> targets;
  for (size_t slot = 0; slot < slots.endOfLabels; ++slot) {
    if (isTarget(slots[slot])) targets.push_back(slot);
  }
  const bool featuresOnly = targets.empty();
  for (size_t slot = 0; featuresOnly && slot < slots.endOfLabels; ++slot) targets.push_back(slot);
  return targets;
}

class TimelineMaker {
 public:
  TimelineMaker(const Table& table, const ReadContext& context)
      : table_(table),
        context_(context),
        slots_(*table.slots),
        regular_(!context.signature().window.value().irregular),
        missing_(context) {}

  Timeline make(std::vector<Indexes> groups) && {
    if (slots_.time) readTimes();
    const std::vector<size_t> targets = targetSlots(context_);
    const auto isFuture = [&](int64_t row) {
      return std::ranges::all_of(targets, [&](size_t slot) { return std::isnan(table_.row(row)[slot]); });
    };
    int64_t kept = 0;
    for (Indexes& rows : groups) {
      timeline_.series.push_back({.firstRow = rows.at(0)});
      if (hasTimes()) sort(rows);
      const auto end = std::find_if_not(rows.rbegin(), rows.rend(), isFuture).base();
      timeline_.series.back().future.assign(end, rows.end());
      rows.erase(end, rows.end());
      kept += std::ssize(rows);
    }
    if (hasTimes() && regular_) {
      timeline_.calendar = context_.purpose == Purpose::Train ? calendarOf(groups) : context_.signature().calendar;
    }
    for (size_t i = 0; i < groups.size(); ++i) {
      addRows(groups[i], timeline_.series[i]);
      endFutureAtGap(timeline_.series[i]);
    }
    if (2 * repeatedRows_ > kept) refuseRepeats();
    if (table_.origins[0].isFile()) missing_.requireValues(kept);
    missing_.report();
    warnOfBreaks();
    return std::move(timeline_);
  }

 private:
  bool hasTimes() const { return !timeline_.times.empty(); }
  double timeOf(int64_t row) const { return timeline_.times[static_cast<size_t>(table_.row(row)[*slots_.time])]; }

  void readTimes() {
    const size_t slot = *slots_.time;
    const Dictionary& dictionary = table_.dictionaries[slot];
    if (dictionary.texts().empty()) {
      context_.warn("time", DataPlace{{.file = table_.origins[0].file, .name = slots_[slot].name}}.warning(
                                "there are no times, so the rows are taken to be in order and without gaps."));
      return;
    }
    for (int64_t row = 0; row < table_.size(); ++row) {
      if (std::isnan(table_.row(row)[slot])) throw table_.place(row, slot).error("the row does not say its time.");
    }
    const std::string format = table_.dateFormat ? *table_.dateFormat : formatOf(dictionary.texts());
    if (!format.empty()) timeline_.dateFormat = format;
    for (const std::string& text : dictionary.texts()) {
      const std::optional<double> time = parseTime(text, format);
      if (!time) {
        throw table_.place(dictionary.firstRow(std::ssize(timeline_.times)), slot)
            .error(quote(text), " is not a ", format.empty() ? "date or a number" : "date like " + format,
                   ". Correct the cell, or say how dates are written with `date_format`.");
      }
      timeline_.times.push_back(*time);
    }
  }

  /// The training file's format decides only what this file leaves open.
  std::string formatOf(const std::vector<std::string>& texts) const {
    std::string trained = context_.signature().dateFormat.value_or("");
    TimeFormatFinder finder;
    bool usual = true;
    for (const std::string& text : texts) usual = finder.add(text) && usual;
    if (!trained.empty() && (!usual || !looksLikeDate(texts[0])) && parseTime(texts[0], trained)) return trained;
    return finder.format(table_.place(0, *slots_.time), trained);
  }

  /// Rows of one time keep their order, which in a file that starts with the newest is backwards too.
  void sort(Indexes& rows) const {
    const auto time = [&](int64_t row) { return timeOf(row); };
    if (std::ranges::is_sorted(rows, {}, time)) return;
    if (std::ranges::is_sorted(rows, std::greater(), time)) std::ranges::reverse(rows);
    std::ranges::stable_sort(rows, {}, time);
  }

  std::optional<Calendar> calendarOf(const std::vector<Indexes>& groups) const {
    std::vector<std::vector<double>> series;
    for (const Indexes& rows : groups) {
      std::vector<double>& times = series.emplace_back();
      for (const int64_t row : rows) {
        if (times.empty() || timeOf(row) > times.back()) times.push_back(timeOf(row));
      }
    }
    return findCalendar(series, timeline_.dateFormat.has_value());
  }

  bool haveSameValues(int64_t first, int64_t second) const {
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    return std::equal(table_.row(first), table_.row(first) + slots_.endOfLabels, table_.row(second), same);
  }

  bool keeps(int64_t row) {
    for (size_t slot = 0; slot < slots_.endOfLabels; ++slot) {
      if (!std::isnan(table_.row(row)[slot])) continue;
      if (!missing_.keepsRowWithout(slot, [&] { return table_.place(row, slot); })) return false;
    }
    return true;
  }

  void addRows(const Indexes& rows, Series& series) {
    const bool byTime = hasTimes() && regular_;
    for (auto at = rows.begin(), next = at; at != rows.end(); at = next) {
      const int64_t row = *at;
      const int64_t step = std::ssize(series.rows);
      next = std::find_if(at + 1, rows.end(), [&](int64_t other) { return !byTime || timeOf(other) != timeOf(row); });
      if (at != rows.begin() && timeline_.calendar && !isNextStep(*timeline_.calendar, timeOf(at[-1]), timeOf(row))) {
        series.breaks.push_back({step, Break::Cause::Gap, row, at[-1]});
      }
      // Mere copies, as where two exports overlap, count once.
      const auto rival = std::find_if(at + 1, next, [&](int64_t other) { return !haveSameValues(row, other); });
      if (rival != next) {
        series.breaks.push_back({step, Break::Cause::Repeat, *rival, row});
        repeatedRows_ += next - at;
      } else if (keeps(row)) {
        series.rows.push_back(row);
      } else {
        series.breaks.push_back({step, Break::Cause::Missing, row});
      }
    }
  }

  void endFutureAtGap(Series& series) const {
    if (!hasTimes() || !timeline_.calendar || series.rows.empty()) return;
    int64_t before = series.rows.back();
    const auto follows = [&](int64_t row) {
      return isNextStep(*timeline_.calendar, timeOf(std::exchange(before, row)), timeOf(row));
    };
    series.future.erase(std::ranges::find_if_not(series.future, follows), series.future.end());
  }

  /// Returns the first break of a cause, or null, and how many there are.
  std::pair<const Break*, int64_t> breaksOf(Break::Cause cause) const {
    std::pair<const Break*, int64_t> found{nullptr, 0};
    for (const Series& series : timeline_.series) {
      for (const Break& at : series.breaks) {
        if (at.cause == cause && found.second++ == 0) found.first = &at;
      }
    }
    return found;
  }

  [[noreturn]] void refuseRepeats() const {
    const auto [place, reason] = timeline_.explain(table_, *breaksOf(Break::Cause::Repeat).first);
    throw place.error(reason, ", and most times repeat so. Name the column that tells the series apart with ",
                      "`sequence`, or if each row is a step of one series, add irregular: true to `window`.");
  }

  void warnOfBreaks() const {
    for (const auto& [cause, noun] : {std::pair(Break::Cause::Gap, "gap"), std::pair(Break::Cause::Repeat, "repeat")}) {
      const auto [first, count] = breaksOf(cause);
      if (first == nullptr) continue;
      const auto [place, reason] = timeline_.explain(table_, *first);
      context_.warn(noun, place.warning(reason, ", so no window spans them (", counted(count, noun), " in all)."));
    }
  }

  const Table& table_;
  const ReadContext& context_;
  const Slots& slots_;
  bool regular_;
  MissingPolicy missing_;
  int64_t repeatedRows_ = 0;
  Timeline timeline_;
};

}  // namespace

std::pair<DataPlace, std::string> Timeline::explain(const Table& table, const Break& at) const {
  if (at.cause == Break::Cause::Missing) {
    const double* cells = table.row(at.row);
    const auto slot =
        std::find_if(cells, cells + table.slots->endOfLabels, [](double x) { return std::isnan(x); }) - cells;
    return {table.place(at.row, slot), "the value is missing"};
  }
  const size_t slot = table.slots->time.value();
  const auto time = [&](int64_t row) {
    return quote(table.dictionaries[slot].texts()[static_cast<size_t>(table.row(row)[slot])]);
  };
  if (at.cause == Break::Cause::Repeat) {
    return {table.place(at.row, slot), str(time(at.row), " has other values on line ", table.lines[at.otherRow])};
  }
  return {table.place(at.row, slot), str(time(at.row), " follows ", time(at.otherRow), " in a series with steps of ",
                                         stepInWords(calendar.value()))};
}

Timeline timelineOf(const Table& table, const std::vector<Indexes>& groups, const ReadContext& context) {
  return TimelineMaker(table, context).make(groups);
}

}  // namespace dl4cpp::data
