#include "keras/model.h"

#include <algorithm>
#include <array>
#include <map>

#include "keras/table.h"

namespace dl4cpp::interop::keras {
namespace {

constexpr const char* kTensorKey = "tensor of the call";

constexpr std::array<std::string_view, 11> kEntryKeys{
    "class_name",       "config",       "module",         "registered_name", "name",   "inbound_nodes",
    "shared_object_id", "build_config", "compile_config", "keras_version",   "backend"};

/// Returns the key of the config that holds the layers inside one of this type.
std::string_view innerKey(const std::string& type) {
  if (type == "Sequential" || type == "Functional") return "layers";
  return type == "Bidirectional" || type == "TimeDistributed" ? "layer" : "";
}

/// A reference is `[layer, call, tensor]`, to which Keras 2 may add keyword arguments.
bool isReference(const Node& node) {
  return node.isList() && (node.size() == 3 || node.size() == 4) && node.items()[0].isString() &&
         node.items()[1].isNumber();
}

/// An HDF5 file does not say. Nearly all layers have `trainable`, the rest have `dtype`, and so do a few ops.
bool isOp(const Layer& layer) {
  return layer.type != "InputLayer" && layer.config.find("trainable") == nullptr &&
         (layer.config.find("dtype") == nullptr || findMapper("ops." + layer.type) != nullptr);
}

/// Resolves the references of one Functional model.
class ReferenceResolver {
 public:
  explicit ReferenceResolver(Layer& model) : model_(model) {
    for (size_t i = 0; i < model.members.size(); ++i) {
      if (!indices_.emplace(model.members[i].name, i).second) {
        throw InputError(str("two layers are named ", quote(model.members[i].name), '.'));
      }
    }
  }

  Invocation invocation(const Node& node) const {
    Invocation call;
    if (node.find("args") != nullptr) {
      for (const Node& item : node.at("args").items()) call.arguments.positional.push(argument(item, call));
      if (const Node* named = node.find("kwargs")) call.arguments.named = argument(*named, call);
    } else {
      call.arguments.positional.push(firstArgument(node, call));
    }
    return call;
  }

  /// Resolves the model's inputs or outputs: a reference, or lists and dicts of them. Keras orders a dict by its keys.
  void ends(const Node& node, std::vector<Reference>& references, std::vector<std::string>& keys) const {
    if (isReference(node)) return references.push_back(resolve(node));
    for (const Node* item : inOrder(node)) {
      if (node.isMap()) keys.push_back(item->key());
      ends(*item, references, keys);
    }
  }

  /// A nested model's own graph counts as a call of it in some places of some versions, though it is not listed.
  void renumberAndCheck() {
    std::vector<Reference*> all;
    for (Member& member : model_.members) {
      for (Invocation& call : member.calls) {
        for (Reference& reference : call.tensors) all.push_back(&reference);
      }
    }
    const size_t between = all.size();
    for (Reference& reference : model_.outputs) all.push_back(&reference);

    std::vector<bool> countsFromZero(model_.members.size());
    for (const Reference* reference : all) {
      if (reference->call == 0) countsFromZero[reference->member] = true;
    }
    for (size_t i = 0; i < all.size(); ++i) {
      Reference& reference = *all[i];
      const Member& member = model_.members[reference.member];
      const bool fromOne = model_.version.isKeras3() ? i >= between && member.layer->type == "Functional"
                                                     : member.layer->isModel() && !countsFromZero[reference.member];
      if (fromOne && reference.call > 0) --reference.call;
      if (reference.call >= std::max<size_t>(member.calls.size(), member.layer->type == "InputLayer" ? 1 : 0)) {
        throw InputError(str("the model reads call ", reference.call, " of layer ", quote(member.name),
                             ", which is called ", member.calls.size(), " times."));
      }
    }
  }

 private:
  static std::vector<const Node*> inOrder(const Node& node) {
    std::vector<const Node*> items;
    for (const Node& item : node.isMap() ? node.entries() : node.items()) items.push_back(&item);
    if (node.isMap()) std::ranges::sort(items, {}, &Node::key);
    return items;
  }

  Reference resolve(const Node& node) const {
    if (!isReference(node)) node.expected("[layer, call, tensor]");
    const std::vector<Node>& parts = node.items();
    const auto found = indices_.find(parts[0].asString());
    if (found == indices_.end()) node.fail(str("there is no layer ", quote(parts[0].asString()), '.'));
    return {found->second, parts[1].asUnsigned(), parts[2].asUnsigned()};
  }

  Node tensor(const Node& reference, Invocation& call) const {
    call.tensors.push_back(resolve(reference));
    return tensorNode(call.tensors.size() - 1);
  }

  Node argument(const Node& node, Invocation& call) const {
    if (isConstantNode(node)) return node;
    if (classOf(node) == "__keras_tensor__") return tensor(node.at("config").at("keras_history"), call);
    if (!model_.version.isKeras3() && isReference(node)) return tensor(node, call);
    if (!node.isList() && !node.isMap()) return node;
    Node copy = node.isList() ? Node::list() : Node::map();
    for (const Node* item : inOrder(node)) {
      node.isList() ? copy.push(argument(*item, call)) : copy.append(item->key(), argument(*item, call));
    }
    return copy;
  }

  /// Keras 2 lists the tensors of the first argument, each with all the other arguments.
  Node firstArgument(const Node& node, Invocation& call) const {
    if (!isReference(node)) {
      Node copy = node.isMap() ? Node::map() : Node::list();
      for (const Node* item : inOrder(node)) {
        node.isMap() ? copy.append(item->key(), firstArgument(*item, call)) : copy.push(firstArgument(*item, call));
      }
      return copy;
    }
    const std::vector<Node>& parts = node.items();
    Node first = parts[0].asString() == "_CONSTANT_VALUE" ? constantNode(parts[2]) : tensor(node, call);
    if (parts.size() == 4 && parts[3].isMap() && call.arguments.named.size() == 0) {
      call.arguments.named = argument(parts[3], call);
    }
    return first;
  }

  Layer& model_;
  std::map<std::string, size_t> indices_;
};

class Reader {
 public:
  explicit Reader(const Version& version) : version_(version) {}

  std::shared_ptr<Layer> read(const Node& entry) {
    const Node* id = entry.find("shared_object_id");
    if (id != nullptr && shared_.contains(id->asString())) return shared_[id->asString()];

    auto layer = std::make_shared<Layer>(version_);
    layer->type = typeOf(entry);
    layer->storedClass = classOf(entry);
    const Node& config = entry.at("config");
    if (layer->type == "Model") layer->type = "Functional";
    if (config.isMap()) {
      Node own = Node::map();
      for (const Node& item : config.entries()) {
        if (item.key() != innerKey(layer->type)) own.append(item.key(), item);
      }
      layer->config = Config(std::move(own));
    }
    // Whatever is unknown beside the config joins it, to be refused with the keys that no mapper reads.
    for (const Node& item : entry.entries()) {
      if (std::ranges::count(kEntryKeys, item.key()) == 0) layer->config.set(item.key(), item);
    }
    layer->trainable = layer->config.flag("trainable", true);

    if (layer->type == "Sequential") {
      readSequential(*layer, entry);
    } else if (layer->type == "Functional") {
      readFunctional(*layer, config);
    } else if (layer->type == "Bidirectional") {
      readBidirectional(*layer, config);
    } else if (layer->type == "TimeDistributed") {
      layer->members.push_back({"layer", read(config.at("layer"))});
    } else {
      refineType(*layer);
    }
    if (id != nullptr) shared_[id->asString()] = layer;
    return layer;
  }

 private:
  Member member(const Node& entry) {
    std::shared_ptr<Layer> layer = read(entry);
    const Node* name = entry.find("name");
    return {name != nullptr ? name->asString() : layer->config.text("name", "layer"), layer};
  }

  void readSequential(Layer& model, const Node& entry) {
    const Node& config = entry.at("config");
    for (const Node& item : (config.isList() ? config : config.at("layers")).items()) {
      model.members.push_back(member(item));
    }
    const Node* built = entry.find("build_config");
    if (model.config.find("build_input_shape") == nullptr && built != nullptr &&
        built->find("input_shape") != nullptr) {
      model.config.set("build_input_shape", built->at("input_shape"));
    }
  }

  void readFunctional(Layer& model, const Node& config) {
    const std::vector<Node>& entries = config.at("layers").items();
    for (const Node& entry : entries) model.members.push_back(member(entry));
    ReferenceResolver resolver(model);
    for (size_t i = 0; i < entries.size(); ++i) {
      for (const Node& node : entries[i].at("inbound_nodes").items()) {
        model.members[i].calls.push_back(resolver.invocation(node));
      }
    }
    resolver.ends(config.at("input_layers"), model.inputs, model.inputKeys);
    resolver.ends(config.at("output_layers"), model.outputs, model.outputKeys);
    resolver.renumberAndCheck();
  }

  void readBidirectional(Layer& wrapper, const Node& config) {
    const auto forward = std::make_shared<Layer>(*read(config.at("layer")));
    const Node* given = wrapper.config.find("backward_layer");
    const auto backward = std::make_shared<Layer>(given != nullptr ? *read(*given) : *forward);
    if (given == nullptr) backward->config.set("go_backwards", !forward->config.flag("go_backwards"));
    wrapper.members = {{"forward_layer", forward}, {"backward_layer", backward}};
    for (const Member& direction : wrapper.members) {
      if (!direction.layer->members.empty()) throw InputError("a Bidirectional layer must hold a recurrent layer.");
      direction.layer->config.set("zero_output_for_mask", direction.layer->config.flag("return_sequences"));
    }
  }

  /// Some classes stand for many things, and Keras 3 has ops with the names of layers.
  void refineType(Layer& layer) const {
    if (layer.type == "TFOpLambda" || layer.type == "SlicingOpLambda") {
      layer.type = "tf." + layer.config.text("function");
    } else if (layer.type == "RNN") {
      const Object cell(layer.config.at("cell"));
      const bool plain = cell.type == "LSTMCell" || cell.type == "GRUCell" || cell.type == "SimpleRNNCell";
      layer.type = plain ? cell.type.substr(0, cell.type.rfind("Cell")) : str("RNN of ", cell.type);
      if (!plain) return;
      for (const Node& item : cell.config.node().entries()) {
        if (layer.config.find(item.key()) == nullptr) layer.config.set(item.key(), item);
      }
    } else if (version_.isKeras3() && layer.type == layer.storedClass && isOp(layer)) {
      layer.type = "ops." + layer.type;
      layer.storedClass.clear();
    }
  }

  Version version_;
  std::map<std::string, std::shared_ptr<Layer>> shared_;
};

/// Counts until the limit is passed, so that models that call each other many times over are refused at once.
void countConnections(const Layer& layer, size_t depth, size_t& count) {
  if (depth > kMaxNesting) throw InputError("its models are nested too deeply.");
  const auto add = [&](size_t more) {
    count += more;
    if (count <= kMaxConnections) return;
    throw InputError(str("it has more than ", kMaxConnections, " connections between layers, which is the limit."));
  };
  add(layer.inputs.size() + layer.outputs.size());
  for (const Member& member : layer.members) {
    for (size_t i = 0; i < std::max<size_t>(member.calls.size(), 1); ++i) {
      add(std::max<size_t>(member.calls.empty() ? 0 : member.calls[i].tensors.size(), 1));
      countConnections(*member.layer, depth + 1, count);
    }
  }
}

}  // namespace

Node tensorNode(size_t index) { return Node::map({{kTensorKey, index}}); }

bool isTensorNode(const Node& node) { return node.find(kTensorKey) != nullptr; }

std::vector<size_t> tensorsIn(const Node& node) {
  if (isTensorNode(node)) return {node.at(kTensorKey).asUnsigned()};
  std::vector<size_t> indices;
  if (!node.isList() && !node.isMap()) return indices;
  for (const Node& item : node.isList() ? node.items() : node.entries()) {
    for (const size_t index : tensorsIn(item)) indices.push_back(index);
  }
  return indices;
}

bool anyLayer(const Layer& layer, const std::function<bool(const Layer&)>& holds) {
  return holds(layer) ||
         std::ranges::any_of(layer.members, [&](const Member& member) { return anyLayer(*member.layer, holds); });
}

std::shared_ptr<Layer> readModel(const Node& root, const Version& version) {
  std::shared_ptr<Layer> model = Reader(version).read(root);
  if (!model->isModel()) {
    throw UnsupportedError(
        str("it is a ", quote(typeOf(root)),
            ", whose layers are joined by Python code. Only Sequential and Functional models open."));
  }
  if (model->members.empty()) throw InputError("the model has no layers.");
  size_t connections = 0;
  countConnections(*model, 0, connections);
  return model;
}

}  // namespace dl4cpp::interop::keras
