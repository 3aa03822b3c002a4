// This writes the layers on rows and sequences, and the wrappers.

#include "dl4j/export/layers.h"

#include "dl4cpp/nn/layers/core.h"

namespace dl4cpp::interop::dl4j {
namespace {

Node write(LayerWriter& w);

std::string capitalized(std::string name) {
  name[0] = static_cast<char>(std::toupper(name[0]));
  return name;
}

/// Layers that are built on SameDiff name their activation by an enum.
std::string upperCase(std::string name) {
  std::erase(name, '_');
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

Node lossOf(LayerWriter& w) {
  w.keys.ignore("loss");
  return javaLoss(*w.placed.layer.lossFunction(), w.placed.info.output.size);
}

Node writeOutput(LayerWriter& w) {
  JavaFields fields{{"lossFn", lossOf(w)}, {"hasBias", w.keys["has_bias"]}};
  if (!w.placed.info.output.isSequence()) return w.onRows(w.weighted("layers.OutputLayer", fields));
  if (!w.input().isSequence()) w.keys.refuse("an input that is no sequence");
  fields.emplace_back("rnnDataFormat", "NCW");
  return w.weighted("layers.RnnOutputLayer", fields);
}

Node writeLoss(LayerWriter& w) {
  static constexpr std::array kNames{"LossLayer", "RnnLossLayer", "CnnLossLayer", "Cnn3DLossLayer"};
  const size_t axes = w.placed.info.output.extent.size();
  if (axes > 0 && std::cmp_not_equal(axes, w.axes())) w.keys.refuse("an input that is no sequence");
  Node layer = confObject(str("layers.", kNames.at(axes)), {{"lossFn", lossOf(w)},
                                                            {"activationFn", w.activation()},
                                                            {"dataFormat", axes == 3 ? "NCDHW" : Node()},
                                                            {"rnnDataFormat", axes == 1 ? "NCW" : Node()}});
  addTraining(layer, {.updater = nn::NoOp()}, {});
  return axes == 0 ? w.onRows(layer) : layer;
}

Node recurrent(LayerWriter& w, std::string_view name, JavaFields fields) {
  w.keys.ignore("masked_step weight_init_recurrent");
  if (w.placed.inputs.size() > 1 || !w.input().isSequence()) w.keys.refuse("other inputs than one sequence");
  fields.emplace_back("rnnDataFormat", "NCW");
  return w.weighted(name, std::move(fields));
}

Node writeLstm(LayerWriter& w) {
  return recurrent(
      w, w.keys.type() == "lstm" ? "layers.LSTM" : "layers.GravesLSTM",
      {{"gateActivationFn", w.activation("gate_activation")}, {"forgetGateBiasInit", w.keys["forget_gate_bias_init"]}});
}

Node attention(LayerWriter& w, std::string_view name, JavaFields fields = {}) {
  const Node heads = w.keys["n_heads"];
  const Node size = w.keys["head_size"];
  if (!w.input().isSequence()) w.keys.refuse("an input that is no sequence");
  if (w.keys["project_input"] == false && heads != 1) w.keys.refuse("several heads and no projections");
  fields.insert(fields.end(), {{"nin", w.keys["n_in"]},
                               {"nout", w.keys["n_out"]},
                               {"nheads", heads},
                               {"headSize", size.isNull() ? Node(w.keys["n_out"].asInt() / heads.asInt()) : size},
                               {"projectInput", w.keys["project_input"]}});
  if (w.keys.type() != "recurrent_attention" && w.keys["activation"] != "identity") w.keys.refuse("an activation");
  return w.onSameDiff(name, std::move(fields));
}

Node writeMultiHeadAttention(LayerWriter& w) {
  if (w.placed.inputs.size() != 3) w.keys.refuse("two inputs");
  Node vertex = attention(
      w, "graph.AttentionVertex",
      {{"ninQueries", w.input().size}, {"ninKeys", w.placed.inputs[1].size}, {"ninValues", w.placed.inputs[2].size}});
  if (vertex.find("idropout") != nullptr || vertex.find("constraints") != nullptr)
    w.keys.refuse("dropout or constraints");
  vertex.erase("nin");
  return vertex;
}

Node distributionOf(const Node& kind, const Node& activation) {
  const Node function = activation.isNull() ? Node(kind == "bernoulli" ? "sigmoid" : "identity") : activation;
  return confObject(str("layers.variational.", capitalized(kind.asString()), "ReconstructionDistribution"),
                    {{"activationFn", javaActivation(fromNode<nn::Activation>(function))}});
}

Node writeVariational(LayerWriter& w) {
  Node distribution;
  if (const Node loss = w.keys["reconstruction_loss"]; !loss.isNull()) {
    distribution = confObject("layers.variational.LossFunctionWrapper",
                              {{"activationFn", w.activation("reconstruction_activation")},
                               {"lossFunction", javaLoss(fromNode<nn::Loss>(loss), w.keys["n_in"].asInt())}});
  } else if (const Node parts = w.keys["reconstruction_parts"]; parts.size() > 0) {
    Node sizes = Node::list();
    Node kinds = Node::list();
    for (const Node& part : parts.items()) {
      sizes.push(part.at("size"));
      kinds.push(
          distributionOf(part.at("distribution"), part.find("activation") != nullptr ? part.at("activation") : Node()));
    }
    distribution = confObject(
        "layers.variational.CompositeReconstructionDistribution",
        {{"distributionSizes", sizes}, {"reconstructionDistributions", kinds}, {"totalSize", w.keys["n_in"]}});
  } else {
    distribution = distributionOf(w.keys["reconstruction_distribution"], w.keys["reconstruction_activation"]);
  }
  return w.onRows(
      w.weighted("layers.variational.VariationalAutoencoder", {{"encoderLayerSizes", w.keys["encoder_layer_sizes"]},
                                                               {"decoderLayerSizes", w.keys["decoder_layer_sizes"]},
                                                               {"pzxActivationFn", w.activation("pzx_activation")},
                                                               {"numSamples", w.keys["num_samples"]},
                                                               {"outputDistribution", distribution}}));
}

Node writeAutoEncoder(LayerWriter& w) {
  static const Table<const char*> kLosses{{"mse", "MSE"}, {"xent", "XENT"},     {"l1", "L1"},
                                          {"l2", "L2"},   {"mcxent", "MCXENT"}, {"mae", "MEAN_ABSOLUTE_ERROR"}};
  const Node loss = w.keys["loss"];
  const auto* name =
      lookUp(kLosses, loss.isMap() ? (loss.size() == 1 ? loss.at("type").asString() : "") : loss.asString());
  if (name == nullptr) w.keys.refuse(str("the loss ", loss));
  return w.onRows(
      w.weighted("layers.AutoEncoder", {{"corruptionLevel", w.keys["corruption_level"]}, {"lossFunction", *name}}));
}

Node writeFrozen(LayerWriter& w) {
  Node layer = w.wrapped(w.input());
  if (layer.at("@class").asString().ends_with("Vertex") || w.placed.info.numParams == 0) {
    return w.placed.info.numParams == 0 ? layer : confObject("graph.FrozenVertex", {{"underlying", layer}});
  }
  // The plain wrapper passes no gradient on. The other keeps state for any updater that has some.
  if (!w.placed.followsTrained && w.placed.layer.lossFunction() == nullptr)
    return confObject("layers.misc.FrozenLayer", {{"layer", layer}});
  // DL4J writes it under one key, and needs the other to read it.
  return confObject("layers.misc.FrozenLayerWithBackprop", {{"layer", layer}, {"underlying", layer}});
}

bool wrapsNothing(const LayerWriter& w) {
  return w.placed.info.numParams == 0 && w.placed.layer.outputActivation().value_or(nn::Activation()).isIdentity() &&
         dynamic_cast<const nn::ActivationLayer*>(&w.placed.layer.innermost()) != nullptr;
}

Node writeLastTimeStep(LayerWriter& w) {
  if (!wrapsNothing(w)) return confObject("layers.recurrent.LastTimeStep", {{"underlying", w.wrapped(w.input())}});
  w.keys.ignore("layer");
  return confObject("graph.rnn.LastTimeStepVertex",
                    {{"maskArrayInputName", w.placed.sequence.empty() ? Node() : w.placed.sequence}});
}

Node writeBidirectional(LayerWriter& w) {
  Node layer = w.wrapped(w.input());
  OwnKeys cell(dynamic_cast<const nn::WrapperLayer&>(w.placed.layer).inner(), nn::Layer::registry());
  if (!w.placed.info.output.isSequence()) w.keys.refuse("a layer inside that gives no sequence");
  if (cell.type().ends_with("lstm") && cell["masked_step"] != "ignore") {
    if (cell.type() == "graves_lstm" && w.keys["mode"] == "add") {
      layer.set("@class", confObject("layers.GravesBidirectionalLSTM").at("@class"));
      return layer;
    }
    w.notes.insert("DL4J's bidirectional LSTM also reads masked steps, so its results differ on padded sequences.");
  }
  return confObject("layers.recurrent.Bidirectional",
                    {{"fwd", layer}, {"bwd", layer}, {"mode", upperCase(w.keys["mode"].asString())}});
}

Node dropping(const nn::Dropout& dropout) {
  Node layer = confObject("layers.DropoutLayer", {{"activationFn", javaActivation({})}});
  addTraining(layer, {.dropout = dropout, .updater = nn::NoOp()}, {});
  return layer;
}

Node writeDropout(LayerWriter& w) {
  Node dropout = Node::map();
  for (const char* key : {"drop_rate", "keep_probability", "dropout_type", "noise_stddev"})
    dropout.set(key, w.keys[key]);
  return dropping(fromNode<nn::Dropout>(dropout));
}

/// M2.1 has a LearnedSelfAttentionLayer and a SimpleRnn with layer normalisation, but fails to run them.
const Table<WriteLayer>& basicWriters() {
  using W = LayerWriter;
  static const Table<WriteLayer> kWriters{
      {"dense",
       [](W& w) {
         return w.onRows(w.weighted("layers.DenseLayer",
                                    {{"hasBias", w.keys["has_bias"]}, {"hasLayerNorm", w.keys["has_layer_norm"]}}));
       }},
      {"element_wise_multiplication",
       [](W& w) { return w.onRows(w.weighted("layers.misc.ElementWiseMultiplicationLayer")); }},
      {"activation", [](W& w) { return confObject("layers.ActivationLayer", {{"activationFn", w.activation()}}); }},
      {"dropout", writeDropout},
      {"gaussian_noise", [](W& w) { return dropping({.noiseStddev = w.keys["stddev"].asDouble()}); }},
      {"embedding", [](W& w) { return w.weighted("layers.EmbeddingLayer", {{"hasBias", w.keys["has_bias"]}}); }},
      {"embedding_sequence",
       [](W& w) {
         return w.weighted("layers.EmbeddingSequenceLayer",
                           {{"hasBias", w.keys["has_bias"]}, {"inferInputLength", true}, {"outputFormat", "NCW"}});
       }},
      {"autoencoder", writeAutoEncoder},
      {"variational_autoencoder", writeVariational},
      {"output", writeOutput},
      {"rnn_output", writeOutput},
      {"center_loss_output",
       [](W& w) {
         w.notes.insert("DL4J moves the centres of a center_loss_output by another rule.");
         return w.onRows(w.weighted("layers.CenterLossOutputLayer",
                                    {{"lossFn", lossOf(w)}, {"alpha", w.keys["alpha"]}, {"lambda", w.keys["lambda"]}}));
       }},
      {"ocnn_output",
       [](W& w) {
         w.notes.insert(
             "DL4J gives the layers before an ocnn_output other gradients, and sets its r anew after each epoch.");
         return w.onRows(w.trained("ocnn.OCNNOutputLayer", {{"nin", w.input().elements()},
                                                            {"hiddenSize", w.keys["hidden_size"]},
                                                            {"nu", w.keys["nu"]},
                                                            {"initialRValue", w.keys["initial_r"]},
                                                            {"configureR", false},
                                                            {"windowSize", 10'000},
                                                            {"activationFn", w.activation()}}));
       }},
      {"loss", writeLoss},
      {"rnn_loss", writeLoss},
      {"cnn_loss", writeLoss},
      {"cnn3d_loss", writeLoss},
      {"simple_rnn", [](W& w) { return recurrent(w, "layers.recurrent.SimpleRnn", {}); }},
      {"lstm", writeLstm},
      {"graves_lstm", writeLstm},
      {"self_attention", [](W& w) { return attention(w, "layers.SelfAttentionLayer"); }},
      {"recurrent_attention",
       [](W& w) {
         return attention(w, "layers.RecurrentAttentionLayer",
                          {{"hasBias", w.keys["has_bias"]}, {"activation", w.enumActivation()}});
       }},
      {"multi_head_attention", writeMultiHeadAttention},
      {"frozen", writeFrozen},
      {"bidirectional", writeBidirectional},
      {"last_time_step", writeLastTimeStep},
      {"time_distributed",
       [](W& w) {
         if (!w.input().isSequence()) w.keys.refuse("steps that are images");
         return w.onRows(w.wrapped(nn::InputType::feedForward(w.input().size)));
       }},
      {"mask", [](W&) { return confObject("layers.util.MaskLayer"); }},
      {"repeat_vector",
       [](W& w) {
         return confObject(
             "layers.misc.RepeatVector",
             {{"n", w.keys["repeats"]}, {"dataFormat", "NCW"}, {"nin", w.input().size}, {"nout", w.input().size}});
       }},
  };
  return kWriters;
}

Node write(LayerWriter& w) {
  for (const Table<WriteLayer>* table : {&basicWriters(), &spatialWriters(), &vertexWriters()}) {
    const WriteLayer* writer = lookUp(*table, w.keys.type());
    if (writer == nullptr) continue;
    Node layer = (*writer)(w);
    w.keys.requireAllTaken();
    return layer;
  }
  throw UnsupportedError(w.keys.type());
}

}  // namespace

Node LayerWriter::activation(const char* key) {
  const Node given = keys[key];
  const nn::Activation function = given.isNull() ? nn::Activation() : fromNode<nn::Activation>(given);
  const bool isOnRows = placed.info.output.extent.empty() || keys.type() == "dense" || input().extent.empty();
  if (!function.isElementwise() && !isOnRows && placed.layer.lossFunction() == nullptr)
    keys.refuse(str("a ", toString(function), " over its channels"));
  if (function.kind == nn::Activation::RRelu) keys.refuse("rrelu, whose formula differs there");
  return javaActivation(function);
}

Node LayerWriter::enumActivation() {
  const Node name = keys["activation"];
  if (activation().size() > 1 || name.isMap() || name == "leaky_relu") keys.refuse(str("the activation ", name));
  return upperCase(name.asString());
}

Node LayerWriter::trained(std::string_view name, JavaFields fields) {
  Node layer = confObject(name, std::move(fields));
  nn::Settings settings = dynamic_cast<const nn::TrainableLayer&>(placed.layer).settings();
  if (placed.info.frozen) settings = {.updater = nn::NoOp()};
  addTraining(layer, settings, placed.info.parameters);
  Fields training;
  settings.dropout.fields(training);
  settings.trainingFields(training);
  const Node schema = training.schema();
  for (const Node& key : schema.at("properties").entries()) keys.ignore(key.key());
  return layer;
}

Node LayerWriter::weighted(std::string_view name, JavaFields fields) {
  fields.insert(fields.end(),
                {{"nin", keys["n_in"]}, {"nout", placed.info.output.size}, {"activationFn", activation()}});
  if (const Node units = keys["n_out"]; !units.isNull()) fields[fields.size() - 2].second = units;
  return trained(name, std::move(fields));
}

Node LayerWriter::onSameDiff(std::string_view name, JavaFields fields) {
  if (!placed.info.frozen) notes.insert(str("DL4J doubles the gradients of a ", keys.type(), " layer."));
  fields.emplace_back("weightInit", "XAVIER");
  return trained(name, std::move(fields));
}

Node LayerWriter::wrapped(const nn::InputType& inner) {
  keys.ignore("layer");
  Placed inside{dynamic_cast<const nn::WrapperLayer&>(placed.layer).inner(), placed.inputs, placed.info,
                placed.sequence};
  inside.inputs[0] = inner;
  LayerWriter writer(inside, notes);
  Node layer = write(writer);
  const bool passesThrough = keys.type() == "frozen";
  if (!passesThrough && (!writer.preprocessor.isNull() || !writer.trailers.empty() ||
                         layer.at("@class").asString().ends_with("Vertex"))) {
    keys.refuse(str("such a ", writer.keys.type(), " inside"));
  }
  preprocessor = writer.preprocessor;
  trailers = writer.trailers;
  return layer;
}

Node LayerWriter::onRows(Node layer) {
  if (axes() > 1) preprocessor = flattening(input());
  if (axes() != 1) return layer;
  if (!placed.info.output.isSequence()) keys.refuse("a sequence that it flattens");
  // DL4J's TimeDistributed would put a mask's values on the wrong steps.
  preprocessor = confObject("preprocessor.RnnToFeedForwardPreProcessor", {{"rnnDataFormat", "NCW"}});
  const Node back = confObject("preprocessor.FeedForwardToRnnPreProcessor", {{"rnnDataFormat", "NCW"}});
  trailers.push_back(confObject("graph.PreprocessorVertex", {{"preProcessor", back}}));
  return layer;
}

std::vector<Node> javaVertices(const Placed& placed, Notes& notes) {
  LayerWriter writer(placed, notes);
  std::vector<Node> chain{write(writer)};
  chain.insert(chain.end(), writer.trailers.begin(), writer.trailers.end());
  for (Node& node : chain) {
    if (node.at("@class").asString().ends_with("Vertex")) continue;
    node = confObject("graph.LayerVertex", {{"layerConf", Node::map({{"layer", node}})},
                                            {"preProcessor", std::exchange(writer.preprocessor, {})}});
  }
  return chain;
}

}  // namespace dl4cpp::interop::dl4j
