#pragma once

#include "keras/model.h"
#include "keras/network.h"

// These read what `compile` was given. An empty config stands for a model that was never compiled. A loss or an
// optimizer that dl4cpp lacks becomes a stand-in that refuses to train.
namespace dl4cpp::interop::keras {

/// Returns a loss for each output of the model that has one.
std::vector<std::optional<nn::Loss>> lossesOf(const Config& compiled, const Layer& model, const Network& network,
                                              const Values& outputs);

/// Sets the updater, weight decay and gradient clipping.
void takeOptimizer(const Config& compiled, nn::Settings& defaults);

}  // namespace dl4cpp::interop::keras
