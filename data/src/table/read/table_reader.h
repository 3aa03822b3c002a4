#pragma once

#include <set>

#include "table/read/row_source.h"

namespace dl4cpp::data {

/// Parses the rows of one source into Tables, and applies the policy for missing values.
class TableReader {
 public:
  /// The context must outlive this.
  TableReader(std::unique_ptr<RowSource> rows, const ReadContext& context);

  /// Appends at most `maxRows` rows. Returns false if there were none left.
  bool read(Table& table, int64_t maxRows);

  /// Returns the decimal mark that was found, or else that of the first number to show one. It is 0 if none has.
  char decimal() const { return decimal_; }

 private:
  void finish();
  void trackGaps(Table& table, bool kept);
  /// Returns false if the row is to be left out.
  bool parseRow(Table& table, double* cells);
  double parseNumberCell(std::string_view text, size_t slot);
  char decimalOf(std::string_view text, size_t slot) const;
  bool isMissingText(std::string_view text, size_t slot) const;
  bool keepsRowWithout(size_t slot);
  DataPlace place(size_t slot) const { return rows_->origin.place(slots_, row_.line, slot); }

  std::unique_ptr<RowSource> rows_;
  const ReadContext& context_;
  const Slots& slots_;
  Missing missing_;
  char decimal_;
  RawRow row_;
  std::set<std::string> brokenSeries_;  ///< The latest row of each of these was left out.
  int64_t dropped_ = 0;
  DataPlace firstDropped_;
  int64_t lastKeptLine_ = 0;
};

}  // namespace dl4cpp::data
