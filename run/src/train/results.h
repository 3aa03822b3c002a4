#pragma once

#include "dl4cpp/run/train.h"
#include "train/calibration.h"
#include "train/run.h"

namespace dl4cpp::run {

/// What a report says before its metrics.
struct Heading {
  std::string title;
  std::vector<std::string> warnings;
};

/// Takes the model out of a finished run, with averaged parameters and calibrated if the run says so. It takes
/// `temperatures` instead of fitting its own if there are any.
Model takeModel(Run& run, const data::Splits& data, const Temperatures& temperatures);

/// Evaluates the model of a finished run.
TrainResult resultOf(const Model& model, const Run& run, const data::Splits& data, const Heading& heading,
                     Observer& observer);

void writeReport(const TrainResult& result, const RunFolder& folder);

}  // namespace dl4cpp::run
