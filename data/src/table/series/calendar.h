#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/signature.h"

// Times are as `parseTime` gives them.
namespace dl4cpp::data {

/// Returns the calendar that some series share, or none if their times are mostly at uneven distances. The times of
/// each series rise. With `dates` they are seconds, and otherwise plain numbers.
std::optional<Calendar> findCalendar(const std::vector<std::vector<double>>& series, bool dates);

/// Returns whether `later` is the next step after `earlier`. Where some weekdays are closed, so are holidays, of which
/// up to three may come in a row.
bool isNextStep(const Calendar& calendar, double earlier, double later);

/// Returns the time of the step after `time`. It passes over closed days and hours, but knows of no holidays.
double nextTime(const Calendar& calendar, double time);

/// Returns a number, or a date as in ISO 8601, with the time of day if the steps have one.
std::string timeText(const Calendar& calendar, double time);

/// Returns after how many steps a day, a week or a year is over, for those that are longer than a step.
std::vector<int64_t> cyclesOf(const Calendar& calendar);

/// Returns the step in words, such as `1 business day` or `3 months`.
std::string stepInWords(const Calendar& calendar);

}  // namespace dl4cpp::data
