// These map the layers that find objects: YOLO's output and capsules.

#include "dl4j/layers/mappers.h"
#include "dl4j/settings.h"

namespace dl4cpp::interop::dl4j {
namespace {

MappedLayers yolo2Output(const Object& layer, const Form& /*from*/) {
  layer.ignore("idropout");
  const Node& priors = layer["boundingBoxes"];
  if (priors.find("data") == nullptr) layer.refuse("its boxes in the binary form of early releases");
  const std::vector<Node>& sizes = priors.at("data").items();
  Node boxes = Node::list();
  for (size_t i = 0; i + 1 < sizes.size(); i += 2) boxes.push(Node::list({sizes[i], sizes[i + 1]}));
  const Form layout = layoutOf(layer, 2);
  const Keys keys{{"boxes", boxes},
                  {"lambda_coord", layer["lambdaCoord"]},
                  {"lambda_no_object", layer["lambdaNoObj"]},
                  {"position_loss", toNode(toLoss(layer, "lossPositionScale"))},
                  {"class_loss", toNode(toLoss(layer, "lossClassPredictions"))}};
  return {{makeLayer("yolo2_output", keys), layout, layout}};
}

Form capsulesOf(const Object& layer, const char* key) {
  return {.axes = 1, .size = layer[key].asInt(), .channelsLast = false};
}

MappedLayers primaryCapsules(const Object& layer, const Form& /*from*/) {
  layer.ignore("idropout layerParams");
  Keys keys = windowOf(layer, 2);
  const nn::Activation relu(nn::Activation::Relu, layer.get<double>("leak"));
  keys.insert(keys.end(), {{"channels", layer["channels"]},
                           {"capsule_dimensions", layer["capsuleDimensions"]},
                           {"has_bias", layer["hasBias"]}});
  const Form image{.axes = 2, .size = layer["inputChannels"].asInt(), .channelsLast = false};
  MappedLayer mapped =
      withTraining({makeLayer("primary_capsules", keys), image, capsulesOf(layer, "capsules"), Keeps::Nothing}, layer);
  if (layer.get<bool>("useRelu")) dynamic_cast<nn::TrainableLayer&>(*mapped.layer).settings().activation = relu;
  // The next layer's weights depend on the number of capsules, which the size of the image may leave open.
  MappedLayer counted = reshapeTo({layer["capsules"].asInt(), layer["capsuleDimensions"].asInt()});
  counted.trails = true;
  return {mapped, counted};
}

MappedLayers capsules(const Object& layer, const Form& /*from*/) {
  layer.ignore("idropout layerParams");
  const Keys keys{{"capsules", layer["capsules"]},
                  {"capsule_dimensions", layer["capsuleDimensions"]},
                  {"routings", layer["routings"]},
                  {"has_bias", layer["hasBias"]}};
  Form in = capsulesOf(layer, "inputCapsules");
  in.extent = nd::Shape{layer["inputCapsuleDimensions"].asInt()};
  return {withTraining({makeLayer("capsules", keys), in, capsulesOf(layer, "capsules"), Keeps::Nothing}, layer)};
}

MappedLayers capsuleStrength(const Object& layer, const Form& /*from*/) {
  layer.ignore("idropout layerParams");
  return {{makeLayer("capsule_strength"), {.axes = 1, .channelsLast = false}, kRows, Keeps::Size}};
}

}  // namespace

const Table<Mapper>& objectLayers() {
  static const Table<Mapper> kMappers{{"Yolo2Output", yolo2Output},
                                      {"PrimaryCapsules", primaryCapsules},
                                      {"Capsule", capsules},
                                      {"CapsuleStrength", capsuleStrength}};
  return kMappers;
}

}  // namespace dl4cpp::interop::dl4j
