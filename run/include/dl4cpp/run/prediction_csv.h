#pragma once

#include <iosfwd>

#include "dl4cpp/data/predictions.h"

namespace dl4cpp::run {

/// Writes predictions as CSV, with a row for each example or for each of its steps. docs/command-line.md lists the
/// columns. A spreadsheet shows every name as it is, and runs none as a formula.
class PredictionCsv {
 public:
  explicit PredictionCsv(std::ostream& out) : out_(out) {}

  /// The first call also writes the header. All predictions must come from one model.
  void add(const data::Predictions& predictions);

 private:
  void writeHeader(const data::Predictions& predictions);
  void writeExample(const data::Predictions& predictions, int64_t example);

  std::ostream& out_;
  bool started_ = false;
  bool withSequence_ = false;
  bool withSource_ = false;
  bool withStep_ = false;
};

}  // namespace dl4cpp::run
