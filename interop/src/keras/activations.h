#pragma once

#include "keras/layer_call.h"

namespace dl4cpp::interop::keras {

/// `given` is a name, a function, or a layer such as LeakyReLU.
std::optional<nn::Activation> findActivation(const Node& given, bool keras3);
std::vector<std::string> activationNames();

/// Returns the activation that a layer of this type is, or nothing.
std::optional<nn::Activation> layerActivation(const std::string& type, const Config& config);

/// Returns the one under `key` in the layer's config.
nn::Activation activationOf(const LayerCall& call, const char* key = "activation", const char* otherwise = "linear");

/// Keras takes a softmax along the last axis.
Value activated(LayerCall& call, const Value& x, const nn::Activation& activation);

/// Adds a layer that ends in the config's activation.
Value addActivated(LayerCall& call, nn::AnyLayer layer, const Value& x);

}  // namespace dl4cpp::interop::keras
