#pragma once

#include "dl4cpp/eval/report.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

/// How the scores of a run went.
struct Course {
  /// Reads what `csv` gave. Rows that are damaged are left out.
  static Course read(const std::filesystem::path& file);

  /// Returns the text of epochs.csv.
  std::string csv() const;
  std::vector<eval::Curves> curves() const;

  std::vector<EpochResult> epochs;
  std::optional<eval::Metric> monitored;  ///< This is the `validationMetric` of the epochs.
  std::optional<int64_t> bestEpoch;       ///< Early stopping kept the model after so many epochs.
  eval::Curves::Line steps;               ///< This is the score by iteration.
};

}  // namespace dl4cpp::run
