#pragma once

#include "keras/model.h"
#include "keras/network.h"

// These read the losses that `compile` was given. An empty config stands for a model that was never compiled.
namespace dl4cpp::interop::keras {

struct Losses {
  /// There is one for each output that has a loss. One that dl4cpp lacks is a stand-in that refuses to train.
  std::vector<std::optional<nn::Loss>> ofOutputs;
  bool summed = false;  ///< They are added up over the batch, and not divided by its size.
};

Losses lossesOf(const Config& compiled, const Layer& model, const Network& network, const Values& outputs);

/// Returns the part of `loss` or `loss_weights` that is for one output, or null. They may be one for all, a list, or a
/// dict by name.
const Node* entryFor(const Node* given, const Layer& model, size_t output);

}  // namespace dl4cpp::interop::keras
