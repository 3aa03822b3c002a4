#include "dl4j/layers/mappers.h"

#include "dl4j/settings.h"

namespace dl4cpp::interop::dl4j {
namespace {

nn::Settings& settingsOf(Step& step) { return dynamic_cast<nn::TrainableLayer&>(*step.layer).settings(); }

/// Runs `read`. What it finds unsupported matters only in training, so the step just takes note.
template <class Read>
void forTraining(Step& step, Read read) {
  try {
    read();
  } catch (const UnsupportedError& error) {
    step.missing = error.what();
  }
}

}  // namespace

nn::AnyLayer makeLayer(std::string type, Keys keys) {
  std::erase_if(keys, [](const auto& key) { return key.second.isNull(); });
  keys.emplace_back("type", std::move(type));
  return fromNode<nn::AnyLayer>(Node::map(std::move(keys)));
}

nn::AnyLayer wrapped(std::string type, const nn::AnyLayer& inner, Keys keys) {
  keys.emplace_back("layer", toNode(inner));
  return makeLayer(std::move(type), std::move(keys));
}

Node& innermost(Node& layer) { return layer.find("layer") ? innermost(*layer.find("layer")) : layer; }

Form layoutOf(const Object& object, int axes) {
  for (const char* key : {"rnnDataFormat", "outputFormat", "dataFormat", "format", "cnn2dDataFormat", "cnn2DFormat"}) {
    if (object.find(key)) return {.axes = axes, .channelsLast = object.text(key).ends_with('C')};
  }
  return {.axes = axes, .channelsLast = false};
}

Step withTraining(Step step, const Object& layer) {
  forTraining(step, [&] { settingsOf(step) = trainingSettingsOf(layer); });
  return step;
}

Step weighted(const Object& layer, std::string type, Keys keys, const Form& in) {
  keys.insert(keys.end(), {{"n_in", layer["nin"]}, {"n_out", layer["nout"]}, {"has_bias", layer.copy("hasBias")}});
  Step step = withTraining({makeLayer(std::move(type), std::move(keys)), in, {}, Keeps::Axes}, layer);
  step.in.size = layer["nin"].asInt();
  step.out = {.size = layer["nout"].asInt(), .channelsLast = in.channelsLast};
  // Layers built on SameDiff hold an enum instead, or have no activation.
  for (const char* key : {"activationFn", "activation"}) {
    if (layer.find(key)) settingsOf(step).activation = toActivation(layer[key]);
  }
  forTraining(step, [&] { settingsOf(step).dropout = dropoutOf(layer); });
  return step;
}

Steps afterDropout(const Object& layer, Step step) {
  nn::Dropout dropout;
  forTraining(step, [&] { dropout = dropoutOf(layer); });
  if (!dropout.isSet()) return {std::move(step)};
  Node keys = toNode(dropout);
  keys.set("type", "dropout");
  Step dropping{fromNode<nn::AnyLayer>(keys)};
  if (!step.layer) return {std::move(dropping)};
  return {std::move(dropping), std::move(step)};
}

Step maskOf(std::string source) { return {.layer = makeLayer("replace_mask"), .reference = std::move(source)}; }

Step reshapeTo(const nd::Shape& shape) {
  if (shape.empty() || shape.size() > 4) throw UnsupportedError(str("a reshape of each example to ", shape));
  Form out{.axes = static_cast<int>(shape.size()) - 1, .channelsLast = false};
  if (shape[0] > 0) out.size = shape[0];
  return {makeLayer("reshape", {{"shape", toNode(shape)}}), {.channelsLast = false}, out, Keeps::Nothing};
}

Step assumeShape(const nd::Shape& shape, bool channelsLast) {
  Step step = reshapeTo(shape);
  step.out.channelsLast = channelsLast;
  step.out.extent = nd::Shape(shape.begin() + 1, shape.end());
  step.in = step.out;
  return step;
}

Steps frozen(Steps steps) {
  for (Step& step : steps) {
    if (step.layer) step.layer = wrapped("frozen", step.layer);
    step.missing.clear();
  }
  return steps;
}

Steps layerSteps(const Object& layer, const Form& from) {
  for (const Table<Mapper>* table : {&basicLayers(), &spatialLayers()}) {
    if (const Mapper* mapper = lookUp(*table, layer.kind())) return (*mapper)(layer, from);
  }
  return layer.in(sequenceLayers())(layer, from);
}

}  // namespace dl4cpp::interop::dl4j
