#include "dl4cpp/nn/transfer_learning.h"

#include <algorithm>

#include "config/output_sizing.h"
#include "dl4cpp/nn/layers/core.h"
#include "network/layer_error.h"
#include "network/topology.h"

namespace dl4cpp::nn {
namespace {

/// Gives the layer inside any wrappers if that has `nIn` and `nOut`, and otherwise null.
FeedForwardLayer* sized(Layer& layer) { return dynamic_cast<FeedForwardLayer*>(&layer.innermost()); }

/// Lets every layer after `name` infer its input's size again.
void reinferAfter(std::vector<Vertex>& vertices, const std::string& name, std::set<std::string>& seen) {
  for (Vertex& vertex : vertices) {
    if (std::ranges::count(vertex.inputs, name) == 0 || !seen.insert(vertex.name).second) continue;
    if (FeedForwardLayer* layer = sized(*vertex.layer)) layer->clearInputSize();
    reinferAfter(vertices, vertex.name, seen);
  }
}

void reinferAfter(std::vector<Vertex>& vertices, const std::string& name) {
  std::set<std::string> seen;
  reinferAfter(vertices, name, seen);
}

/// Names the layer that holds the parameters which `vertex` uses.
const std::string& ownerOf(const Vertex& vertex) {
  const auto* shared = dynamic_cast<const Shared*>(&*vertex.layer);
  return shared != nullptr ? shared->original() : vertex.name;
}

/// `build` checks the whole network, but a layer is looked into before that.
void requireWhole(const std::string& name, const AnyLayer& layer) {
  within({name}, [&] {
    if (!layer) throw InputError("it is empty.");
    validate(layer);
  });
}

void impose(Settings& settings, Settings overrides) {
  overrides.inherit(settings);
  settings = overrides;
}

}  // namespace

TransferLearning::TransferLearning(const ComputationGraph& original)
    : config_(original.config()),
      outputs_(config_.model.outputs),
      parameters_(original.paramTable()),
      preprocessing_(original.preprocessing()) {
  config_.model.parameterOrder.clear();
}

Vertex& TransferLearning::vertex(const std::string& name) {
  std::vector<std::string> known;
  for (Vertex& candidate : config_.model.layers) {
    if (candidate.name == name) return candidate;
    known.push_back(candidate.name);
  }
  throw InputError(unknownName("layer", name, known));
}

TransferLearning& TransferLearning::seed(uint64_t value) {
  config_.seed = value;
  return *this;
}

std::set<std::string> TransferLearning::leadingTo(const std::string& layer) {
  std::vector<std::string> pending{vertex(layer).name};
  std::set<std::string> found;
  const auto isInput = [&](const std::string& name) {
    return std::ranges::count(config_.model.inputs, name, &Named<InputType>::value_type::first) > 0;
  };
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (isInput(name) || !found.insert(name).second) continue;
    pending.insert(pending.end(), vertex(name).inputs.begin(), vertex(name).inputs.end());
  }
  return found;
}

TransferLearning& TransferLearning::setFeatureExtractor(const std::string& layer) {
  for (const std::string& name : leadingTo(layer)) freeze(name);
  return *this;
}

TransferLearning& TransferLearning::cutAt(const std::string& layer) {
  std::set<std::string> kept = leadingTo(layer);
  for (const std::string& name : std::set(kept)) kept.merge(leadingTo(ownerOf(vertex(name))));
  std::erase_if(config_.model.layers, [&](const Vertex& candidate) { return !kept.contains(candidate.name); });
  return setOutputs({layer});
}

TransferLearning& TransferLearning::lora(const Lora& settings) {
  for (Vertex& kept : config_.model.layers) {
    if (renewed_.contains(kept.name) || settingsIn(*kept.layer).empty()) continue;
    if (kept.layer->setLora(settings)) {
      adapted_.insert(kept.name);
    } else {
      freeze(kept.name);
    }
  }
  if (adapted_.empty()) throw InputError("LoRA needs a dense or a self_attention layer that is kept, and not frozen.");
  return *this;
}

TransferLearning& TransferLearning::freeze(const std::string& layer) {
  AnyLayer& held = vertex(ownerOf(vertex(layer))).layer;
  if (dynamic_cast<const Frozen*>(&*held) == nullptr) held = Frozen(held);
  return *this;
}

TransferLearning& TransferLearning::unfreeze(const std::string& layer) {
  AnyLayer& held = vertex(ownerOf(vertex(layer))).layer;
  if (const auto* frozen = dynamic_cast<const Frozen*>(&*held)) held = frozen->inner();
  return *this;
}

TransferLearning& TransferLearning::nOutReplace(const std::string& layer, int64_t nOut,
                                                std::optional<WeightInit> init) {
  FeedForwardLayer* resized = sized(*vertex(layer).layer);
  if (resized == nullptr) throw InputError(str("layer ", quote(layer), " has no n_out."));
  resized->setOutputSize(nOut);
  vertex(layer).ties.clear();
  if (init) resized->settings().weightInit = init;
  renewed_.insert(layer);
  reinferAfter(config_.model.layers, layer);
  return *this;
}

TransferLearning& TransferLearning::newOutputs(const data::Preprocessing& preprocessing) {
  const std::vector<std::string>& names = config_.model.outputs;
  if (preprocessing.outputs().size() != names.size()) {
    throw InputError(str("the network has ", names.size(), " outputs, but there are labels for ",
                         preprocessing.outputs().size(), '.'));
  }
  for (size_t i = 0; i < names.size(); ++i) {
    Layer& layer = *vertex(names[i]).layer;
    nOutReplace(names[i], unitsFor(layer, preprocessing.outputs()[i]));
    setLabelScales(layer, preprocessing, i);
  }
  return *this;
}

TransferLearning& TransferLearning::replaceLayer(const std::string& name, AnyLayer layer) {
  requireWhole(name, layer);
  Vertex& replaced = vertex(name);
  replaced = {name, std::move(layer), replaced.inputs};
  renewed_.insert(name);
  added_.insert(name);
  reinferAfter(config_.model.layers, name);
  return *this;
}

TransferLearning& TransferLearning::removeLayer(const std::string& name) {
  Architecture& model = config_.model;
  const Vertex removed = vertex(name);
  reinferAfter(model.layers, removed.name);
  std::erase_if(model.layers, [&](const Vertex& candidate) { return candidate.name == removed.name; });
  for (Vertex& reader : model.layers) std::ranges::replace(reader.inputs, removed.name, removed.inputs[0]);
  std::ranges::replace(model.outputs, removed.name, removed.inputs[0]);
  std::ranges::replace(model.channelsLastOutputs, removed.name, removed.inputs[0]);
  renewed_.insert(removed.name);
  return *this;
}

TransferLearning& TransferLearning::addLayer(std::string name, AnyLayer layer, std::vector<std::string> inputs) {
  requireWhole(name, layer);
  config_.model.layers.push_back({std::move(name), std::move(layer), std::move(inputs)});
  config_ = config_.named();
  const Vertex& added = config_.model.layers.back();
  renewed_.insert(added.name);
  added_.insert(added.name);
  for (std::vector<std::string>* names : {&config_.model.outputs, &config_.model.channelsLastOutputs}) {
    const auto isRead = [&](const std::string& output) { return std::ranges::count(added.inputs, output) > 0; };
    if (const auto first = std::ranges::find_if(*names, isRead); first != names->end()) *first = added.name;
    std::erase_if(*names, isRead);
  }
  std::vector<std::string>& outputs = config_.model.outputs;
  if (added.layer->lossFunction() && std::ranges::count(outputs, added.name) == 0) outputs.push_back(added.name);
  return *this;
}

TransferLearning& TransferLearning::setOutputs(std::vector<std::string> names) {
  std::erase_if(config_.model.channelsLastOutputs,
                [&](const auto& name) { return std::ranges::count(names, name) == 0; });
  config_.model.outputs = std::move(names);
  return *this;
}

ComputationGraph TransferLearning::build() const {
  GraphConfig config = config_;
  impose(config.model.defaults, overrides_);
  // Activation and dropout reach a layer through the defaults, since not every layer takes them.
  Settings training = overrides_;
  training.activation.reset();
  training.dropout = {};
  for (Vertex& kept : config.model.layers) {
    if (added_.contains(kept.name)) continue;
    for (Settings* settings : settingsIn(*kept.layer)) {
      const std::optional<WeightInit> init = settings->weightInit;
      impose(*settings, training);
      if (init && renewed_.contains(kept.name)) settings->weightInit = init;  // `nOutReplace` may have named it.
      if (overrides_.dropout.isSet()) settings->dropout = {};
    }
  }

  const Topology topology(config);
  const auto original = [&](const Slot& slot) {
    const auto found = parameters_.find(slot.name);
    return found != parameters_.end() && found->second.shape() == slot.parameter.shape ? found->second : nd::Tensor();
  };
  // A layer in which a shape has changed starts afresh. In a block, that is only the part that has the parameter.
  const auto layerOf = [&](const Slot& slot) -> const std::string& { return config.model.layers[slot.vertex].name; };
  const auto partOf = [](const Slot& slot) {
    return std::pair(slot.vertex, slot.parameter.name.substr(0, slot.parameter.name.rfind('.') + 1));
  };
  std::set<std::pair<size_t, std::string>> changed;
  for (const Slot& slot : topology.slots) {
    if (!original(slot).defined() && (slot.frozen || !adapted_.contains(layerOf(slot)))) changed.insert(partOf(slot));
  }
  NamedTensors kept;
  for (const Slot& slot : topology.slots) {
    if (original(slot).defined() && !renewed_.contains(layerOf(slot)) && !changed.contains(partOf(slot))) {
      kept[slot.name] = original(slot);
    }
  }
  ComputationGraph net(config, kept);

  if (preprocessing_) {
    // Class names and label scales belong to the old outputs.
    const auto isNew = [&](const std::string& output) { return renewed_.contains(output); };
    const bool sameOutputs = config.model.outputs == outputs_ && std::ranges::none_of(outputs_, isNew);
    net.setPreprocessing(sameOutputs ? *preprocessing_ : preprocessing_->withoutOutputs());
  }
  return net;
}

}  // namespace dl4cpp::nn
