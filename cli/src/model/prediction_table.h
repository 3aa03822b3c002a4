#pragma once

#include <ostream>

#include "dl4cpp/data/preprocessing.h"

namespace dl4cpp::cli {

/// Writes a network's outputs as CSV in the user's names and units: a row for each example, or for each of its steps.
class PredictionTable {
 public:
  PredictionTable(std::ostream& out, data::Preprocessing preprocessing);

  void add(const data::MultiDataSet& batch, const nd::Tensors& outputs);

 private:
  void writeHeader(const data::MultiDataSet& batch, const nd::Tensors& outputs);
  void writeRow(const std::vector<std::string>& cells);

  std::ostream& out_;
  data::Preprocessing preprocessing_;
  bool started_ = false;
  bool withSequence_ = false;
  bool withSource_ = false;
  bool withStep_ = false;
};

/// `text` as a CSV cell that a spreadsheet shows as it is, and never runs as a formula.
std::string csvCell(std::string text);

}  // namespace dl4cpp::cli
