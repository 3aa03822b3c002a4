#pragma once

#include "dl4cpp/nn/computation_graph.h"

// These ask about the learning rates of the parameters that `fit` trains.
namespace dl4cpp::nn {

/// Tells whether any rate follows a schedule.
bool hasRateSchedule(const ComputationGraph& net);

/// Tells whether every rate stays at 0, or below a millionth of where its schedule starts, from `net.progress()` until
/// `epochs` more epochs of `batches` batches have ended.
bool ratesAreSpent(const ComputationGraph& net, int64_t epochs, int64_t batches);

}  // namespace dl4cpp::nn
