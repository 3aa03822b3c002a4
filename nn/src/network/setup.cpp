#include "network/setup.h"

#include <algorithm>
#include <set>

#include "dl4cpp/nn/layers/core.h"

namespace dl4cpp::nn {
namespace {

using Kind = InputType::Kind;

/// A bidirectional layer doubles all that is inside it, so the work can grow as 2 to this power.
constexpr int kMaxNesting = 8;
constexpr size_t kMaxParameterArrays = 100'000;

std::string describe(Kind kind) {
  static const std::array<const char*, 4> kNames{"a flat row", "a sequence", "an image", "a volume"};
  return kNames[static_cast<size_t>(kind)];
}

/// Gives the network's defaults, over those of the library.
Settings completeDefaults(const Settings& given) {
  static const Settings kLibrary{.weightInit = WeightInit::Xavier, .biasInit = 0, .updater = Sgd()};
  Settings defaults = given;
  defaults.inherit(kLibrary);
  return defaults;
}

/// What the Setups of one vertex have in common.
struct VertexContext {
  Topology& topology;
  const Vertex& vertex;
  size_t owner;  ///< The parameters belong to this vertex, which is another one for a shared layer.
  Settings defaults;
  std::deque<Slot> declared;
  std::set<std::string> names;  ///< These are the names of the declared slots.
  int depth = 0;                ///< This counts the wrappers around the layer that is being set up.
};

}  // namespace

class LayerSetup final : public Setup {
 public:
  LayerSetup(VertexContext& context, Bindings& bindings, std::string prefix, InputTypes inputs)
      : context_(context),
        bindings_(bindings),
        prefix_(std::move(prefix)),
        inputs_(std::move(inputs)),
        first_(context.declared.size()) {}

  InputType run(Layer& layer) {
    settings_ = &context_.defaults;
    if (auto* trainable = dynamic_cast<TrainableLayer*>(&layer)) {
      trainable->inherit(context_.defaults);
      settings_ = &trainable->settings();
    }
    for (const InputType& input : inputs_) {
      if (std::ranges::max(input.shape()) <= kMaxAxisSize) continue;
      throw InputError(str("its input, ", input, ", has a size past the limit of 2^40."));
    }
    InputType output = layer.setUp(*this);
    const nd::Shape shape = output.shape();
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 1 && size != kUnknown; })) {
      throw InputError(str("its output would be ", output, ", from ", inputs_[0], '.'));
    }
    return output;
  }

  const InputTypes& inputs() const override { return inputs_; }

  InputType input() const override {
    if (inputs_.size() != 1) {
      fail("inputs", str("it takes one input, but has ", inputs_.size(), ": ", join(context_.vertex.inputs),
                         ". Join them with a merge layer first."));
    }
    return inputs_[0];
  }

  InputType inputAs(const std::vector<Kind>& accepted) override {
    InputType given = input();
    if (std::ranges::count(accepted, given.kind()) > 0) return given;
    for (const Kind kind : accepted) {
      bindings_.reshape = kind;
      if (kind == Kind::FeedForward) return InputType::feedForward(given.elements());
      if (kind == Kind::Recurrent) return InputType::recurrent(given.size, given.withSize(1).elements());
    }
    fail("inputs", str("it needs ", describe(accepted.at(0)), ", but its input is ", describe(given.kind()), ", ",
                       given, " from ", quote(inputName(0)), ". Declare the input as one, or add a reshape layer."));
  }

  std::string inputName(size_t index) const override {
    return context_.vertex.inputs[std::min(index, context_.vertex.inputs.size() - 1)];
  }

  void takesIndices() override { bindings_.takesIndices = true; }

  const Settings& defaults() const override { return context_.defaults; }

  Parameter& declare(Parameter parameter) override {
    if (std::ranges::any_of(parameter.shape, [](int64_t size) { return size < 1; })) {
      throw InputError(str("its parameter ", quote(parameter.name), " would have shape ", parameter.shape,
                           ". Give all the sizes of the network's input."));
    }
    nd::elementCount(parameter.shape);
    bindings_.parameters[parameter.name] = context_.declared.size();
    std::string ownName = parameter.name;
    parameter.name.insert(0, prefix_);
    std::string name = str(context_.topology.config.model.layers[context_.owner].name, '_', parameter.name);
    if (!context_.names.insert(name).second) {
      throw InputError(str("it declares the parameter ", quote(parameter.name), " twice."));
    }
    if (context_.topology.slots.size() + context_.names.size() > kMaxParameterArrays) {
      throw InputError(str("with it the network has more than ", kMaxParameterArrays, " arrays of parameters."));
    }
    context_.declared.push_back(
        {std::move(parameter), std::move(name), std::move(ownName), context_.owner, *settings_});
    return context_.declared.back().parameter;
  }

  void state(const std::string& name) override {
    bindings_.states[name] = context_.topology.states.size();
    context_.topology.states.push_back(str(context_.vertex.name, '_', prefix_, name));
  }

  InputType nested(const std::string& prefix, Layer& layer, const InputTypes& inputs) override {
    if (++context_.depth > kMaxNesting) fail("layer", str("its layers are nested more than ", kMaxNesting, " deep."));
    Bindings bindings{prefix};
    InputType output = LayerSetup(context_, bindings, prefix_ + prefix, inputs).run(layer);
    --context_.depth;
    bindings_.takesIndices |= bindings.takesIndices;
    bindings_.nested.push_back(std::move(bindings));
    return output;
  }

  void freeze() override {
    for (size_t i = first_; i < context_.declared.size(); ++i) context_.declared[i].frozen = true;
  }

 private:
  VertexContext& context_;
  Bindings& bindings_;
  std::string prefix_;
  InputTypes inputs_;
  size_t first_;
  const Settings* settings_ = nullptr;
};

namespace {

/// Gives the vertex whose layer and parameters `vertex` uses.
size_t ownerOf(const std::vector<Vertex>& vertices, size_t vertex, const Setup& setup) {
  const auto* shared = dynamic_cast<const Shared*>(&*vertices[vertex].layer);
  if (shared == nullptr) return vertex;
  std::vector<std::string> originals;
  for (size_t i = 0; i < vertices.size(); ++i) {
    if (dynamic_cast<const Shared*>(&*vertices[i].layer) != nullptr) continue;
    if (vertices[i].name == shared->original()) return i;
    originals.push_back(vertices[i].name);
  }
  setup.fail("original", unknownName("layer", shared->original(), originals));
}

/// Gives the index of `slot` in the topology, where another use of the same layer may have put it already.
size_t place(Topology& topology, Slot slot) {
  const auto [entry, isNew] = topology.slotNumbers.try_emplace(slot.name, topology.slots.size());
  if (isNew) {
    topology.slots.push_back(std::move(slot));
    return entry->second;
  }
  const Slot& known = topology.slots[entry->second];
  if (known.vertex != slot.vertex) {
    throw InputError(str("two parameters are named ", quote(slot.name), ". Rename a layer."));
  }
  if (known.parameter.shape != slot.parameter.shape) {
    throw InputError(str("the shared parameter ", quote(slot.name), " has shape ", known.parameter.shape,
                         ", but this input needs ", slot.parameter.shape, '.'));
  }
  return entry->second;
}

void renumber(Bindings& bindings, const std::vector<size_t>& places) {
  for (auto& entry : bindings.parameters) entry.second = places[entry.second];
  for (Bindings& nested : bindings.nested) renumber(nested, places);
}

}  // namespace

Stage setUpStage(Topology& topology, size_t vertex, const InputTypes& inputs) {
  const Architecture& model = topology.config.model;
  validate(model.layers[vertex].layer);

  Stage stage{vertex};
  VertexContext context{topology, model.layers[vertex], vertex, completeDefaults(model.defaults)};
  LayerSetup setup(context, stage.bindings, "", inputs);
  context.owner = ownerOf(model.layers, vertex, setup);
  stage.isShared = context.owner != vertex;
  stage.layer = model.layers[context.owner].layer;
  stage.output = setup.run(*stage.layer);

  std::vector<size_t> places;
  for (Slot& slot : context.declared) places.push_back(place(topology, std::move(slot)));
  renumber(stage.bindings, places);
  return stage;
}

}  // namespace dl4cpp::nn
