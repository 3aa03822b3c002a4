#include "network/setup.h"

#include <algorithm>
#include <set>
#include <utility>

#include "dl4cpp/nn/layers/core.h"

namespace dl4cpp::nn {
namespace {

using Kind = InputType::Kind;

/// A bidirectional layer doubles all that is inside it, so the work can grow as 2 to this power.
constexpr int kMaxNesting = 8;
constexpr size_t kMaxParameterArrays = 100'000;
constexpr int64_t kMaxNestedLayers = 50'000;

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

struct TiedTo {
  std::string slot;
  bool transposed = false;
  bool isUsed = false;
};

/// What the Setups of one vertex have in common.
struct VertexContext {
  Topology& topology;
  const Vertex& vertex;
  size_t owner;  ///< The parameters belong to this vertex, which is another one for a shared layer.
  Settings defaults;
  std::deque<Slot> declared;
  std::map<std::string, size_t> numbers;  ///< This finds a declared slot by its name.
  std::map<std::string, TiedTo> ties;     ///< These go by the name that the slot would have had.
  std::deque<Parameter> spares;           ///< A layer is given one of these for a parameter that has a slot already.
  std::set<size_t> borrowed;              ///< These declared slots stand for those of earlier layers.
  bool isRepeating = false;               ///< A nested layer is being set up again, for another use.
  int64_t layers = 0;                     ///< This counts the nested layers.
  int depth = 0;                          ///< This counts the wrappers around the layer that is being set up.
};

void requireShared(const Slot& known, const nd::Shape& needed) {
  if (known.parameter.shape == needed) return;
  throw InputError(str("the shared parameter ", quote(known.name), " has shape ", known.parameter.shape,
                       ", but this input needs ", needed, '.'));
}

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
    if (prefix_.find('.') != std::string::npos) return str("input ", index + 1);  // A block keeps its own names.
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
    const std::string ownName = parameter.name;
    std::string name = slotName(ownName);
    if (const auto tie = context_.ties.find(name); tie != context_.ties.end())
      return declareTied(std::move(parameter), tie->second);
    const auto [entry, isNew] = context_.numbers.try_emplace(name, context_.declared.size());
    bindings_.parameters[ownName] = entry->second;
    if (!isNew) {
      if (!context_.isRepeating)
        throw InputError(str("it declares the parameter ", quote(prefix_ + ownName), " twice."));
      requireShared(context_.declared[entry->second], parameter.shape);
      return context_.spares.emplace_back(std::move(parameter));
    }
    if (context_.topology.slots.size() + context_.declared.size() >= kMaxParameterArrays) {
      throw InputError(str("with it the network has more than ", kMaxParameterArrays, " arrays of parameters."));
    }
    parameter.name.insert(0, prefix_);
    context_.declared.push_back({std::move(parameter), std::move(name), ownName, context_.owner, *settings_});
    return context_.declared.back().parameter;
  }

  void tie(const std::string& name, const std::string& to, bool transposed) override {
    context_.ties[slotName(name)] = {slotName(to), transposed};
  }

  void startFrom(const std::string& name, const nd::Tensor& values) override {
    const auto found = context_.numbers.find(slotName(name));
    if (found == context_.numbers.end()) throw InputError(str("it has no parameter ", quote(name), '.'));
    Slot& slot = context_.declared[found->second];
    requireShared(slot, values.shape());
    slot.parameter.init = WeightInit::Zero;
    slot.parameter.adjust = [values](const nd::Tensor& parameter) { parameter.assign(values); };
  }

  void state(const std::string& name) override {
    bindings_.states[name] = context_.topology.states.size();
    context_.topology.states.push_back(str(context_.vertex.name, '_', prefix_, name));
  }

  InputType nested(const std::string& prefix, Layer& layer, const InputTypes& inputs) override {
    if (++context_.depth > kMaxNesting) fail("layer", str("its layers are nested more than ", kMaxNesting, " deep."));
    if (++context_.layers > kMaxNestedLayers) fail("layer", str("it holds more than ", kMaxNestedLayers, " layers."));
    const bool isAgain = std::ranges::count(bindings_.nested, prefix, &Bindings::prefix) > 0;
    const bool wasRepeating = std::exchange(context_.isRepeating, context_.isRepeating || isAgain);
    const size_t first = context_.declared.size();
    Bindings bindings{prefix};
    InputType output = LayerSetup(context_, bindings, prefix_ + prefix, inputs).run(layer);
    context_.isRepeating = wasRepeating;
    --context_.depth;
    context_.topology.sharesParameters |= isAgain;
    if (isAgain) return output;

    bindings.info = {.type = typeNameOf(layer), .output = output, .activation = layer.outputActivation()};
    for (size_t i = first; i < context_.declared.size(); ++i) {
      if (!context_.borrowed.contains(i))
        bindings.info.numParams += nd::elementCount(context_.declared[i].parameter.shape);
    }
    bindings_.takesIndices |= bindings.takesIndices;
    bindings_.nested.push_back(std::move(bindings));
    return output;
  }

  void freeze() override {
    for (size_t i = first_; i < context_.declared.size(); ++i) context_.declared[i].frozen = true;
  }

 private:
  std::string slotName(const std::string& name) const {
    return str(context_.topology.config.model.layers[context_.owner].name, '_', prefix_, name);
  }

  Parameter& declareTied(Parameter parameter, TiedTo& tie) {
    const Topology& topology = context_.topology;
    if (!context_.numbers.contains(tie.slot)) {
      const auto earlier = topology.slotNumbers.find(tie.slot);
      if (earlier == topology.slotNumbers.end()) {
        std::vector<std::string> known;
        for (const auto* slots : {&topology.slots, &std::as_const(context_.declared)}) {
          for (const Slot& slot : *slots) known.push_back(slot.name);
        }
        fail("tie", unknownName("earlier parameter", tie.slot, known));
      }
      context_.borrowed.insert(context_.numbers[tie.slot] = context_.declared.size());
      context_.declared.push_back(topology.slots[earlier->second]);
    }
    const Slot& slot = context_.declared[bindings_.parameters[parameter.name] = context_.numbers.at(tie.slot)];
    const nd::Shape& shape = slot.parameter.shape;
    const bool fitsTransposed = shape.size() == 2 && parameter.shape == nd::Shape{shape[1], shape[0]};
    if (tie.transposed ? !fitsTransposed : parameter.shape != shape) {
      fail("tie",
           str("its ", parameter.name, " has shape ", parameter.shape, ", but ", quote(slot.name), " has ", shape,
               fitsTransposed   ? ". Set `transposed: true`."
               : tie.transposed ? " before it is transposed."
                                : "."));
    }
    if (tie.transposed) bindings_.transposed.insert(parameter.name);
    tie.isUsed = context_.topology.sharesParameters = true;
    return context_.spares.emplace_back(std::move(parameter));
  }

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
  requireShared(known, slot.parameter.shape);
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
  topology.sharesParameters |= stage.isShared;
  const Vertex& owner = model.layers[context.owner];
  for (const auto& [name, tie] : owner.ties) {
    context.ties[str(owner.name, '_', name)] = {str(tie.layer, '_', tie.parameter.empty() ? name : tie.parameter),
                                                tie.transposed};
  }
  stage.output = setup.run(*stage.layer);
  for (const auto& [name, tie] : context.ties) {
    if (!tie.isUsed)
      setup.fail("tie", str("it has no parameter ", quote(name.substr(owner.name.size() + 1)), " to tie."));
  }

  std::vector<size_t> places;
  for (Slot& slot : context.declared) places.push_back(place(topology, std::move(slot)));
  renumber(stage.bindings, places);
  return stage;
}

}  // namespace dl4cpp::nn
