#pragma once

#include "train/checkpoint.h"
#include "train/experiment.h"

// These see to it that no run trains at a rate of 0 throughout.
namespace dl4cpp::run {

/// Starts the schedule of a model in `from` anew, and throws if the run would still have no step with a rate.
void startSchedule(Experiment& experiment, Observer& observer);

/// Throws if `config` gives a run more epochs, all of which lie past the end of its schedule.
void requireScheduleLeft(const Checkpoint& latest, const Node& config);

}  // namespace dl4cpp::run
