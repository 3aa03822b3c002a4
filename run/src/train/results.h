#pragma once

#include "dl4cpp/run/train.h"
#include "train/run.h"

namespace dl4cpp::run {

/// What a report says before its metrics.
struct Heading {
  std::string title;
  std::vector<std::string> warnings;
};

/// Takes the model out of a finished run and evaluates it. Both go into `folder`, unless that is null.
TrainResult finish(Run& run, const data::Splits& data, const Heading& heading, const RunFolder* folder,
                   Observer& observer);

}  // namespace dl4cpp::run
