#pragma once

#include <span>

#include "normalize/sample.h"
#include "table/inspect/statistics.h"
#include "table/read/table.h"

namespace dl4cpp::data {

/// Looks in the training rows for what is read rightly but spoils a model or flatters it: outliers that flatten a
/// column, large numbers that are not scaled, and a feature that restates the label.
class Suspicions {
 public:
  /// The context has the signature that the rows are read by, and must outlive this.
  explicit Suspicions(const ReadContext& context);

  void add(const Table& table, std::span<const int64_t> rows);
  /// Warns of each finding.
  void report() const;

 private:
  /// A column that is going to be scaled by its deviation or by its range.
  struct Scaled {
    size_t slot;
    Moments moments;
    double extreme = 0;  ///< This value has the largest magnitude.
    DataPlace place;     ///< It is here.
  };

  SampledColumn columnAt(size_t slot) const;
  void reportOffset(size_t slot, const SampledColumn& column) const;
  void reportLeak(size_t slot, const SampledColumn& column) const;

  const ReadContext& context_;
  const Slots& slots_;
  std::string file_;
  std::vector<Scaled> scaled_;
  Sample<std::vector<double>> sample_;
};

}  // namespace dl4cpp::data
