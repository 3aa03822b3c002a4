#pragma once

#include "table/read/missing.h"
#include "table/read/numbers.h"
#include "table/read/row_source.h"
#include "table/read/totals.h"

namespace dl4cpp::data {

/// Parses the rows of one source into Tables, and applies the policy for missing values. For windows it leaves that
/// to the Timeline, since only the order of time tells a row of the future from one that lacks its label.
class TableReader {
 public:
  /// The context must outlive this.
  TableReader(std::unique_ptr<RowSource> rows, const ReadContext& context);

  /// Appends `maxRows` rows, or the rest, or a few more to see whether a row of totals is the last.
  /// Returns false if there were none left.
  bool read(Table& table, int64_t maxRows);

  /// Returns the decimal mark that was found, or else that of the first number to show one. It is 0 if none has.
  char decimal() const { return decimal_; }

 private:
  void finish(Table& table);
  bool holdsTotals() const { return totals_.areInLatestRow(namesTotal(rows_->firstCell())); }
  void warnOfTotals(int64_t line) const;
  /// Returns false if the row is to be left out.
  bool parseRow(Table& table, double* cells);
  double parseDateCell(std::string_view text, size_t slot) const;
  double parseNumberCell(std::string_view text, size_t slot);
  void requireInRange(double value, size_t slot) const;
  char decimalOf(std::string_view text, size_t slot) const;
  bool isMissingText(std::string_view text, size_t slot) const;
  bool keepsRowWithout(size_t slot);
  DataPlace place(size_t slot) const { return rows_->origin.place(slots_, row_.line, slot); }

  std::unique_ptr<RowSource> rows_;
  const ReadContext& context_;
  const Slots& slots_;
  MissingPolicy missing_;
  MissingMarkers markers_;
  Totals totals_;
  char decimal_;
  RawRow row_;
  int64_t rowCount_ = 0;
  bool lastWasKept_ = false;
  bool finished_ = false;
};

}  // namespace dl4cpp::data
