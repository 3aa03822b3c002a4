#pragma once

#include "dl4cpp/run/train.h"
#include "train/course.h"
#include "train/run_folder.h"

namespace dl4cpp::run {

/// Evaluates and assesses the model of a finished run. Each rank goes through all of the held-out set.
TrainResult resultOf(const Model& model, const Config& config, const Course& course, const data::Splits& data,
                     Observer& observer);

/// The run took so many `seconds`, which the report then says.
void writeReport(TrainResult& result, double seconds, const RunFolder* folder);

}  // namespace dl4cpp::run
