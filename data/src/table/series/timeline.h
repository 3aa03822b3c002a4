#pragma once

#include "table/read/table.h"

namespace dl4cpp::data {

/// A place in a series that no window spans.
struct Break {
  enum class Cause : uint8_t {
    Gap,      ///< `row` is not the next step after `otherRow`.
    Repeat,   ///< `row` and `otherRow` have one time and different values, and both are left out.
    Missing,  ///< `row` lacks a value, and is left out.
  };

  int64_t step;  ///< The break lies before this index of the series' rows.
  Cause cause;
  int64_t row;
  int64_t otherRow = 0;
};

/// The usable rows of one series, from the oldest to the last that has a label.
struct Series {
  int64_t firstRow;  ///< This is its first row in the file.
  std::vector<int64_t> rows;
  std::vector<Break> breaks;
  std::vector<int64_t> future;  ///< These rows follow without a gap, and have no labels yet.
};

/// The series of a table, and what their times show.
struct Timeline {
  /// Returns the place of a break and a description of it, for a message.
  std::pair<DataPlace, std::string> explain(const Table& table, const Break& at) const;

  std::vector<Series> series;
  std::vector<double> times;  ///< Each text in the time column's dictionary has its time here.
  std::optional<std::string> dateFormat;
  std::optional<Calendar> calendar;
};

/// Puts each group of rows in the order of time, finds its breaks, and applies the policy for missing values to it.
Timeline timelineOf(const Table& table, const std::vector<std::vector<int64_t>>& groups, const ReadContext& context);

}  // namespace dl4cpp::data
