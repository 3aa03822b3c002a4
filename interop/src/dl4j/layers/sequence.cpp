// Recurrent layers, their wrappers, and the other layers on sequences.

#include "dl4cpp/nn/layers/sequence.h"

#include "dl4j/layers/mappers.h"
#include "dl4j/settings.h"

namespace dl4cpp::interop::dl4j {
namespace {

Steps simpleRnn(const Object& layer, const Form& /*from*/) {
  if (layer.get("hasLayerNorm", false)) layer.refuse("layer normalization");
  return {weighted(layer, "simple_rnn", {{"masked_step", "reset"}}, layoutOf(layer, 1))};
}

/// DL4J's LSTMs pass a mask on without looking at it, unless a wrapper hands it to them.
Step lstm(const Object& layer, const char* type) {
  const Keys keys{{"gate_activation", toNode(toActivation(layer["gateActivationFn"]))},
                  {"forget_gate_bias_init", layer.copy("forgetGateBiasInit")},
                  {"masked_step", "ignore"}};
  return weighted(layer, type, keys, layoutOf(layer, 1));
}

nn::AnyLayer handedTheMask(const nn::AnyLayer& layer) {
  Node keys = toNode(layer);
  if (innermost(keys).find("masked_step")) innermost(keys).set("masked_step", "reset");
  return fromNode<nn::AnyLayer>(keys);
}

Steps gravesBidirectionalLstm(const Object& layer, const Form& /*from*/) {
  Step step = lstm(layer, "graves_lstm");
  step.layer = wrapped("bidirectional", handedTheMask(step.layer), {{"mode", "add"}});
  return {step};
}

Step maskZero(const Object& layer, const Form& from);

/// The layer that a wrapper holds.
Step held(const Object& wrapper, std::string_view key, const Form& from) {
  const Object layer(wrapper[key], "Layer");
  if (layer.is("MaskZero")) return maskZero(layer, from);
  Steps steps = layerSteps(layer, from);
  if (steps.size() != 1 || !steps[0].layer) wrapper.refuse(str("a ", layer.className(), " inside"));
  return std::move(steps[0]);
}

Step maskZero(const Object& layer, const Form& from) {
  Step step = held(layer, "underlying", from);
  step.layer = wrapped("mask_zero", handedTheMask(step.layer), {{"mask_value", layer.get("maskingValue", 0.0)}});
  return step;
}

/// In DL4J no mask leaves this wrapper.
Steps maskZeroAlone(const Object& layer, const Form& from) {
  Step unmask = maskOf("");
  unmask.trails = true;
  return {maskZero(layer, from), unmask};
}

Steps bidirectional(const Object& layer, const Form& from) {
  Step step = held(layer, "fwd", from);
  const Node mode = enumAt<nn::Bidirectional::Mode>(layer, "mode");
  step.layer = wrapped("bidirectional", step.layer, {{"mode", mode}});
  if (mode.asString() == "concat" && step.out.size) step.out.size = nd::elementCount({2, *step.out.size});
  return {step};
}

Steps lastTimeStep(const Object& layer, const Form& from) {
  Step step = held(layer, "underlying", from);
  step.layer = wrapped("last_time_step", handedTheMask(step.layer));
  step.out = {.axes = 0, .size = step.out.size};
  step.keeps = Keeps::Nothing;
  return {step};
}

Steps timeDistributed(const Object& layer, const Form& /*from*/) {
  const Form layout = layoutOf(layer, 1);
  Steps steps = layerSteps({layer["underlying"], "Layer"}, kRows);
  for (Step& step : steps) {
    if (step.layer) step.layer = wrapped("time_distributed", step.layer);
    for (Form* form : {&step.in, &step.out}) *form = {1, form->size, layout.channelsLast};
  }
  return steps;
}

Steps repeatVector(const Object& layer, const Form& /*from*/) {
  return afterDropout(layer,
                      {makeLayer("repeat_vector", {{"repeats", layer["n"]}}), kRows, layoutOf(layer, 1), Keeps::Size});
}

Steps embeddingSequence(const Object& layer, const Form& /*from*/) {
  Step step = weighted(layer, "embedding_sequence", {}, layoutOf(layer, 1));
  step.in = {.axes = 1, .size = 1};
  step.out.axes = 1;
  step.keeps = Keeps::Nothing;
  return {step};
}

Steps selfAttention(const Object& layer, const Form& /*from*/) {
  const bool projects = layer.get<bool>("projectInput");
  const Keys keys{{"n_heads", layer["nheads"]},
                  {"head_size", projects ? layer["headSize"] : Node()},
                  {"project_input", projects},
                  {"has_bias", false}};
  return {weighted(layer, "self_attention", keys, layoutOf(layer, 1))};
}

}  // namespace

const Table<Mapper>& sequenceLayers() {
  static const Table<Mapper> kMappers{
      {"SimpleRnn", simpleRnn},
      {"LSTM", [](const Object& layer, const Form&) { return Steps{lstm(layer, "lstm")}; }},
      {"GravesLSTM", [](const Object& layer, const Form&) { return Steps{lstm(layer, "graves_lstm")}; }},
      {"GravesBidirectionalLSTM", gravesBidirectionalLstm},
      {"Bidirectional", bidirectional},
      {"LastTimeStep", lastTimeStep},
      {"TimeDistributed", timeDistributed},
      {"MaskZero", maskZeroAlone},
      {"Mask", [](const Object&, const Form&) { return Steps{{makeLayer("mask")}}; }},
      {"RepeatVector", repeatVector},
      {"EmbeddingSequence", embeddingSequence},
      {"SelfAttention", selfAttention},
  };
  return kMappers;
}

}  // namespace dl4cpp::interop::dl4j
