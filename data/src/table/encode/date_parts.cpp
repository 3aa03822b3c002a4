#include "table/encode/date_parts.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>

#include "table/read/dates.h"

namespace dl4cpp::data {
namespace {

constexpr double kDaysPerYear = 365.2425;
constexpr int64_t kHarmonics = 2;

/// `turns` counts the cycles.
void writeWaves(double turns, double* values, int64_t stride) {
  for (int64_t k = 0; k < kHarmonics; ++k) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(k + 1) * turns;
    values[2 * k * stride] = std::sin(angle);
    values[(2 * k + 1) * stride] = std::cos(angle);
  }
}

}  // namespace

int64_t widthOf(DatePart part) {
  if (part == DatePart::DayOfWeek) return 7;
  if (part == DatePart::DayOfYear) return 2 * kHarmonics;
  return part == DatePart::TimeOfDay ? 1 + 2 * kHarmonics : 1;
}

void writeCalendarPart(DatePart part, double time, double* values, int64_t stride) {
  using namespace std::chrono;
  const double elapsed = std::clamp(time / kSecondsPerDay, -1e7, 1e7);
  const sys_days date{days{static_cast<int64_t>(std::floor(elapsed))}};
  if (part == DatePart::DayOfYear) writeWaves(std::floor(elapsed) / kDaysPerYear, values, stride);
  if (part == DatePart::DayOfMonth) *values = static_cast<unsigned>(year_month_day(date).day());
  if (part == DatePart::DayOfWeek) values[(weekday(date).iso_encoding() - 1) * stride] = 1;
  if (part != DatePart::TimeOfDay) return;
  const double share = elapsed - std::floor(elapsed);
  *values = 24 * share;
  writeWaves(share, values + stride, stride);
}

std::vector<DatePart> partsFor(double span, bool hasTimesOfDay) {
  const double days = span / kSecondsPerDay;
  std::vector<DatePart> parts{DatePart::Trend};
  if (days > kDaysPerYear) parts.push_back(DatePart::DayOfYear);
  if (days > 2 * kDaysPerYear) parts.push_back(DatePart::DayOfMonth);
  if (days > 14) parts.push_back(DatePart::DayOfWeek);
  if (hasTimesOfDay) parts.push_back(DatePart::TimeOfDay);
  return parts;
}

}  // namespace dl4cpp::data
