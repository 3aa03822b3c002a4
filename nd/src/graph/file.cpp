// A saved graph is a zip archive of graph.json and an npy file for each array. The JSON lists sources and nodes in
// order; each takes the next value numbers, and a node's inputs are earlier numbers.
#include "dl4cpp/core/file.h"

#include <set>

#include "dl4cpp/core/internal/base64.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/core/node.h"
#include "dl4cpp/nd/internal/graph_parts.h"
#include "dl4cpp/nd/internal/lists.h"
#include "dl4cpp/nd/npy.h"
#include "graph/graph_impl.h"
#include "tensor/impl.h"

namespace dl4cpp::nd {
namespace {

using Role = Subgraph::Role;

constexpr int64_t kFormatVersion = 1;
constexpr const char* kIndexName = "graph.json";

class Writer {
 public:
  void save(const Subgraph& graph, const Node& extras, const std::filesystem::path& file) {
    Node index = Node::map({{"dl4cpp_graph", kFormatVersion}, {"graph", write(graph)}});
    if (!extras.isNull()) index.set("extras", extras);
    entries_.emplace(entries_.begin(), kIndexName, toJsonLine(index));
    // A graph past the reader's limits must fail now, and not when the file is all that is left of it.
    withContext([&] { return str("cannot save ", file); }, [&] { parseJson(entries_[0].second, {kIndexName}); });
    writeZip(file, entries_);
  }

  Node tree(const Subgraph& graph) {
    Node index = Node::map({{"dl4cpp_graph", kFormatVersion}, {"graph", write(graph)}});
    Node& arrays = index.set("arrays", Node::map());
    for (const auto& [name, bytes] : entries_)
      arrays.append(name, toBase64(std::vector<uint8_t>(bytes.begin(), bytes.end())));
    return index;
  }

 private:
  Node write(const Subgraph& graph) {
    Node steps = Node::list();
    for (int index = 0; index < std::ssize(graph.values); ++index) {
      const Subgraph::Value& value = graph.values[index];
      if (value.role != Role::Result) {
        steps.push(write(value));
      } else if (graph.nodes[value.node].firstOutput == index) {
        steps.push(write(graph, graph.nodes[value.node]));
      }
    }
    return Node::map({{"steps", std::move(steps)}, {"outputs", Node::listOf(graph.outputs)}});
  }

  Node write(const Subgraph::Value& source) {
    Node step = Node::map({{"role", toString(source.role)}, {"name", source.name}});
    if (source.role == Role::Placeholder) step.set("dtype", toString(source.dtype));
    if (source.shape) step.set("shape", Node::listOf(*source.shape));
    if (source.array.defined()) step.set("array", write(source.array));
    return step;
  }

  Node write(const Subgraph& graph, const Subgraph::Node& node) {
    Node names = Node::list();
    for (int i = 0; i < node.outputCount; ++i) names.push(graph.values[node.firstOutput + i].name);
    Node attributes = Node::map();
    for (const Attribute& item : node.attributes.items()) {
      attributes.set(item.name, std::visit([&](const auto& value) { return Node::map({tagged(value)}); }, item.value));
    }
    return Node::map({{"op", std::string(node.op->name)},
                      {"names", std::move(names)},
                      {"inputs", Node::listOf(node.inputs)},
                      {"attributes", std::move(attributes)}});
  }

  using Tagged = std::pair<std::string, Node>;
  static Tagged tagged(int64_t value) { return {"integer", value}; }
  static Tagged tagged(double value) { return {"real", value}; }
  static Tagged tagged(const std::string& value) { return {"text", value}; }
  static Tagged tagged(const Shape& value) { return {"integers", Node::listOf(value)}; }
  static Tagged tagged(DataType value) { return {"dtype", toString(value)}; }
  Tagged tagged(const Tensor& value) { return {"tensor", write(value)}; }
  Tagged tagged(const std::shared_ptr<const Subgraph>& value) { return {"subgraph", write(*value)}; }
  static Tagged tagged(const std::shared_ptr<const ScanBody>& /*value*/) {
    throw UnsupportedError("a scan cannot be saved");
  }

  Node write(const Tensor& array) {
    if (!array.defined()) return {};
    Node node = Node::map({{"dtype", toString(array.dtype())}});
    if (isList(array)) {
      Node& items = node.set("items", Node::list());
      for (const Tensor& item : itemsOf(array)) items.push(write(item));
      return node;
    }
    entries_.emplace_back(str("arrays/", entries_.size(), ".npy"), encodeNpy(array));
    node.set("file", entries_.back().first);
    if (array.impl().literal) node.set("literal", true);
    return node;
  }

  std::vector<std::pair<std::string, std::string>> entries_;
};

class Reader {
 public:
  /// `bytesOf` gives the npy file of that name.
  explicit Reader(std::function<std::string(const std::string&)> bytesOf) : bytesOf_(std::move(bytesOf)) {}

  Subgraph load(const Node& index) {
    if (const int64_t version = index.at("dl4cpp_graph").asInt(); version != kFormatVersion) {
      throw UnsupportedError(str("has format version ", version, ", but this dl4cpp reads version ", kFormatVersion));
    }
    return readGraph(index.at("graph"), /*isBody=*/false);
  }

 private:
  Subgraph readGraph(const Node& node, bool isBody) {
    Subgraph graph;
    for (const Node& step : node.at("steps").items()) {
      if (step.find("op") != nullptr) {
        readNode(step, graph);
      } else {
        graph.addSource(readSource(step, isBody));
      }
    }
    graph.outputs = readValues(node.at("outputs"), graph, isBody);
    return graph;
  }

  static std::vector<int> readValues(const Node& list, const Subgraph& graph, bool mayBeAbsent) {
    std::vector<int> values;
    for (const int64_t value : readIntegers(list)) {
      if (value < (mayBeAbsent ? Subgraph::kAbsent : 0) || value >= std::ssize(graph.values)) {
        list.fail(str("there is no value ", value, " yet"));
      }
      values.push_back(static_cast<int>(value));
    }
    return values;
  }

  static Shape readIntegers(const Node& list) {
    Shape integers;
    for (const Node& item : list.items()) integers.push_back(item.asInt());
    return integers;
  }

  Subgraph::Value readSource(const Node& step, bool isBody) {
    Subgraph::Value source{.name = step.at("name").asString()};
    for (const Role role : isBody ? std::vector{Role::Constant, Role::Argument}
                                  : std::vector{Role::Constant, Role::Variable, Role::Placeholder}) {
      if (step.at("role").asString() == toString(role)) source.role = role;
    }
    if (source.role == Role::Result) step.at("role").expected("a role that a source may have here");
    if (const Node* array = step.find("array")) source.array = readArray(*array);
    if (source.role == Role::Placeholder) {
      source.dtype = parseDataType(step.at("dtype").asString());
      if (const Node* shape = step.find("shape"))
        requirePlaceholderShape(source.name, *(source.shape = readIntegers(*shape)));
    } else if (source.role != Role::Argument && !source.array.defined()) {
      step.fail(str(source.role, " ", quote(source.name), " has no array"));
    }
    if (source.name.empty() && source.role != Role::Constant) step.fail(str("a ", source.role, " has no name"));
    return source;
  }

  static const Op& readOp(const std::string& name) {
    try {
      return findOp(name);
    } catch (const UnsupportedError&) {
      if (name.find('.') == std::string::npos) throw;
      throw UnsupportedError(
          str("the op ", quote(name), " needs dl4cpp::interop to be linked and its ops registered, or a later dl4cpp"));
    }
  }

  void readNode(const Node& step, Subgraph& graph) {
    const Op& op = readOp(step.at("op").asString());
    Attributes attributes;
    for (const Node& entry : step.at("attributes").entries()) attributes.set(readAttribute(entry));
    const std::vector<Node>& names = step.at("names").items();
    if (std::ssize(names) != op.outputCount(attributes)) step.fail("a node must have a name for each output");
    const int first = graph.addNode(op, readValues(step.at("inputs"), graph, true), attributes, "").firstOutput;
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i].asString().empty()) names[i].expected("a name");
      graph.values[first + i].name = names[i].asString();
    }
  }

  Attribute readAttribute(const Node& entry) {
    const std::string& name = entry.key();
    if (const Node* value = entry.find("integer")) return {name, value->asInt()};
    if (const Node* value = entry.find("real")) return {name, value->asDouble()};
    if (const Node* value = entry.find("text")) return {name, value->asString()};
    if (const Node* value = entry.find("integers")) return {name, readIntegers(*value)};
    if (const Node* value = entry.find("dtype")) return {name, parseDataType(value->asString())};
    if (const Node* value = entry.find("tensor")) return {name, readArray(*value)};
    return {name, std::make_shared<const Subgraph>(readGraph(entry.at("subgraph"), true))};
  }

  Tensor readArray(const Node& node) {
    if (node.isNull()) return {};
    const DataType dtype = parseDataType(node.at("dtype").asString());
    if (const Node* list = node.find("items")) {
      Tensors items;
      for (const Node& item : list->items()) items.push_back(readArray(item));
      return listOf(std::move(items), dtype);
    }
    // An entry that could be named again and again would let a small file fill the memory.
    const std::string& file = node.at("file").asString();
    if (!filesRead_.insert(file).second) node.fail(str(quote(file), " is used twice"));
    Tensor array = decodeNpy(bytesOf_(file), file).castTo(dtype).contiguous();
    if (node.find("literal") == nullptr || array.rank() != 0) return array;
    const auto literal = std::make_shared<Tensor::Impl>(array.impl());
    literal->literal = true;
    return Tensor(literal);
  }

  std::function<std::string(const std::string&)> bytesOf_;
  std::set<std::string> filesRead_;
};

}  // namespace

void Graph::save(const std::filesystem::path& file) const { Writer().save(impl_->graph(), extras(), file); }

Graph Graph::load(const std::filesystem::path& file) {
  ZipReader archive(file);
  Graph graph;
  inFile(file, [&] {
    require(archive.contains(kIndexName), "is not a saved graph: it has no ", kIndexName);
    const Node index = parseJson(archive.read(kIndexName, kMaxJsonBytes), {kIndexName});
    graph.impl_->reset(Reader([&](const std::string& name) { return archive.read(name); }).load(index));
    if (const Node* saved = index.find("extras")) graph.extras() = *saved;
  });
  return graph;
}

Node toTree(const Graph& graph) { return Writer().tree(graph.impl().graph()); }

Graph graphFromTree(const Node& tree) {
  const auto bytesOf = [&](const std::string& name) {
    const Node& text = tree.at("arrays").at(name);
    const std::optional<std::vector<uint8_t>> bytes = fromBase64(text.asString());
    if (!bytes) text.expected("Base64");
    return std::string(bytes->begin(), bytes->end());
  };
  Graph graph;
  graph.impl().reset(Reader(bytesOf).load(tree));
  return graph;
}

bool Graph::isGraphFile(const std::filesystem::path& file) {
  return readFileStart(file, 4) == "PK\x03\x04" && ZipReader(file).contains(kIndexName);
}

}  // namespace dl4cpp::nd
