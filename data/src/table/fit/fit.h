#pragma once

#include <cmath>
#include <map>
#include <span>

#include "table/fit/suspicions.h"
#include "table/read/table.h"

namespace dl4cpp::data {

/// Learns categories, tokens, fills and classes from one Table, or from many in turn with bounded memory.
class TableFitter {
 public:
  /// The context has the signature that `planTable` gave.
  TableFitter(const CsvSource& source, const ReadContext& context);

  /// Classes come from all rows, and everything else from the `training` rows.
  void add(const Table& table, std::span<const int64_t> training);
  /// Returns the signature with what was learnt.
  Signature finish();

 private:
  struct Tally {
    std::map<std::string, int64_t> texts;
    double sum = 0;
    int64_t count = 0;           ///< So many training rows have a value.
    std::vector<double> sample;  ///< Every `step`th number is kept for the median.
    int64_t step = 1;
    // These two are of the numbers other than 0, for a logarithm's unit.
    double sumOfLogs = 0;
    int64_t logs = 0;
    double min = HUGE_VAL;
    double max = -HUGE_VAL;
    bool hasTimesOfDay = false;  ///< This is for dates.
  };

  void addNumbers(const Table& table, std::span<const int64_t> training);
  void addRanges(const Table& table, std::span<const int64_t> training, size_t slot);
  void addTexts(const Table& table, std::span<const int64_t> training, size_t input);
  void addImages(const Table& table, size_t input);
  void addCategories(const Table& table, std::span<const int64_t> training, size_t slot);
  void addClasses(const Table& table, size_t slot);
  DataPlace placeOf(const Column& column) const;
  void mergeTwins(const Column& column, Tally& tally) const;
  void finishFeature(Column& column, Tally& tally);

  const CsvSource& source_;
  const ReadContext& context_;
  const Slots& slots_;
  std::vector<Tally> tallies_;
  // These two go by input.
  std::map<size_t, TokenCounter> tokens_;
  std::map<size_t, ImageSignature> images_;
  int64_t rows_ = 0;
  Suspicions suspicions_;
};

}  // namespace dl4cpp::data
