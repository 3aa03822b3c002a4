#include "network/topology.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <set>

#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/subnetwork.h"
#include "dl4cpp/nn/layers/training.h"
#include "network/layer_error.h"
#include "network/setup.h"

namespace dl4cpp::nn {
namespace {

/// Maps a name to its value's number.
class Names {
 public:
  explicit Names(const Architecture& model) {
    for (const auto& input : model.inputs) add(input.first);
    for (const Vertex& vertex : model.layers) within(vertex, [&] { add(vertex.name); });
  }

  /// `key` is the config's key that gives the name.
  size_t find(const std::string& name, std::string_view key) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) throw KeyError(key, unknownName("layer or input", name, all_));
    return found->second;
  }

  /// Finds a name in one of the model's own lists.
  size_t findListed(const std::string& name, std::string_view key) const {
    return withContext([&] { return key; }, [&] { return find(name, key); });
  }

 private:
  void add(const std::string& name) {
    if (!numbers_.emplace(name, all_.size()).second)
      throw KeyError("name", str("the name ", quote(name), " is used twice."));
    all_.push_back(name);
  }

  std::map<std::string, size_t> numbers_;
  std::vector<std::string> all_;
};

/// DL4J visits a vertex's readers as Java's HashSet lists them: by their number modulo the size of its table.
void sortAsJava(std::vector<size_t>& values) {
  const size_t table = std::max<size_t>(16, std::bit_ceil((values.size() * 4 + 2) / 3));
  std::ranges::stable_sort(values, {}, [&](size_t value) { return value % table; });
}

/// Gives the vertices, breadth first from the inputs.
std::vector<size_t> breadthFirst(const Topology& topology) {
  const size_t inputs = topology.numInputs();
  std::vector<std::vector<size_t>> readers(inputs + topology.sources.size());
  std::vector<size_t> waiting(topology.sources.size());
  for (size_t vertex = 0; vertex < topology.sources.size(); ++vertex) {
    for (const size_t source : topology.sources[vertex]) {
      if (!readers[source].empty() && readers[source].back() == inputs + vertex) continue;
      readers[source].push_back(inputs + vertex);
      ++waiting[vertex];
    }
  }

  std::vector<size_t> order;
  for (size_t next = 0; next < inputs + order.size(); ++next) {
    std::vector<size_t>& values = readers[next < inputs ? next : inputs + order[next - inputs]];
    sortAsJava(values);
    for (const size_t value : values) {
      if (--waiting[value - inputs] == 0) order.push_back(value - inputs);
    }
  }
  if (order.size() == waiting.size()) return order;
  const auto stuck = std::ranges::find_if(waiting, [](size_t count) { return count > 0; }) - waiting.begin();
  failIn(topology.config.model.layers[stuck], "inputs", "its inputs lead round in a circle.");
}

std::vector<size_t> givenOrder(const Topology& topology, const Names& names) {
  std::vector<size_t> order;
  std::vector<bool> done(topology.numInputs() + topology.sources.size());
  std::fill_n(done.begin(), topology.numInputs(), true);
  bool valid = true;
  for (const std::string& name : topology.config.model.parameterOrder) {
    const size_t value = names.findListed(name, "parameter_order");
    if (value < topology.numInputs()) continue;
    order.push_back(value - topology.numInputs());
    valid =
        valid && !done[value] && std::ranges::all_of(topology.sources[order.back()], [&](size_t i) { return done[i]; });
    done[value] = true;
  }
  if (!valid || order.size() != topology.sources.size()) {
    throw InputError("parameter_order must list every layer once, after the layers that it reads.");
  }
  return order;
}

/// Beside an output layer, another that nothing reads is a mistake in the connections and not a second output.
void refuseLooseEnds(const Topology& topology) {
  std::vector<bool> hasLoss(topology.stages.size());
  for (const Stage& stage : topology.stages) hasLoss[stage.vertex] = stage.layer->lossFunction() != nullptr;
  std::vector<const Vertex*> loose;
  for (const size_t value : topology.outputs) {
    const size_t vertex = value - topology.numInputs();
    if (!hasLoss[vertex]) loose.push_back(&topology.config.model.layers[vertex]);
  }
  if (!loose.empty() && loose.size() < topology.outputs.size()) {
    failIn(*loose[0], {}, "no layer reads it. Add it to a layer's inputs, or list the model's outputs.");
  }
}

bool hasParameters(const Bindings& bindings) {
  return !bindings.parameters.empty() || std::ranges::any_of(bindings.nested, hasParameters);
}

/// Follows the indices back from each embedding, through the layers that only cut or rearrange them.
void markIndices(Topology& topology) {
  std::vector<bool> isIndex(topology.numInputs() + topology.stages.size());
  for (Stage& stage : std::views::reverse(topology.stages)) {
    stage.givesIndices = isIndex[topology.numInputs() + stage.vertex] && !hasParameters(stage.bindings);
    if (!stage.givesIndices && !stage.bindings.takesIndices) continue;
    for (const size_t source : topology.sources[stage.vertex]) isIndex[source] = true;
  }
}

std::optional<size_t> findFrozenFeatures(const Topology& topology) {
  std::vector<bool> isFixed(topology.numInputs(), true);
  isFixed.resize(topology.numInputs() + topology.stages.size());
  std::set<size_t> read;
  for (const Stage& stage : topology.stages) {
    const std::vector<size_t>& sources = topology.sources[stage.vertex];
    const auto* frozen = dynamic_cast<const Frozen*>(&*stage.layer);
    const bool isSteady = frozen != nullptr && !frozen->keepsMode() && frozen->lossFunction() == nullptr &&
                          dynamic_cast<const FixedMode*>(&frozen->inner()) == nullptr;
    const auto isFixedValue = [&](size_t source) -> bool { return isFixed[source]; };
    isFixed[topology.numInputs() + stage.vertex] = isSteady && std::ranges::all_of(sources, isFixedValue);
    if (!isFixed[topology.numInputs() + stage.vertex])
      std::ranges::copy_if(sources, std::inserter(read, read.end()), isFixedValue);
  }
  if (read.size() != 1 || *read.begin() < topology.numInputs()) return std::nullopt;
  const InputType& type = topology.stageNamed(topology.nameOf(*read.begin())).output;
  return type.isSequence() || type.elements() == kUnknown ? std::nullopt : std::optional(*read.begin());
}

}  // namespace

Topology::Topology(const GraphConfig& given) : config(given.named()) {
  const Architecture& model = config.model;
  validate(config);
  if (model.inputs.empty()) throw InputError("the model has no inputs.");
  if (model.layers.empty()) throw InputError("the model has no layers.");

  const Names names(model);
  for (const Vertex& vertex : model.layers) {
    std::vector<size_t>& values = sources.emplace_back();
    for (const std::string& name : vertex.inputs)
      values.push_back(within(vertex, [&] { return names.find(name, "inputs"); }));
  }
  for (const std::string& name : model.outputs) outputs.push_back(names.findListed(name, "outputs"));
  for (const std::string& name : model.channelsLastOutputs) {
    if (std::ranges::count(model.outputs, name) == 0) {
      throw InputError("channels_last_outputs: " + unknownName("output", name, model.outputs));
    }
  }

  InputTypes types;
  for (const auto& input : model.inputs) types.push_back(input.second.withSize(input.second.size));
  types.resize(numInputs() + sources.size());
  for (const size_t vertex : model.parameterOrder.empty() ? breadthFirst(*this) : givenOrder(*this, names)) {
    InputTypes inputs;
    for (const size_t source : sources[vertex]) inputs.push_back(types[source]);
    stages.push_back(within(model.layers[vertex], [&] { return setUpStage(*this, vertex, inputs); }));
    types[numInputs() + vertex] = stages.back().output;
  }
  markIndices(*this);
  frozenFeatures = findFrozenFeatures(*this);
  numParams();  // This throws unless they can be counted.
  if (given.model.outputs.empty()) refuseLooseEnds(*this);
}

const std::string& Topology::nameOf(size_t value) const {
  return value < numInputs() ? config.model.inputs[value].first : config.model.layers[value - numInputs()].name;
}

const Stage& Topology::stageNamed(const std::string& name) const {
  std::vector<std::string> known;
  for (const Stage& stage : stages) {
    if (vertexOf(stage).name == name) return stage;
    known.push_back(vertexOf(stage).name);
  }
  throw InputError(unknownName("layer", name, known));
}

bool Topology::isChannelsLast(size_t output) const {
  return std::ranges::count(config.model.channelsLastOutputs, config.model.outputs[output]) > 0;
}

int64_t Topology::numParams() const {
  int64_t total = 0;
  for (const Slot& slot : slots) {
    if (__builtin_add_overflow(total, nd::elementCount(slot.parameter.shape), &total)) {
      throw InputError("the network has too many parameters to count.");
    }
  }
  return total;
}

std::string typeNameOf(const Layer& layer) {
  if (const auto* repeat = dynamic_cast<const Repeat*>(&layer)) return typeNameOf(repeat->layer());
  if (const auto* subnetwork = dynamic_cast<const Subnetwork*>(&layer); subnetwork && !subnetwork->block().empty())
    return subnetwork->block();
  try {
    return Layer::registry().nameOf(layer);
  } catch (const UnsupportedError&) {
    return "layer";
  }
}

std::vector<Settings*> settingsIn(Layer& layer) {
  std::vector<Settings*> all;
  if (auto* trainable = dynamic_cast<TrainableLayer*>(&layer.innermost())) all.push_back(&trainable->settings());
  for (Layer* part : layer.innermost().parts()) std::ranges::copy(settingsIn(*part), std::back_inserter(all));
  return all;
}

}  // namespace dl4cpp::nn
