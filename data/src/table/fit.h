#pragma once

#include <map>

#include "table/table.h"

namespace dl4cpp::data {

/// Learns categories, fills and classes from one Table, or from many in turn with bounded memory.
class TableFitter {
 public:
  TableFitter(const CsvSource& source, Opening& opening);

  /// Classes come from all rows, and everything else from the `training` rows.
  void add(const Table& table, std::span<const int64_t> training);
  /// Writes what was learnt into the schema.
  void finish();

 private:
  struct Tally {
    std::map<std::string, int64_t> texts;
    double sum = 0;
    int64_t count = 0;
    std::vector<double> sample;  ///< Every `step`th number, for the median.
    int64_t step = 1;
  };

  void addNumbers(const Table& table, std::span<const int64_t> training);
  void addCategories(const Table& table, std::span<const int64_t> training, size_t slot);
  std::string about(const Column& column) const;
  void finishFeature(Column& column, Tally& tally);

  const CsvSource& source_;
  Opening& opening_;
  TableSchema& schema_;
  Slots slots_;
  std::vector<Tally> tallies_;
};

}  // namespace dl4cpp::data
