#pragma once

#include <iosfwd>

#include "dl4cpp/data/predictions.h"

namespace dl4cpp::run {

/// Writes predictions as CSV, with a row for each example or for each of its steps. docs/command-line.md lists the
/// columns. A spreadsheet shows every name as it is, and runs none as a formula.
class PredictionCsv {
 public:
  /// Absolute paths in the `source` column are written from `root`, by default the working folder.
  explicit PredictionCsv(std::ostream& out, const std::filesystem::path& root = ".")
      : out_(out), root_(std::filesystem::absolute(root).lexically_normal()) {}

  /// The first call also writes the header. All predictions must come from one model.
  void add(const data::Predictions& predictions);

 private:
  void writeHeader(const data::Predictions& predictions);
  void writeExample(const data::Predictions& predictions, int64_t example);

  std::ostream& out_;
  std::filesystem::path root_;
  bool started_ = false;
  bool withSequence_ = false;
  bool withSource_ = false;
  bool withStep_ = false;
};

}  // namespace dl4cpp::run
