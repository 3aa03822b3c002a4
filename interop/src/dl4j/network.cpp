#include "dl4j/network.h"

#include <bit>
#include <set>

#include "dl4j/network_builder.h"
#include "unavailable.h"

namespace dl4cpp::interop::dl4j {
namespace {

using Names = std::vector<std::string>;

/// This is a layer or vertex of either kind of network.
struct Entry {
  std::string name;
  Names inputs;
  const Node* preprocessor = nullptr;
  const Node* conf = nullptr;    ///< This holds the layer, and the network's settings once more.
  const Node* vertex = nullptr;  ///< It is set in place of a layer.
  bool frozen = false;
};

struct Outline {
  Names inputs;
  std::vector<Entry> entries;  ///< They are in the order of the flat parameters.
  Names outputs;
};

Outline outlineOfStack(const Object& root) {
  const Node* preprocessors = root.find("inputPreProcessors");
  Outline outline{.inputs = {"input"}, .outputs = {"input"}};
  for (const Node& conf : root["confs"].items()) {
    const std::string index = str(outline.entries.size());
    const Node* preprocessor = preprocessors ? Object(*preprocessors).find(index) : nullptr;
    outline.entries.push_back({index, std::exchange(outline.outputs, {index}), preprocessor, &conf});
  }
  return outline;
}

/// Returns the order in which a Java HashSet yields the small integers that were added to it.
void sortLikeHashSet(std::vector<size_t>& numbers) {
  const size_t buckets = std::max<size_t>(16, std::bit_ceil((numbers.size() * 4 + 2) / 3));
  std::ranges::stable_sort(numbers, {}, [&](size_t number) { return number % buckets; });
}

/// This is kahn's algorithm as DL4J runs it, for the files that do not store its result.
Names topologicalOrder(const Object& root, Names names) {
  const size_t inputCount = names.size();
  for (const Node& vertex : root["vertices"].entries()) names.push_back(vertex.key());
  std::map<std::string, std::vector<size_t>> readers;
  std::vector<size_t> waiting(names.size());
  for (size_t i = inputCount; i < names.size(); ++i) {
    const auto inputs = fromNode<Names>(root["vertexInputs"].at(names[i]));
    for (const std::string& input : std::set(inputs.begin(), inputs.end())) {
      readers[input].push_back(i);
      ++waiting[i];
    }
  }

  Names order(names.begin(), names.begin() + inputCount);
  for (size_t next = 0; next < order.size(); ++next) {
    std::vector<size_t> successors = std::move(readers[order[next]]);
    sortLikeHashSet(successors);
    for (const size_t successor : successors) {
      if (--waiting[successor] == 0) order.push_back(names[successor]);
    }
  }
  return order;
}

Entry entryOfVertex(const std::string& name, const Object& root) {
  Entry entry{name, fromNode<Names>(root["vertexInputs"].at(name))};
  if (entry.inputs.empty()) root["vertexInputs"].at(name).fail(str("vertex ", quote(name), " has no input"));
  entry.vertex = &root["vertices"].at(name);
  while (Object(*entry.vertex, "Vertex").is("Frozen")) {
    entry.vertex = &Object(*entry.vertex, "Vertex")["underlying"];
    entry.frozen = true;
  }
  if (const Object vertex(*entry.vertex, "Vertex"); vertex.is("Layer") || vertex.is("Preprocessor")) {
    entry.preprocessor = vertex.is("Layer") ? vertex.find("preProcessor") : &vertex["preProcessor"];
    entry.conf = vertex.is("Layer") ? &vertex["layerConf"] : nullptr;
    entry.vertex = nullptr;
  }
  return entry;
}

Outline outlineOfGraph(const Object& root) {
  Outline outline{.inputs = root.get<Names>("networkInputs"), .outputs = root.get<Names>("networkOutputs")};
  const Node* stored = root.find("topologicalOrderStr");
  std::set<std::string> earlier(outline.inputs.begin(), outline.inputs.end());
  for (const std::string& name : stored ? fromNode<Names>(*stored) : topologicalOrder(root, outline.inputs)) {
    if (earlier.contains(name)) continue;
    Entry entry = entryOfVertex(name, root);
    if (!std::ranges::all_of(entry.inputs, [&](const std::string& input) { return earlier.contains(input); })) break;
    earlier.insert(name);
    outline.entries.push_back(std::move(entry));
  }
  if (outline.entries.size() != root["vertices"].size()) {
    root["vertices"].fail("some vertices form a cycle, or read a vertex that is not there");
  }
  return outline;
}

/// This lists what a model needs and dl4cpp lacks.
struct Missing {
  Names toRun;
  std::set<std::string> toTrain;
};

/// Adds the entry, or notes what it needs that we lack and carries on, so that one message can name all of that.
void connect(const Entry& entry, NetworkBuilder& builder, Missing& missing) {
  Names inputs = entry.inputs;
  const auto add = [&](const std::string& name, auto map) {
    const Form from = builder.form(inputs.front());
    try {
      MappedLayers chain = map(from);
      for (const MappedLayer& mapped : chain) {
        if (!mapped.missing.empty()) missing.toTrain.insert(mapped.missing);
      }
      builder.add(name, std::move(chain), inputs);
    } catch (const UnsupportedError& error) {
      missing.toRun.push_back(str(error.what(), " (layer ", quote(entry.name), ")"));
      builder.add(name, {{.keeps = Keeps::Nothing}}, inputs);
    }
    inputs = {name};
  };

  if (entry.preprocessor) {
    add(entry.conf ? entry.name + "_preprocessor" : entry.name, [&](const Form& from) {
      return mapPreprocessor(Object(*entry.preprocessor, "PreProcessor"), from, inputs.front());
    });
  }
  if (entry.vertex) add(entry.name, [&](const Form& from) { return mapVertex(Object(*entry.vertex, "Vertex"), from); });
  if (entry.conf) {
    add(entry.name, [&](const Form& from) {
      const MappedLayers chain = mapLayer(Object(Object(*entry.conf)["layer"], "Layer"), from);
      return entry.frozen ? frozen(chain) : chain;
    });
  }
}

/// DL4J repeats the settings of the whole network in every layer's conf.
void readSharedSettings(const Object& conf, nn::GraphConfig& config, Missing& missing) {
  config.seed = conf.get<int64_t>("seed", 0);
  config.model.miniBatch = conf.get("miniBatch", true);

  const auto algorithm = conf.get<std::string>("optimizationAlgo", "STOCHASTIC_GRADIENT_DESCENT");
  if (algorithm != "STOCHASTIC_GRADIENT_DESCENT") missing.toTrain.insert(algorithm);
  if (!conf.get("minimize", true)) missing.toTrain.insert("minimize(false)");
}

}  // namespace

Translation translate(const Node& json, const nn::InputTypes& inputTypes) {
  const Object root(json);
  if (!root.find("confs") && !root.find("vertices")) json.fail("this is no MultiLayerNetwork and no ComputationGraph");
  for (const char* key : {"confs", "vertices", "networkInputs", "networkOutputs"}) {
    if (root.find(key)) requireFewVertices(root[key].size());
  }
  const Outline outline = root.find("confs") ? outlineOfStack(root) : outlineOfGraph(root);

  if (outline.entries.empty()) json.fail("the network has no layers");
  const auto layer = std::ranges::find_if(outline.entries, [](const Entry& entry) { return entry.conf != nullptr; });
  if (layer != outline.entries.end() && Object(*layer->conf).find("learningRateByParam")) {
    throw UnsupportedError("a DL4J older than 1.0.0-alpha saved this model. Open and save it with a later one first.");
  }

  NetworkBuilder builder(outline.inputs);
  Missing missing;
  for (const Entry& entry : outline.entries) connect(entry, builder, missing);
  if (!missing.toRun.empty()) {
    throw UnsupportedError("the model uses what dl4cpp does not have: " + join(missing.toRun));
  }

  nn::GraphConfig config{.model = builder.finish(outline.outputs, inputTypes)};
  if (root.text("backpropType") == "TruncatedBPTT") config.model.tbpttLength = root["tbpttFwdLength"].asInt();
  if (layer != outline.entries.end()) readSharedSettings(Object(*layer->conf), config, missing);
  if (!missing.toTrain.empty())
    makeUntrainable(config.model, join(Names(missing.toTrain.begin(), missing.toTrain.end())));
  return {std::move(config), builder.withIdleState()};
}

}  // namespace dl4cpp::interop::dl4j
