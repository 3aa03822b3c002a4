#pragma once

#include "dl4cpp/nn/config.h"

// These fit an output layer to its labels.
namespace dl4cpp::nn {

/// Gives the `nOut` that an output layer needs for these labels.
int64_t unitsFor(const Layer& output, const data::OutputInfo& labels);

/// Tells the layer's loss how the labels at `index` are scaled, if it needs to know.
void setLabelScales(Layer& output, const data::Preprocessing& preprocessing, size_t index);

/// Gives the activation that bounds an output with a loss. A loss layer that applies none passes on that of the layer
/// before it. `config` must be named.
Activation finalActivation(const GraphConfig& config, const std::string& output);

}  // namespace dl4cpp::nn
