// These map layers on rows of features, and the layers that take labels.

#include "dl4j/layers/mappers.h"
#include "dl4j/settings.h"

namespace dl4cpp::interop::dl4j {
namespace {

MappedLayers dense(const Object& layer, const Form& /*from*/) {
  return {weighted(layer, "dense", {{"has_layer_norm", layer.copy("hasLayerNorm")}}, kRows)};
}

MappedLayers elementWiseMultiplication(const Object& layer, const Form& /*from*/) {
  return {weighted(layer, "element_wise_multiplication", {}, kRows)};
}

MappedLayers embedding(const Object& layer, const Form& from) {
  MappedLayer mapped = weighted(layer, from.axes == 1 ? "embedding_sequence" : "embedding", {}, kRows);
  mapped.in.size = 1;
  return {mapped};
}

nn::Activation activationAt(const Object& object, std::string_view key = "activationFn") {
  return object.find(key) ? toActivation(object, key) : nn::Activation();
}

MappedLayers activation(const Object& layer, const Form& /*from*/) {
  layer.ignore("idropout");  // DL4J does not apply it.
  return {activationOf(activationAt(layer))};
}

MappedLayers dropout(const Object& layer, const Form& /*from*/) {
  layer.ignore("activationFn nin nout");
  return afterDropout(layer, {});
}

MappedLayers frozenLayer(const Object& layer, const Form& from) {
  layer.ignore("idropout");
  return frozen(mapLayer(layer.child("layer", "Layer"), from));
}

MappedLayers frozenWithBackprop(const Object& layer, const Form& from) {
  layer.ignore("idropout");
  layer.ignore("layer");  // Our exports hold it twice.
  MappedLayers chain = frozen(mapLayer(layer.child("underlying", "Layer"), from));
  for (MappedLayer& mapped : chain) mapped.hasIdleState = true;
  return chain;
}

// These map autoencoders.

/// Adapts a layer that would flatten a sequence, where DL4J has made rows of its steps.
MappedLayers onRows(MappedLayer mapped, const Form& from) {
  if (from.axes == 1) mapped.layer = wrapped("time_distributed", mapped.layer);
  return {std::move(mapped)};
}

MappedLayers autoEncoder(const Object& layer, const Form& from) {
  const Keys keys{{"corruption_level", layer["corruptionLevel"]}, {"loss", toNode(toLoss(layer, "lossFunction"))}};
  MappedLayer mapped = weighted(layer, "autoencoder", keys, kRows);
  forTraining(mapped, layer, [&] { layer.allowOnly("sparsity", 0); });
  return onRows(std::move(mapped), from);
}

MappedLayers variationalAutoencoder(const Object& layer, const Form& from) {
  static const Table<const char*> kDistributions{
      {"Gaussian", "gaussian"}, {"Bernoulli", "bernoulli"}, {"Exponential", "exponential"}};
  const Object distribution = layer.child("outputDistribution", "ReconstructionDistribution");
  layer.ignore("lossFunction");  // The distribution decides the loss.
  Keys keys{{"encoder_layer_sizes", layer["encoderLayerSizes"]},
            {"decoder_layer_sizes", layer["decoderLayerSizes"]},
            {"pzx_activation", toNode(activationAt(layer, "pzxActivationFn"))},
            {"reconstruction_activation", distribution.is("Composite") ? Node() : toNode(activationAt(distribution))},
            {"num_samples", layer["numSamples"]}};
  if (distribution.is("Composite")) {
    const std::vector<Node>& sizes = distribution["distributionSizes"].items();
    distribution.ignore("totalSize");
    Node parts = Node::list();
    for (const Object& part : distribution.children("reconstructionDistributions", "ReconstructionDistribution")) {
      if (parts.size() == sizes.size()) distribution.refuse("fewer sizes than parts");
      parts.push(Node::map({{"size", sizes[parts.size()]},
                            {"distribution", part.in(kDistributions)},
                            {"activation", toNode(activationAt(part))}}));
    }
    keys.emplace_back("reconstruction_parts", parts);
  } else if (distribution.is("LossFunctionWrapper") || distribution.is("LossWrapper")) {
    keys.emplace_back("reconstruction_loss", toNode(toLoss(distribution, "lossFunction")));
  } else {
    keys.emplace_back("reconstruction_distribution", distribution.in(kDistributions));
  }
  return onRows(weighted(layer, "variational_autoencoder", std::move(keys), kRows), from);
}

// These map outputs.

Keys lossOf(const Object& layer) { return {{"loss", toNode(toLoss(layer, "lossFn"))}}; }

MappedLayers output(const Object& layer, const Form& /*from*/) {
  return {weighted(layer, "output", lossOf(layer), kRows)};
}

MappedLayers rnnOutput(const Object& layer, const Form& /*from*/) {
  return {weighted(layer, "rnn_output", lossOf(layer), layoutOf(layer, 1))};
}

MappedLayers centerLossOutput(const Object& layer, const Form& /*from*/) {
  Keys keys = lossOf(layer);
  keys.insert(keys.end(), {{"alpha", layer["alpha"]}, {"lambda", layer["lambda"]}});
  MappedLayer mapped = weighted(layer, "center_loss_output", std::move(keys), kRows);
  forTraining(mapped, layer, [&] { layer.allowOnly("gradientCheck", false); });
  return {mapped};
}

MappedLayers ocnnOutput(const Object& layer, const Form& /*from*/) {
  // These serve the quantile that DL4J sets r to after each epoch. Its gradient leads there too.
  layer.ignore("configureR hasBias lastEpochSinceRUpdated lossFn nout windowSize");
  const Keys keys{
      {"hidden_size", layer["hiddenSize"]}, {"nu", layer["nu"]}, {"initial_r", layer.copy("initialRValue")}};
  MappedLayer mapped = withTraining({makeLayer("ocnn_output", keys),
                                     {.axes = 0, .size = layer["nin"].asInt()},
                                     {.axes = 0, .size = 1},
                                     Keeps::Nothing},
                                    layer);
  dynamic_cast<nn::TrainableLayer&>(*mapped.layer).settings().activation = activationAt(layer);
  return afterDropout(layer, std::move(mapped));
}

MappedLayers loss(const Object& layer, const char* type, const Form& form) {
  Keys keys = lossOf(layer);
  keys.emplace_back("activation", toNode(activationAt(layer)));
  layer.ignore("idropout nin nout");  // DL4J applies no dropout here.
  return {{makeLayer(type, std::move(keys)), form, form}};
}

}  // namespace

const Table<Mapper>& basicLayers() {
  static const Table<Mapper> kMappers{
      {"Dense", dense},
      {"Activation", activation},
      {"Dropout", dropout},
      {"ElementWiseMultiplication", elementWiseMultiplication},
      {"ElementWiseMult", elementWiseMultiplication},
      {"Embedding", embedding},
      {"AutoEncoder", autoEncoder},
      {"VariationalAutoencoder", variationalAutoencoder},
      {"Frozen", frozenLayer},
      {"FrozenLayerWithBackprop", frozenWithBackprop},
      {"Output", output},
      {"RnnOutput", rnnOutput},
      {"OCNNOutput", ocnnOutput},
      {"CenterLossOutput", centerLossOutput},
      {"Loss",
       [](const Object& layer, const Form& from) { return loss(layer, from.axes == 1 ? "rnn_loss" : "loss", kRows); }},
      {"RnnLoss", [](const Object& layer, const Form&) { return loss(layer, "rnn_loss", layoutOf(layer, 1)); }},
      {"CnnLoss", [](const Object& layer, const Form&) { return loss(layer, "cnn_loss", layoutOf(layer, 2)); }},
      {"Cnn3DLoss", [](const Object& layer, const Form&) { return loss(layer, "cnn3d_loss", layoutOf(layer, 3)); }},
  };
  return kMappers;
}

}  // namespace dl4cpp::interop::dl4j
