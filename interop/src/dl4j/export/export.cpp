#include <algorithm>
#include <map>
#include <ranges>

#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/nn/layers/convolution.h"
#include "dl4j/export/binary.h"
#include "dl4j/export/java.h"

namespace dl4cpp::interop {
namespace dl4j {
namespace {

/// Returns the network with training settings that DL4J has, and in a dtype that it trains in.
nn::ComputationGraph loweredNetwork(const nn::ComputationGraph& net, Notes& notes) {
  nn::GraphConfig config = net.config().resolved();
  nn::Clock now = net.clock();
  now.share = 1;
  config.model.defaults = {};
  if (nd::isHalf(config.dataType)) config.dataType = nd::DataType::Float32;
  for (nn::Vertex& vertex : config.model.layers) {
    auto* layer = dynamic_cast<nn::TrainableLayer*>(&vertex.layer->innermost());
    if (layer != nullptr) lowerTraining(layer->settings(), now, notes);
  }
  nn::ComputationGraph lowered(config, net.paramTable());
  const nn::NamedTensors kept = net.updaterStateTable();
  nn::NamedTensors state = lowered.updaterStateTable();
  for (auto& [name, values] : state) values = kept.contains(name) ? kept.at(name) : values;

  // Since M1 the weights of a 1D convolution are column-major.
  const auto toColumnMajor = [](const nd::Tensor& w) { return w.permute({2, 1, 0}).dup().reshape(w.shape()); };
  for (const nn::Vertex& vertex : config.model.layers) {
    if (dynamic_cast<const nn::Conv1D*>(&vertex.layer->innermost()) == nullptr) continue;
    for (const nn::Parameter& parameter :
         std::ranges::find(lowered.layers(), vertex.name, &nn::LayerInfo::name)->parameters) {
      if (parameter.shape.size() != 3) continue;
      const std::string name = str(vertex.name, '_', parameter.name);
      lowered.setParam(name, toColumnMajor(net.getParam(name)));
      for (auto& [key, values] : state) values = key.substr(0, key.rfind('_')) == name ? toColumnMajor(values) : values;
    }
  }
  lowered.setUpdaterStateTable(state);
  return lowered;
}

/// Writes the vertices in the order of the flat parameters, which is then DL4J's too.
class ConfigurationWriter {
 public:
  ConfigurationWriter(const nn::ComputationGraph& net, const nn::Progress& progress, Notes& notes)
      : net_(net), model_(net.config().model), progress_(progress), notes_(notes) {}

  Node write() {
    for (const auto& [name, type] : model_.inputs) {
      if (type.channelsLast && !type.extent.empty()) missing_.push_back(str("channels last (input ", quote(name), ')'));
      values_[name] = {name, type, type.isSequence() ? name : ""};
      order_.push_back(name);
    }
    if (!model_.channelsLastOutputs.empty())
      missing_.push_back(str("channels last (outputs ", model_.channelsLastOutputs, ')'));
    for (const nn::LayerInfo& layer : net_.layers())
      add(*std::ranges::find(model_.layers, layer.name, &nn::Vertex::name), layer);
    if (!missing_.empty()) throw UnsupportedError(str("DL4J lacks what this model uses: ", join(missing_), '.'));

    Node outputs = Node::list();
    for (const std::string& name : model_.outputs) outputs.push(values_.at(name).vertex);
    return Node::map({{"backpropType", model_.tbpttLength ? "TruncatedBPTT" : "Standard"},
                      {"tbpttFwdLength", model_.tbpttLength.value_or(20)},
                      {"tbpttBackLength", model_.tbpttLength.value_or(20)},
                      {"dataType", dataType()},
                      {"defaultConfiguration", withSharedSettings(Node::map())},
                      {"epochCount", progress_.epoch},
                      {"iterationCount", progress_.iteration},
                      {"cacheMode", "NONE"},
                      {"inferenceWorkspaceMode", "ENABLED"},
                      {"trainingWorkspaceMode", "ENABLED"},
                      {"validateOutputLayerConfig", false},
                      {"networkInputs", Node::listOf(std::views::keys(model_.inputs))},
                      {"networkOutputs", outputs},
                      {"topologicalOrder", Node::listOf(std::views::iota(size_t{0}, order_.size()))},
                      {"topologicalOrderStr", Node::listOf(order_)},
                      {"vertexInputs", vertexInputs_},
                      {"vertices", vertices_}});
  }

 private:
  /// What an input or a layer of ours has become.
  struct Value {
    std::string vertex;
    nn::InputType type;
    std::string sequence;
    bool isTrained = false;  ///< It depends on a parameter that is trained.
  };

  void add(const nn::Vertex& vertex, const nn::LayerInfo& info) {
    Placed placed{*vertex.layer, {}, info};
    std::vector<std::string> inputs;
    for (const std::string& name : vertex.inputs) {
      const Value& input = values_.at(name);
      placed.inputs.push_back(input.type);
      placed.followsTrained |= input.isTrained;
      if (placed.sequence.empty()) placed.sequence = input.sequence;
      inputs.push_back(input.vertex);
    }
    Value& value = values_[vertex.name] = {vertex.name, info.output, info.output.isSequence() ? placed.sequence : "",
                                           placed.followsTrained || (info.numParams > 0 && !info.frozen)};
    try {
      if (!vertex.ties.empty()) throw UnsupportedError("tied parameters");
      for (Node& java : javaVertices(placed, notes_)) {
        while (vertices_.find(value.vertex) != nullptr || (value.vertex != vertex.name && isOurs(value.vertex)))
          value.vertex += "_after";
        // That vertex names the sequence whose length it takes.
        if (java.find("inputName") != nullptr) inputs.resize(1);
        if (Node* conf = java.find("layerConf")) {
          conf->find("layer")->set("layerName", value.vertex);
          java.set("layerConf", withSharedSettings(*conf));
          // DL4J goes by this list, and not by a BatchNorm's useLogStd.
          if (std::ranges::count(info.parameters, "var", &nn::Parameter::name) > 0 && value.vertex == vertex.name) {
            java.find("layerConf")->set("variables", Node::list({"var"}));
          }
          java.set("outputVertex", std::ranges::count(model_.outputs, vertex.name) > 0);
        }
        vertices_.append(value.vertex, java);
        vertexInputs_.append(value.vertex, Node::listOf(std::exchange(inputs, {value.vertex})));
        order_.push_back(value.vertex);
      }
    } catch (const UnsupportedError& error) {
      missing_.push_back(str(error.message(), " (layer ", quote(vertex.name), ')'));
    }
  }

  bool isOurs(const std::string& name) const {
    return values_.contains(name) || std::ranges::count(model_.layers, name, &nn::Vertex::name) > 0;
  }

  const char* dataType() const { return net_.dataType() == nd::DataType::Float64 ? "DOUBLE" : "FLOAT"; }

  Node withSharedSettings(Node conf) const {
    const JavaFields shared{{"dataType", dataType()},
                            {"seed", static_cast<int64_t>(net_.config().seed)},
                            {"miniBatch", model_.miniBatch},
                            {"optimizationAlgo", "STOCHASTIC_GRADIENT_DESCENT"},
                            {"minimize", true},
                            {"maxNumLineSearchIterations", 5},
                            {"cacheMode", "NONE"},
                            {"variables", Node::list()}};
    for (const auto& [key, setting] : shared) conf.set(key, setting);
    return conf;
  }

  const nn::ComputationGraph& net_;
  const nn::Architecture& model_;
  nn::Progress progress_;
  Notes& notes_;
  std::map<std::string, Value> values_;
  std::vector<std::string> order_;
  Node vertices_ = Node::map();
  Node vertexInputs_ = Node::map();
  std::vector<std::string> missing_;
};

void noteSignature(const data::Signature& signature, Notes& notes) {
  for (const data::InputSignature& input : signature.inputs) {
    if (!input.columns.empty() || !input.vocabulary.empty()) {
      notes.insert(
          "DL4J's file has no place for columns, categories or characters. Give it the numbers that they are encoded "
          "as, in the order that `summary` shows.");
    } else if (input.shape.size() == 3 && input.shape[0] == 3 && input.image.order != data::ChannelOrder::Bgr) {
      notes.insert("The model takes red first, and DL4J's image loaders give blue first.");
    }
  }
  for (const data::OutputSignature& output : signature.outputs) {
    if (output.threshold || output.temperature)
      notes.insert("DL4J's file has no place for the threshold or the calibration.");
  }
}

}  // namespace
}  // namespace dl4j

std::vector<std::string> exportDl4j(const nn::ComputationGraph& network, const std::filesystem::path& file,
                                    const std::optional<data::Signature>& given) {
  dl4j::Notes notes;
  const nn::ComputationGraph net = dl4j::loweredNetwork(network, notes);
  std::vector<std::pair<std::string, std::string>> entries{
      {"configuration.json", toJson(dl4j::ConfigurationWriter(net, network.progress(), notes).write())}};
  if (net.numParams() == 0) throw UnsupportedError("DL4J cannot open a network that has no parameters.");
  entries.emplace_back("coefficients.bin", dl4j::encodeArray(net.params()));
  if (const nd::Tensor state = net.updaterState(); state.size() > 0)
    entries.emplace_back("updaterState.bin", dl4j::encodeArray(state));
  if (given || network.preprocessing()) {
    const data::Signature& signature = given ? *given : network.preprocessing()->signature();
    dl4j::noteSignature(signature, notes);
    if (std::string bytes = dl4j::encodeNormalizer(signature, net); !bytes.empty())
      entries.emplace_back("normalizer.bin", std::move(bytes));
  }
  writeZip(file, entries);
  return {notes.begin(), notes.end()};
}

}  // namespace dl4cpp::interop
