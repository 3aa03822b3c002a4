#pragma once

#include "dl4cpp/run/train.h"
#include "train/run_folder.h"

namespace dl4cpp::run {

/// Gathers what the models of the folds say of the examples that each has not seen.
struct Folds {
  void add(const Model& model, const data::Part& examples);
  /// Puts the scores in the report, and the predictions in the result and in `folder`, which may be null.
  void moveTo(TrainResult& result, const Config& config, const RunFolder* folder);

  eval::CrossValidation scores;
  data::Predictions predictions;
};

}  // namespace dl4cpp::run
