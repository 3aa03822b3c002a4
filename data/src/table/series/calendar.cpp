#include "table/series/calendar.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <format>

#include "dl4cpp/core/internal/display.h"
#include "table/read/dates.h"

namespace dl4cpp::data {
namespace {

using Times = std::vector<std::vector<double>>;

constexpr double kSecondsPerHour = 3600;
/// This is the mean of the Gregorian calendar. Every month is within `kJitter` of it.
constexpr double kSecondsPerMonth = 30.436875 * kSecondsPerDay;
/// Distances within this share of the step count as even.
constexpr double kJitter = 0.2;
constexpr double kMaxHolidays = 3;

/// Returns the days since Monday, 29 December 1969.
int64_t dayOf(double time) { return static_cast<int64_t>(std::floor(time / kSecondsPerDay)) + 3; }

/// Returns 0 for Monday.
int64_t weekdayOf(double time) { return (dayOf(time) % 7 + 7) % 7; }

double hourOf(double time) { return (time - std::floor(time / kSecondsPerDay) * kSecondsPerDay) / kSecondsPerHour; }

double lengthOfStep(const Calendar& calendar) {
  return calendar.step * (calendar.unit == Calendar::Unit::Month ? kSecondsPerMonth : 1);
}

/// Returns the hours that a day's rows cover.
double openHours(const Calendar& calendar) {
  return calendar.hours.empty() ? 24 : calendar.hours.back() - calendar.hours.front() + calendar.step / kSecondsPerHour;
}

/// Returns the time in seconds on a clock that stands still while the calendar is closed.
double openTime(const Calendar& calendar, double time) {
  const int64_t weekday = weekdayOf(time);
  const int64_t weeks = (dayOf(time) - weekday) / 7;
  const int64_t closedThisWeek =
      std::ranges::count_if(calendar.closedDays, [&](int64_t day) { return day <= weekday; });
  const int64_t openDays = dayOf(time) - weeks * std::ssize(calendar.closedDays) - closedThisWeek;
  return (static_cast<double>(openDays) * openHours(calendar) + hourOf(time)) * kSecondsPerHour;
}

std::chrono::sys_seconds pointOf(double time) {
  constexpr double kLimit = 2.5e11;  // This is in the year 9892.
  return std::chrono::sys_seconds(std::chrono::seconds(std::llround(std::clamp(time, -kLimit, kLimit))));
}

/// The last day of a month is followed by last days.
double monthsLater(double time, int64_t count) {
  using namespace std::chrono;
  const sys_days date = floor<days>(pointOf(time));
  const year_month_day from(date);
  const year_month month = from.year() / from.month() + months(count);
  const bool isLast = from == from.year() / from.month() / last || !(month / from.day()).ok();
  const sys_days to = isLast ? sys_days(month / last) : sys_days(month / from.day());
  return time + static_cast<double>((to - date).count()) * kSecondsPerDay;
}

void findClosedTimes(const Times& series, Calendar& calendar) {
  std::array<int64_t, 7> rows{};
  double first = 24;
  double last = 0;
  double longest = 0;
  for (const std::vector<double>& times : series) {
    for (const double time : times) {
      ++rows[weekdayOf(time)];
      first = std::min(first, hourOf(time));
      last = std::max(last, hourOf(time));
      longest = std::max(longest, (time - times.front()) / kSecondsPerDay);
    }
  }
  for (int64_t day = 0; longest >= 14 && day < 7; ++day) {
    if (10 * rows[day] < std::ranges::max(rows)) calendar.closedDays.push_back(day + 1);
  }
  const double night = (24 - (last - first)) * kSecondsPerHour;
  if (longest >= 2 && night > 1.5 * calendar.step) calendar.hours = {first, last};
}

}  // namespace

std::optional<Calendar> findCalendar(const Times& series, bool dates) {
  std::vector<double> distances;
  for (const std::vector<double>& times : series) {
    for (size_t i = 1; i < times.size(); ++i) distances.push_back(times[i] - times[i - 1]);
  }
  if (distances.size() < 2) return std::nullopt;
  const auto middle = distances.begin() + (std::ssize(distances) - 1) / 2;
  std::ranges::nth_element(distances, middle);
  const double step = *middle;
  const auto isEven = [&](double distance) { return std::abs(distance - step) <= kJitter * step; };
  if (2 * std::ranges::count_if(distances, isEven) < std::ssize(distances)) return std::nullopt;
  if (!dates) return Calendar{Calendar::Unit::Number, step};

  const double months = std::round(step / kSecondsPerMonth);
  if (months >= 1 && std::abs(step - months * kSecondsPerMonth) <= 2 * kSecondsPerDay) {
    return Calendar{Calendar::Unit::Month, months};
  }
  Calendar calendar{Calendar::Unit::Second, step};
  if (step <= (1 + kJitter) * kSecondsPerDay) findClosedTimes(series, calendar);
  return calendar;
}

bool isNextStep(const Calendar& calendar, double earlier, double later) {
  const double step = lengthOfStep(calendar);
  if (later - earlier < 0.5 * step) return false;
  if (later - earlier <= 1.5 * step) return true;
  if (calendar.unit != Calendar::Unit::Second || dayOf(earlier) == dayOf(later)) return false;
  const double holidays = calendar.closedDays.empty() ? 0 : kMaxHolidays * openHours(calendar) * kSecondsPerHour;
  return openTime(calendar, later) - openTime(calendar, earlier) <= 1.5 * step + holidays;
}

double nextTime(const Calendar& calendar, double time) {
  if (calendar.unit == Calendar::Unit::Month) return monthsLater(time, std::llround(std::min(calendar.step, 1e4)));
  double next = time + calendar.step;
  if (calendar.unit == Calendar::Unit::Number) return next;
  if (!calendar.hours.empty() && (dayOf(next) > dayOf(time) || hourOf(next) > calendar.hours.back() + 1e-6)) {
    next = time + (24 - hourOf(time) + calendar.hours.front()) * kSecondsPerHour;
  }
  for (int day = 0; day < 7 && std::ranges::count(calendar.closedDays, weekdayOf(next) + 1) > 0; ++day) {
    next += kSecondsPerDay;
  }
  return next;
}

std::string timeText(const Calendar& calendar, double time) {
  if (calendar.unit == Calendar::Unit::Number) return significant(time, 15);
  const bool wholeDays = hourOf(time) == 0 && std::fmod(lengthOfStep(calendar), kSecondsPerDay) == 0;
  const std::string text = std::format("{:%F %T}", pointOf(time));
  return wholeDays || (calendar.unit == Calendar::Unit::Month && hourOf(time) == 0) ? text.substr(0, text.find(' '))
                                                                                    : text;
}

std::vector<int64_t> cyclesOf(const Calendar& calendar) {
  if (calendar.unit == Calendar::Unit::Number) return {};
  std::vector<double> lengths{12 * kSecondsPerMonth};
  if (lengthOfStep(calendar) <= (1 + kJitter) * kSecondsPerDay) {
    const double day = calendar.hours.empty() ? kSecondsPerDay : openHours(calendar) * kSecondsPerHour;
    lengths = {day, day * static_cast<double>(7 - std::ssize(calendar.closedDays))};
  }
  std::vector<int64_t> cycles;
  for (const double length : lengths) {
    const int64_t steps = std::llround(std::min(length / lengthOfStep(calendar), 1e9));
    if (steps > 1) cycles.push_back(steps);
  }
  return cycles;
}

std::string stepInWords(const Calendar& calendar) {
  if (calendar.unit == Calendar::Unit::Number) return significant(calendar.step, 6);
  if (calendar.unit == Calendar::Unit::Month) return counted(std::llround(calendar.step), "month");
  const std::array<std::pair<double, const char*>, 4> units{
      {{7 * kSecondsPerDay, "week"},
       {kSecondsPerDay, calendar.closedDays.empty() ? "day" : "business day"},
       {kSecondsPerHour, "hour"},
       {60, "minute"}}};
  for (const auto& [seconds, name] : units) {
    if (std::fmod(calendar.step, seconds) == 0) return counted(std::llround(calendar.step / seconds), name);
  }
  return significant(calendar.step, 6) + " s";
}

}  // namespace dl4cpp::data
