#include "dl4j/network.h"

#include <bit>
#include <ranges>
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
  std::optional<Object> conf;    ///< This holds the layer, and the network's settings once more.
  const Node* vertex = nullptr;  ///< It is set in place of a layer.
  bool frozen = false;
};

struct Outline {
  Names inputs;
  std::vector<Entry> entries;  ///< They are in the order of the flat parameters.
  Names outputs;
};

Object confOf(const Object& root, const Node& conf) {
  return Object::unnamed(root.reader(), conf, "NeuralNetConfiguration");
}

Outline outlineOfStack(const Object& root) {
  const Node* listed = root.find("inputPreProcessors");
  const auto preprocessors =
      listed ? std::optional(Object::unnamed(root.reader(), *listed, "inputPreProcessors")) : std::nullopt;
  Outline outline{.inputs = {"input"}, .outputs = {"input"}};
  for (const Node& conf : root["confs"].items()) {
    const std::string index = str(outline.entries.size());
    outline.entries.push_back({index, std::exchange(outline.outputs, {index}),
                               preprocessors ? preprocessors->find(index) : nullptr, confOf(root, conf)});
  }
  return outline;
}

/// Returns the order in which a Java HashSet yields the small integers that were added to it.
void sortLikeHashSet(std::vector<size_t>& numbers) {
  const size_t buckets = std::max<size_t>(16, std::bit_ceil((numbers.size() * 4 + 2) / 3));
  std::ranges::stable_sort(numbers, {}, [&](size_t number) { return number % buckets; });
}

/// This is Kahn's algorithm as DL4J runs it, for the files that do not store its result.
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
  const auto is = [&](std::string_view kind) {
    return root.reader().skimming([&] { return Object(root.reader(), *entry.vertex, "Vertex").is(kind); });
  };
  const auto unwrap = [&] { return Object(root.reader(), *std::exchange(entry.vertex, nullptr), "Vertex"); };
  for (; is("Frozen"); entry.frozen = true) entry.vertex = &unwrap()["underlying"];
  if (is("Preprocessor")) {
    entry.preprocessor = &unwrap()["preProcessor"];
  } else if (is("Layer")) {
    const Object vertex = unwrap();
    vertex.ignore("outputVertex");  // networkOutputs says the same.
    entry.preprocessor = vertex.find("preProcessor");
    entry.conf = confOf(root, vertex["layerConf"]);
  }
  return entry;
}

Outline outlineOfGraph(const Object& root) {
  Outline outline{.inputs = root.get<Names>("networkInputs"), .outputs = root.get<Names>("networkOutputs")};
  root.ignore("topologicalOrder");  // It has the same order by number.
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
void connect(Reader& reader, const Entry& entry, NetworkBuilder& builder, Missing& missing) {
  Names inputs = entry.inputs;
  const auto add = [&](const std::string& name, auto map) {
    const Form from = builder.form(inputs.front());
    try {
      MappedLayers chain = reader.consuming([&] { return map(from); });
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
      return mapPreprocessor({reader, *entry.preprocessor, "PreProcessor"}, from, inputs.front());
    });
  }
  if (entry.vertex) {
    add(entry.name, [&](const Form& from) { return mapVertex({reader, *entry.vertex, "Vertex"}, from); });
  }
  if (entry.conf) {
    add(entry.name, [&](const Form& from) {
      const MappedLayers chain = mapLayer(entry.conf->child("layer", "Layer"), from);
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
  if (conf.find("stepFunction")) {
    const Object step = conf.reader().skimming([&] { return conf.child("stepFunction", "StepFunction"); });
    if (!step.is("NegativeGradient") && !step.is("NegativeDefault")) missing.toTrain.insert(step.className());
  }
  // These repeat what the network or the layer says, or serve only the other algorithms.
  conf.ignore("dataType epochCount iterationCount l1ByParam l2ByParam maxNumLineSearchIterations minimize variables");
}

void readTruncation(const Object& root, nn::Architecture& model, Missing& missing) {
  root.ignore("tbpttBackLength tbpttFwdLength");
  if (root.text("backpropType") != "TruncatedBPTT") return;
  const auto length = root.get<int64_t>("tbpttFwdLength");
  model.tbpttLength = length;
  if (root.get("tbpttBackLength", length) < length) missing.toTrain.insert("a tbpttBackLength below tbpttFwdLength");
}

Translation translateRoot(const Object& root, const Node& json, const nn::InputTypes& inputTypes, Missing& missing) {
  for (const char* key : {"confs", "vertices", "networkInputs", "networkOutputs"}) {
    if (root.find(key)) requireFewVertices(root[key].size());
  }
  const Outline outline = root.find("confs") ? outlineOfStack(root) : outlineOfGraph(root);
  if (outline.entries.empty()) json.fail("the network has no layers");

  // The last of these decides.
  std::vector<Object> confs;
  if (root.find("defaultConfiguration")) confs.push_back(confOf(root, root["defaultConfiguration"]));
  for (const Entry& entry : outline.entries | std::views::reverse) {
    if (entry.conf) confs.push_back(*entry.conf);
  }
  if (!confs.empty() && confs.back().find("learningRateByParam")) {
    throw UnsupportedError("the format of a DL4J older than 1.0.0-alpha. Open and save it with a later one first.");
  }

  NetworkBuilder builder(outline.inputs);
  for (const Entry& entry : outline.entries) connect(root.reader(), entry, builder, missing);
  if (!missing.toRun.empty()) throw UnsupportedError(join(missing.toRun));

  nn::GraphConfig config{.model = builder.finish(outline.outputs, inputTypes)};
  readTruncation(root, config.model, missing);
  for (const Object& conf : confs) readSharedSettings(conf, config, missing);
  root.ignore("dataType");  // The parameters have it too.
  return {std::move(config),
          {.iteration = root.get<int64_t>("iterationCount", 0), .epoch = root.get<int64_t>("epochCount", 0)},
          builder.namesWith(&MappedLayer::hasIdleState),
          builder.namesWith(&MappedLayer::hasColumnMajorWeights),
          builder.namesWith(&MappedLayer::skipsPointwise)};
}

}  // namespace

Translation translate(const Node& json, const Releases& releases, const nn::InputTypes& inputTypes) {
  if (!json.find("confs") && !json.find("vertices")) json.fail("this is no MultiLayerNetwork and no ComputationGraph");
  Reader reader(releases);
  Missing missing;
  try {
    Translation result = reader.consuming(
        [&] { return translateRoot(Object::unnamed(reader, json, "the network"), json, inputTypes, missing); });
    const Names toTrain(missing.toTrain.begin(), missing.toTrain.end());
    if (!toTrain.empty()) makeUntrainable(result.config.model, join(toTrain));
    return result;
  } catch (UnsupportedError& error) {
    error.addContext("the model uses what dl4cpp does not have");
    throw;
  }
}

}  // namespace dl4cpp::interop::dl4j
