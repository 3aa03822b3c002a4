#include "config/blocks.h"

#include <algorithm>

#include "dl4cpp/nn/layer.h"

namespace dl4cpp::nn {
namespace {

/// Blocks that use one another could otherwise grow as a power of the file's size.
constexpr size_t kMaxBlockNodes = 200'000;

struct Block {
  void fields(Fields& f) {
    f("args", args, "Each argument's default, or null if it must be given. `$name` stands for its value.");
    f("inputs", inputs, "What its layers call its inputs.");
    f("layers", layers, "Each reads the one before, unless it lists its inputs. The last gives the output.").required();
  }

  Named<Node> args;
  std::vector<std::string> inputs{"input"};
  Node layers;
};

bool isOfVertex(std::string_view key) { return key == "name" || key == "inputs" || key == "tie" || key == "repeat"; }

/// Gives `node` with each of its children replaced by `change(child)`.
template <class Change>
Node withChildren(const Node& node, Change change) {
  if (!node.isMap() && !node.isList()) return node;
  Node result = node.isMap() ? Node::map() : Node::list();
  result.setLocation(node.location());
  for (const Node& child : node.isMap() ? node.entries() : node.items()) {
    node.isMap() ? result.append(child.key(), change(child), child.keyLocation()) : result.push(change(child));
  }
  return result;
}

class BlockWriter {
 public:
  explicit BlockWriter(const Node& definitions) {
    for (const Node& definition : definitions.entries()) {
      if (std::ranges::count(types_, definition.key()) > 0) {
        definition.fail(str("the block ", quote(definition.key()), " has the name of a layer. Give it another."));
      }
      types_.push_back(definition.key());
      for (const auto& [name, value] :
           blocks_.emplace_back(definition.key(), fromNode<Block>(definition)).second.args) {
        if (isOfVertex(name) || name == "type") value.fail(str("an argument cannot be named ", quote(name), '.'));
      }
    }
  }

  /// Takes a layer, or a list of them.
  Node writtenOut(const Node& layer) {
    const Node* type = layer.isMap() ? layer.find("type") : &layer;
    const auto block = std::ranges::find_if(blocks_, [&](const auto& entry) {
      return type != nullptr && type->isString() && type->asString() == entry.first;
    });
    if (block != blocks_.end()) return subnetworkFor(layer, block->first, block->second);
    if (type != nullptr && type->isString() && std::ranges::count(types_, type->asString()) == 0) {
      type->fail(unknownName("layer or block", type->asString(), types_));
    }
    return withChildren(layer, [&](const Node& child) {
      return layer.isList() || child.key() == "layer" || child.key() == "layers" ? writtenOut(child) : child;
    });
  }

 private:
  Node subnetworkFor(const Node& use, const std::string& name, const Block& block) {
    if (std::ranges::count(open_, name) > 0) use.fail(str("the block ", quote(name), " uses itself."));
    if (open_.size() == kMaxNesting) use.fail("blocks are nested too deeply.");
    Node layer = Node::map({{"type", "subnetwork"}, {"block", name}, {"input_names", Node::listOf(block.inputs)}});
    layer.setLocation(use.location());
    Named<Node> args = block.args;
    for (const Node& entry : use.isMap() ? use.entries() : std::vector<Node>()) {
      if (isOfVertex(entry.key())) {
        layer.append(entry.key(), entry, entry.keyLocation());
      } else if (entry.key() != "type") {
        argument(args, entry.key(), entry) = entry;
      }
    }
    for (const auto& [key, value] : args) {
      if (value.isNull()) use.fail(str("the block ", quote(name), " needs ", quote(key), '.'));
    }
    open_.push_back(name);
    layer.set("layers", writtenOut(substituted(block.layers, args)));
    open_.pop_back();
    return layer;
  }

  static Node& argument(Named<Node>& args, const std::string& name, const Node& place) {
    std::vector<std::string> known;
    for (auto& [key, value] : args) {
      if (key == name) return value;
      known.push_back(key);
    }
    place.fail(unknownName("argument", name, known));
  }

  Node substituted(const Node& node, Named<Node>& args) {
    if (node.isString() && node.asString().starts_with('$')) {
      Node value = argument(args, node.asString().substr(1), node);
      count(value, /*deep=*/true);
      return value;
    }
    count(node, /*deep=*/false);
    return withChildren(node, [&](const Node& child) { return substituted(child, args); });
  }

  void count(const Node& node, bool deep) {
    if (++nodes_ > kMaxBlockNodes)
      node.fail(str("written out, the blocks have more than ", kMaxBlockNodes, " values."));
    if (!deep || node.size() == 0) return;
    for (const Node& child : node.isMap() ? node.entries() : node.items()) count(child, deep);
  }

  std::vector<std::string> types_ = Layer::registry().names();
  Named<Block> blocks_;
  std::vector<std::string> open_;
  size_t nodes_ = 0;
};

}  // namespace

Node withBlocksWrittenOut(const Node& model) {
  BlockWriter writer(model.at("blocks"));
  Node result = withChildren(
      model, [&](const Node& entry) { return entry.key() == "layers" ? writer.writtenOut(entry) : entry; });
  result.erase("blocks");
  return result;
}

Node blocksSchema() {
  Node schema = schemaOf<Named<Block>>();
  schema.set("description", "Named lists of layers with arguments, each of which can be the type of a layer.");
  return schema;
}

}  // namespace dl4cpp::nn
