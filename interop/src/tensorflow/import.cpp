#include <algorithm>
#include <istream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp/nd/internal/graph_building.h"
#include "dl4cpp/nd/op.h"
#include "errors.h"
#include "tensorflow/mapper.h"
#include "tensorflow/saved_model.h"
#include "tensorflow/scope.h"

namespace dl4cpp::interop {
namespace {

using tensorflow::NodeTable;

bool isPlaceholder(const NodeTable::Node& node) {
  return node.def->op.starts_with("Placeholder") && node.inputs.empty();
}

/// Returns the nodes outside loops, in the file's order.
std::vector<int> outerNodes(const NodeTable& table) {
  std::vector<int> nodes;
  for (int node = 0; node < table.size() - 1; ++node) {
    if (table[node].depth <= 0) nodes.push_back(node);
  }
  return nodes;
}

/// Returns the nodes to import when no outputs are named. Freezing a loop leaves placeholders behind that stood for its
/// arguments, some of them lists. They are no inputs of the model.
std::vector<int> defaultRoots(const NodeTable& table) {
  std::vector<int> nodes = outerNodes(table);
  std::erase_if(nodes, [&](int node) {
    const tensorflow::NodeDef& def = *table[node].def;
    return isPlaceholder(table[node]) &&
           (def.name.find("unused_control_flow_input") != std::string::npos || !def.attributes.has("dtype"));
  });
  return nodes;
}

/// Returns the results that nothing reads or waits for, leaving out the loose ends of TensorFlow's control flow.
nd::Graph::Names lastResults(const NodeTable& table, const tensorflow::Scope& scope, const nd::Graph& graph,
                             const std::vector<bool>& isUsed) {
  nd::Graph::Names names;
  for (const int number : outerNodes(table)) {
    const NodeTable::Node& node = table[number];
    const bool isPivot = node.is("Identity") && table[node.inputs[0].node].is("Switch");
    if (isUsed[number] || node.inputs.empty() || isPivot || node.is("Switch") || node.is("Assert")) continue;
    for (const nd::Tensor& output : scope.outputsOf(number)) {
      names.push_back(graph.nameOf(output));
      if (node.is("Merge") || node.def->op.starts_with("FusedBatchNorm")) break;
    }
  }
  return names;
}

/// The `inputs` are the first placeholders, even if nothing reads them. `restore` is called on each node that is
/// needed.
nd::Graph importGraph(const tensorflow::GraphDef& def, const std::vector<std::string>& outputs,
                      const std::vector<std::string>& inputs = {}, const std::function<void(int node)>& restore = {}) {
  tensorflow::SupportCheck support(def);
  const NodeTable& table = support.main();

  std::vector<int> roots = outputs.empty() ? defaultRoots(table) : std::vector<int>();
  for (const std::string& name : outputs) {
    roots.push_back(table.find(name).node);
    nd::require(table[roots.back()].depth <= 0, quote(name), " is inside a loop, so it cannot be an output");
  }
  std::vector<int> placeholders;
  for (const std::string& name : inputs) placeholders.push_back(roots.emplace_back(table.find(name).node));
  const std::vector<int> needed = support.check(roots);
  if (restore) std::ranges::for_each(needed, restore);
  std::vector<bool> isUsed(table.size());
  for (const int node : needed) {
    for (const int source : table.sourcesOf(node)) isUsed[source] = true;
  }

  // Inputs are given by position in the order of the placeholders, so those that nothing reads come last.
  std::ranges::copy_if(needed, std::back_inserter(placeholders), [&](int node) { return isPlaceholder(table[node]); });
  std::stable_partition(placeholders.begin() + std::ssize(inputs), placeholders.end(),
                        [&](int node) { return isUsed[node]; });

  tensorflow::Import shared{support};
  tensorflow::Scope scope(shared, table);
  scope.add(placeholders);
  scope.add(roots);
  shared.graph.setOutputs(outputs.empty() ? lastResults(table, scope, shared.graph, isUsed) : outputs);
  return shared.graph;
}

/// Gives the inputs and outputs the signature's names. Any other value that has one of those gives way.
void nameAsInSignature(nd::Graph& graph, const tensorflow::SavedModel& model) {
  Named<nd::Tensor> values;
  for (const auto& [key, tensor] : model.inputs) values.emplace_back(key, graph[tensor]);
  nd::Graph::Names outputs;
  for (const auto& [key, tensor] : model.outputs) {
    const bool isTaken = std::ranges::count(values, key, &Named<nd::Tensor>::value_type::first) > 0;
    // Two outputs may be one tensor, or an input.
    const nd::Tensor own =
        nd::addNode(graph, *tensorflow::findMapper("Identity")->op, {graph[tensor]}, {}, "#output")[0];
    values.emplace_back(outputs.emplace_back(isTaken ? key + "_output" : key), own);
  }
  for (const auto& [name, value] : values) {
    if (graph.contains(name) && graph.nameOf(value) != name) graph.setName(graph[name], name + "#");
    graph.setName(value, name);
  }
  graph.setOutputs(outputs);
}

std::vector<std::string> tensorNames(const Named<std::string>& tensors) {
  std::vector<std::string> names;
  for (const auto& [key, tensor] : tensors) names.push_back(tensor);
  return names;
}

}  // namespace

nd::Graph importSavedModel(const std::filesystem::path& model, const std::string& signature) {
  if (!std::filesystem::is_directory(model)) requireFile(model);
  if (!tensorflow::holdsSavedModel(model))
    throw InputError({model}, "this is no SavedModel, which is a folder with a saved_model.pb or a zip of one.");
  return inFile(model, [&] {
    tensorflow::SavedModel saved(model, signature);
    nd::require(!saved.outputs.empty(), "its signature has no output");
    std::vector<tensorflow::NodeDef>& nodes = saved.graph.main.nodes;
    nd::Graph graph = importGraph(saved.graph, tensorNames(saved.outputs), tensorNames(saved.inputs), [&](int node) {
      if (node < std::ssize(nodes)) saved.restore(nodes[node]);
    });
    nameAsInSignature(graph, saved);
    return graph;
  });
}

nd::Graph importTensorFlow(const std::filesystem::path& file, const std::vector<std::string>& outputs) {
  if (tensorflow::holdsSavedModel(file)) {
    nd::Graph graph = importSavedModel(file);
    if (!outputs.empty()) graph.setOutputs(outputs);
    return graph;
  }
  const std::string bytes = readFile(file, tensorflow::kMaxFileBytes);
  return inFile(file, [&] { return importGraph(tensorflow::parseGraphDef(bytes, file), outputs); });
}

nd::Graph importTensorFlow(std::istream& stream, const std::vector<std::string>& outputs) {
  if (!stream) throw InputError("the stream that should hold a GraphDef cannot be read");
  std::string bytes;
  std::string block(size_t{1} << 16, '\0');
  while (stream && bytes.size() <= tensorflow::kMaxFileBytes) {
    bytes.append(block, 0, stream.read(block.data(), std::ssize(block)).gcount());
  }
  if (stream.bad()) throw IoError("reading a GraphDef from a stream failed");
  return importGraph(tensorflow::parseGraphDef(bytes, "<stream>"), outputs);
}

bool isTensorFlowModel(const std::filesystem::path& file) {
  if (tensorflow::holdsSavedModel(file)) return true;
  return !is_directory(file) && recognises([&] {
    return tensorflow::encodingOf(readFileStart(file, tensorflow::kStartBytes)) != tensorflow::Encoding::Unknown;
  });
}

}  // namespace dl4cpp::interop
