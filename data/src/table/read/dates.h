#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "io/place.h"

// A time is a date in seconds since 1970, or else a plain number such as a year or a step. A format is a pattern of
// `strptime`, and is empty for plain numbers.
namespace dl4cpp::data {

inline constexpr double kSecondsPerDay = 86'400;

/// Returns the time in a cell, if it holds one. Besides the format itself, every usual spelling is read: `2024-03-01`,
/// `1/3/24`, `1 Mar 2024`, `March 2024` or `2024-Q1`, with or without a time of day and a zone. The format then gives
/// the order of day, month and year.
std::optional<double> parseTime(std::string_view text, const std::string& format);

/// Returns whether the text is a date in some order of day and month, or a time of day. A plain number is neither.
bool looksLikeDate(std::string_view text);

/// Finds the format of a column from all of its cells, since `01/02/2024` alone does not show it.
class TimeFormatFinder {
 public:
  /// Takes a cell that is not missing. Returns false, and learns nothing, if it is neither a date nor a number.
  bool add(std::string_view text);

  /// Returns whether the cells are dates, and not just times of day. They may be written as numbers such as `20240301`.
  bool hasDates() const { return dates_ > clocks_ || (numbers_ > 0 && (compactDays_ || compactMonths_)); }
  /// Returns whether `format` can tell without a fallback.
  bool isSettled() const;

  /// Returns the format. If the cells fit several, the `fallback` decides, and without one the error names
  /// `date_format`. If they fit none, it is that of the most, so that `parseTime` fails on the others.
  std::string format(const DataPlace& column, const std::string& fallback = {}) const;

 private:
  /// Returns the orders that the most cells fit, as indexes of `fits_`.
  std::bitset<3> candidates() const;

  std::array<int64_t, 3> fits_{};  ///< So many cells are dates with the year, the day or the month first.
  int64_t dates_ = 0;
  int64_t clocks_ = 0;  ///< So many of the dates are only a time of day.
  int64_t numbers_ = 0;
  bool compactDays_ = true;
  bool compactMonths_ = true;
  std::string example_;  ///< This cell means other dates in other orders.
  bool dashes_ = false;
  std::bitset<100> firstParts_;
  std::bitset<100> lastParts_;
};

}  // namespace dl4cpp::data
