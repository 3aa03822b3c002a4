#include "keras/activations.h"

#include <algorithm>

#include "dl4cpp/nn/layers/core.h"

namespace dl4cpp::interop::keras {
namespace {

using nn::Activation;

const std::map<std::string, Activation>& byName() {
  static const std::map<std::string, Activation> kActivations{
      {"celu", Activation::Elu},  // They are the same at the default alpha.
      {"elu", Activation::Elu},
      {"exponential", Activation::Exp},
      {"gelu", Activation::Gelu},
      {"hard_sigmoid", Activation::HardSigmoid},
      {"hard_silu", Activation::HardSwish},
      {"hard_swish", Activation::HardSwish},
      {"hard_tanh", Activation::HardTanh},
      {"leaky_relu", {Activation::LeakyRelu, 0.2}},
      {"linear", Activation::Identity},
      {"log_softmax", Activation::LogSoftmax},
      {"mish", Activation::Mish},
      {"relu", Activation::Relu},
      {"relu6", Activation::Relu6},
      {"selu", Activation::Selu},
      {"sigmoid", Activation::Sigmoid},
      {"silu", Activation::Swish},
      {"softmax", Activation::Softmax},
      {"softplus", Activation::Softplus},
      {"softsign", Activation::Softsign},
      {"swish", Activation::Swish},
      {"tanh", Activation::Tanh},
  };
  return kActivations;
}

Activation rectifier(const Config& config) {
  const double slope = config.number("negative_slope", 0);
  const double threshold = config.number("threshold", 0);
  if (config.number("max_value", 0) == 6 && slope == 0 && threshold == 0) return byName().at("relu6");
  Activation relu = byName().at("relu");
  if (slope != 0) relu.alpha = slope;
  if (threshold != 0) relu.threshold = threshold;
  if (config.find("max_value") != nullptr) relu.max = config.number("max_value", 0);
  return relu;
}

bool joinsChannels(const Activation& activation) {
  return activation.kind == Activation::Softmax || activation.kind == Activation::LogSoftmax;
}

}  // namespace

std::optional<Activation> layerActivation(const std::string& type, const Config& config) {
  if (type == "ReLU") return rectifier(config);
  if (type == "LeakyReLU") {
    return Activation(Activation::LeakyRelu, config.number("negative_slope", config.number("alpha", 0.3)));
  }
  if (type == "ELU") return Activation(Activation::Elu, config.number("alpha", 1));
  if (type != "ThresholdedReLU") return std::nullopt;
  Activation thresholded(Activation::ThresholdedRelu);
  thresholded.threshold = config.number("theta", 1);
  return thresholded;
}

std::optional<Activation> findActivation(const Node& given, bool keras3) {
  const Object object(given);
  if (keras3 && object.type == "hard_sigmoid") return Activation(Activation::HardSigmoid, 1.0 / 6);
  const auto found = byName().find(object.type == "softmax_v2" ? "softmax" : object.type);
  const auto activation = found != byName().end() ? found->second : layerActivation(object.type, object.config);
  const auto matters = [&](const Node* entry) { return effectOf(object.type, *entry) != Effect::None; };
  return std::ranges::any_of(object.config.unread(), matters) ? std::nullopt : activation;
}

std::vector<std::string> activationNames() {
  std::vector<std::string> names;
  for (const auto& entry : byName()) names.push_back(entry.first);
  return names;
}

Activation activationOf(const LayerCall& call, const char* key, const char* otherwise) {
  // An activation that is there but null is linear.
  const Node* given = call.config().find(key);
  if (call.config().node().find(key) != nullptr) otherwise = "linear";
  return findActivation(given != nullptr ? *given : otherwise, call.keras3()).value();
}

Value activated(LayerCall& call, const Value& x, const Activation& activation) {
  const Value input = joinsChannels(activation) ? call.arranged(x, kLast) : x;
  return call.endingInActivation(call.add("activation", nn::ActivationLayer(activation), {input}));
}

Value addActivated(LayerCall& call, nn::AnyLayer layer, const Value& x) {
  const Activation activation = activationOf(call);
  const bool apart = joinsChannels(activation) && !x.isChannelsLast();
  dynamic_cast<nn::TrainableLayer&>(*layer).settings().activation = apart ? Activation() : activation;
  const Value y = call.endingInActivation(call.add(apart ? "linear" : "", std::move(layer), {x}));
  return apart ? activated(call, y, activation) : y;
}

}  // namespace dl4cpp::interop::keras
