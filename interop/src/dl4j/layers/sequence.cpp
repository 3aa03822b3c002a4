// These map recurrent layers, their wrappers, and the other layers on sequences.

#include "dl4cpp/nn/layers/sequence.h"

#include "dl4j/layers/mappers.h"
#include "dl4j/settings.h"

namespace dl4cpp::interop::dl4j {
namespace {

MappedLayers simpleRnn(const Object& layer, const Form& /*from*/) {
  const Keys keys{{"masked_step", "reset"}, {"has_layer_norm", layer.copy("hasLayerNorm")}};
  return {weighted(layer, "simple_rnn", keys, layoutOf(layer, 1))};
}

/// DL4J's LSTMs pass a mask on without looking at it, unless a wrapper hands it to them.
MappedLayer lstm(const Object& layer, const char* type) {
  const Keys keys{{"gate_activation", toNode(toActivation(layer, "gateActivationFn"))},
                  {"forget_gate_bias_init", layer.copy("forgetGateBiasInit")},
                  {"masked_step", "ignore"}};
  return weighted(layer, type, keys, layoutOf(layer, 1));
}

nn::AnyLayer handedTheMask(const nn::AnyLayer& layer) {
  Node keys = toNode(layer);
  if (innermost(keys).find("masked_step")) innermost(keys).set("masked_step", "reset");
  return fromNode<nn::AnyLayer>(keys);
}

MappedLayers gravesBidirectionalLstm(const Object& layer, const Form& /*from*/) {
  MappedLayer mapped = lstm(layer, "graves_lstm");
  mapped.layer = wrapped("bidirectional", handedTheMask(mapped.layer), {{"mode", "add"}});
  return {mapped};
}

/// Maps the layer that a wrapper holds.
MappedLayer held(const Object& wrapper, std::string_view key, const Form& from) {
  const Object layer = wrapper.child(key, "Layer");
  wrapper.ignore("idropout");  // The inner layer has its own.
  MappedLayers chain = mapLayer(layer, from);
  if (layer.is("MaskZero")) chain.pop_back();  // The wrapper around it keeps the mask.
  if (chain.size() != 1 || !chain[0].layer || chain[0].actsOnLastAxis) {
    wrapper.refuse(str("a ", layer.className(), " inside"));
  }
  return std::move(chain[0]);
}

/// In DL4J no mask leaves this wrapper.
MappedLayers maskZero(const Object& layer, const Form& from) {
  MappedLayer mapped = held(layer, "underlying", from);
  mapped.layer = wrapped("mask_zero", handedTheMask(mapped.layer), {{"mask_value", layer.get("maskingValue", 0.0)}});
  MappedLayer unmask = maskOf("");
  unmask.trails = true;
  return {mapped, unmask};
}

MappedLayers bidirectional(const Object& layer, const Form& from) {
  layer.ignore("bwd nin nout rnndataFormat");  // DL4J copies them all from the forward layer.
  MappedLayer mapped = held(layer, "fwd", from);
  const Node mode = enumAt<nn::Bidirectional::Mode>(layer, "mode");
  mapped.layer = wrapped("bidirectional", mapped.layer, {{"mode", mode}});
  if (mode.asString() == "concat" && mapped.out.size) mapped.out.size = nd::elementCount({2, *mapped.out.size});
  return {mapped};
}

MappedLayers lastTimeStep(const Object& layer, const Form& from) {
  MappedLayer mapped = held(layer, "underlying", from);
  mapped.layer = wrapped("last_time_step", handedTheMask(mapped.layer));
  mapped.out = {.axes = 0, .size = mapped.out.size};
  mapped.keeps = Keeps::Nothing;
  return {mapped};
}

MappedLayers timeDistributed(const Object& layer, const Form& /*from*/) {
  const Form layout = layoutOf(layer, 1);
  layer.ignore("idropout");
  MappedLayers chain = mapLayer(layer.child("underlying", "Layer"), kRows);
  for (MappedLayer& mapped : chain) {
    mapped.actsOnLastAxis = false;  // The features are the last axis of a step.
    if (mapped.layer) mapped.layer = wrapped("time_distributed", mapped.layer);
    for (Form* form : {&mapped.in, &mapped.out}) *form = {1, form->size, layout.channelsLast};
  }
  return chain;
}

MappedLayers repeatVector(const Object& layer, const Form& /*from*/) {
  layer.ignore("activationFn nin nout");
  return afterDropout(layer,
                      {makeLayer("repeat_vector", {{"repeats", layer["n"]}}), kRows, layoutOf(layer, 1), Keeps::Size});
}

MappedLayers embeddingSequence(const Object& layer, const Form& /*from*/) {
  MappedLayer mapped = weighted(layer, "embedding_sequence", {}, layoutOf(layer, 1));
  mapped.in = {.axes = 1, .size = 1};
  mapped.out.axes = 1;
  mapped.keeps = Keeps::Nothing;
  layer.ignore("inferInputLength inputLength");  // We take any length.
  return activatedAsAWhole(std::move(mapped));
}

MappedLayers selfAttention(const Object& layer, const Form& /*from*/) {
  return {weighted(layer, "self_attention", headsOf(layer), layoutOf(layer, 1))};
}

MappedLayers learnedSelfAttention(const Object& layer, const Form& /*from*/) {
  Keys keys = headsOf(layer);
  keys.emplace_back("n_queries", layer["nqueries"]);
  return {weighted(layer, "learned_self_attention", keys, layoutOf(layer, 1))};
}

MappedLayers recurrentAttention(const Object& layer, const Form& /*from*/) {
  layer.ignore("timeSteps");  // We take any length.
  return {weighted(layer, "recurrent_attention", headsOf(layer), layoutOf(layer, 1))};
}

}  // namespace

const Table<Mapper>& sequenceLayers() {
  static const Table<Mapper> kMappers{
      {"SimpleRnn", simpleRnn},
      {"LSTM", [](const Object& layer, const Form&) { return MappedLayers{lstm(layer, "lstm")}; }},
      {"GravesLSTM", [](const Object& layer, const Form&) { return MappedLayers{lstm(layer, "graves_lstm")}; }},
      {"GravesBidirectionalLSTM", gravesBidirectionalLstm},
      {"Bidirectional", bidirectional},
      {"LastTimeStep", lastTimeStep},
      {"TimeDistributed", timeDistributed},
      {"MaskZero", maskZero},
      {"Mask", [](const Object&, const Form&) { return MappedLayers{{makeLayer("mask")}}; }},
      {"RepeatVector", repeatVector},
      {"EmbeddingSequence", embeddingSequence},
      {"SelfAttention", selfAttention},
      {"LearnedSelfAttention", learnedSelfAttention},
      {"RecurrentAttention", recurrentAttention},
  };
  return kMappers;
}

}  // namespace dl4cpp::interop::dl4j
