#pragma once

#include <map>
#include <unordered_set>

#include "dl4cpp/data/inspect.h"
#include "table/inspect/statistics.h"
#include "table/read/dates.h"

namespace dl4cpp::data {

/// Counts the cells of one column, in bounded memory.
class ColumnCounter {
 public:
  explicit ColumnCounter(int64_t maxDistinct) : maxDistinct_(maxDistinct) {}

  /// Takes a cell, with the decimal mark of its file.
  void add(std::string_view cell, char decimal);
  /// Takes a cell that the source lists as missing.
  void addMissing(std::string_view cell) { ++listed_[std::string(cell)]; }

  /// Returns the kind that the cells show. With `codes`, digits with leading zeros are categories.
  ColumnKind kind(bool codes) const;
  /// Returns the counts for a column of that kind.
  ColumnFindings findings(ColumnKind kind) const;
  /// Returns how many cells were seen while distinct values were still counted.
  int64_t counted() const { return counted_; }

  /// Returns the cells among numbers or dates that seem to mean a missing value: a few words, and numbers such as -999
  /// that lie far from all others.
  std::vector<std::string> likelyMarkers() const;
  /// Returns whether the cell occurs here, if it is one that `likelyMarkers` could give for some column.
  bool has(const std::string& marker) const;
  /// Returns the standard deviation of the numbers that are not `markers`.
  double deviation(const std::vector<std::string>& markers) const;

  const TimeFormatFinder& dates() const { return dates_; }

 private:
  bool holdsDates() const;
  void addNumber(double number, std::string_view cell);

  int64_t maxDistinct_;
  int64_t counted_ = 0;
  std::unordered_set<size_t> hashes_;  ///< A cell may be long, so only its hash is held.
  std::map<std::string, int64_t> listed_;
  std::map<std::string, int64_t> missing_;

  int64_t texts_ = 0;
  double words_ = 0;
  std::vector<std::string> firstTexts_;
  int64_t dateCount_ = 0;
  std::vector<std::string> notDates_;  ///< Once these are more than a few, no further cell is tried as a date.
  TimeFormatFinder dates_;

  int64_t numbers_ = 0;
  bool whole_ = true;
  bool digits_ = true;
  bool padded_ = false;
  std::map<double, int64_t> nines_;  ///< Numbers such as 999 are counted here, and not in the three below.
  Moments moments_;
  double min_ = HUGE_VAL;
  double max_ = -HUGE_VAL;
};

}  // namespace dl4cpp::data
