#include "dl4j/layers/mappers.h"

#include <numeric>

#include "dl4j/settings.h"

namespace dl4cpp::interop::dl4j {
namespace {

nn::Settings& settingsOf(MappedLayer& mapped) { return dynamic_cast<nn::TrainableLayer&>(*mapped.layer).settings(); }

/// `withTraining` reads these. Layers without parameters of their own store them too, to no effect.
constexpr std::string_view kOfParameters =
    "biasInit biasUpdater constraints gradientNormalization gradientNormalizationThreshold iupdater l1 l1Bias l2 "
    "l2Bias regularization regularizationBias updater weightInitFn weightNoise";

}  // namespace

void forTraining(MappedLayer& mapped, const Object& layer, const std::function<void()>& read) {
  try {
    layer.reader().consuming([&] {
      read();
      return true;
    });
  } catch (const UnsupportedError& error) {
    mapped.missing = error.what();
  }
}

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
  object.ignore("cnn2dDataFormat");  // 1D and 3D convolutions inherit it, beside their own.
  for (const char* key : {"rnnDataFormat", "outputFormat", "dataFormat", "format", "cnn2dDataFormat", "cnn2DFormat"}) {
    if (object.find(key)) return {.axes = axes, .channelsLast = object.text(key).ends_with('C')};
  }
  return {.axes = axes, .channelsLast = false};
}

MappedLayer withTraining(MappedLayer mapped, const Object& layer) {
  forTraining(mapped, layer, [&] { settingsOf(mapped) = trainingSettingsOf(layer); });
  return mapped;
}

MappedLayer weighted(const Object& layer, std::string type, Keys keys, const Form& in) {
  keys.insert(keys.end(), {{"n_in", layer["nin"]}, {"n_out", layer["nout"]}, {"has_bias", layer.copy("hasBias")}});
  MappedLayer mapped = withTraining({makeLayer(std::move(type), std::move(keys)), in, {}, Keeps::Axes}, layer);
  mapped.in.size = layer["nin"].asInt();
  mapped.out = {.size = layer["nout"].asInt(), .channelsLast = in.channelsLast};
  // Layers built on SameDiff hold an enum instead, or have no activation.
  for (const char* key : {"activationFn", "activation"}) {
    if (layer.find(key)) settingsOf(mapped).activation = toActivation(layer, key);
  }
  forTraining(mapped, layer, [&] { settingsOf(mapped).dropout = dropoutOf(layer); });
  return mapped;
}

Keys headsOf(const Object& attention) {
  attention.ignore("headSize layerParams");
  const bool projects = attention.get<bool>("projectInput");
  return {{"n_heads", attention["nheads"]},
          {"head_size", projects ? attention["headSize"] : Node()},
          {"project_input", projects}};
}

MappedLayer activationOf(const nn::Activation& activation) {
  MappedLayer mapped{makeLayer("activation", {{"activation", toNode(activation)}})};
  mapped.actsOnLastAxis = !activation.isElementwise();
  return mapped;
}

MappedLayers activatedAsAWhole(MappedLayer mapped) {
  std::optional<nn::Activation>& own = settingsOf(mapped).activation;
  if (!own || own->isElementwise() || mapped.out.channelsLast == true) return {std::move(mapped)};
  MappedLayer activation = activationOf(*std::exchange(own, nn::Activation()));
  activation.trails = true;
  return {std::move(mapped), std::move(activation)};
}

MappedLayers afterDropout(const Object& layer, MappedLayer mapped) {
  nn::Dropout dropout;
  forTraining(mapped, layer, [&] { dropout = dropoutOf(layer); });
  if (!dropout.isSet()) return {std::move(mapped)};
  Node keys = toNode(dropout);
  keys.set("type", "dropout");
  MappedLayer dropping{fromNode<nn::AnyLayer>(keys)};
  if (!mapped.layer) return {std::move(dropping)};
  return {std::move(dropping), std::move(mapped)};
}

MappedLayer maskOf(std::string source) { return {.layer = makeLayer("replace_mask"), .reference = std::move(source)}; }

nn::AnyLayer rotation(int axes, bool channelsToEnd) {
  nd::Axes order(axes + 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::rotate(order, channelsToEnd ? order.begin() + 1 : order.end() - 1);
  return makeLayer("permute", {{"axes", toNode(order)}});
}

MappedLayer reshapeTo(const nd::Shape& shape) {
  if (shape.empty() || shape.size() > 4) throw UnsupportedError(str("a reshape of each example to ", shape));
  Form out{.axes = static_cast<int>(shape.size()) - 1, .channelsLast = false};
  if (shape[0] > 0) out.size = shape[0];
  return {makeLayer("reshape", {{"shape", toNode(shape)}}), {.channelsLast = false}, out, Keeps::Nothing};
}

MappedLayer assumeShape(const nd::Shape& shape, bool channelsLast) {
  MappedLayer mapped = reshapeTo(shape);
  mapped.out.channelsLast = channelsLast;
  mapped.out.extent = nd::Shape(shape.begin() + 1, shape.end());
  mapped.in = mapped.out;
  return mapped;
}

MappedLayers frozen(MappedLayers chain) {
  for (MappedLayer& mapped : chain) {
    if (mapped.layer) mapped.layer = wrapped("frozen", mapped.layer);
    mapped.missing.clear();
  }
  return chain;
}

MappedLayers mapLayer(const Object& layer, const Form& from) {
  layer.ignore(kOfParameters);
  for (const Table<Mapper>* table : {&basicLayers(), &spatialLayers(), &objectLayers()}) {
    if (const Mapper* mapper = lookUp(*table, layer.kind())) return (*mapper)(layer, from);
  }
  return layer.in(sequenceLayers())(layer, from);
}

}  // namespace dl4cpp::interop::dl4j
