#pragma once

#include "dl4cpp/run/train.h"
#include "train/run.h"

namespace dl4cpp::run {

/// Takes the model out of a finished run and evaluates it. Both go into `folder`, unless that is null.
TrainResult finish(Run& run, const data::Splits& data, const std::string& title, const RunFolder* folder,
                   Observer& observer);

}  // namespace dl4cpp::run
