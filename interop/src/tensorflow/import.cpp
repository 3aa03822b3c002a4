#include <algorithm>
#include <istream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp/nd/op.h"
#include "errors.h"
#include "tensorflow/mapper.h"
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

/// Returns whether this is a folder or a zip with a SavedModel in it.
bool holdsSavedModel(const std::filesystem::path& file) {
  const auto isGraph = [](const std::filesystem::path& name) {
    return name.filename() == "saved_model.pb" || name.filename() == "saved_model.pbtxt";
  };
  std::error_code absent;
  if (is_directory(file, absent)) return exists(file / "saved_model.pb") || exists(file / "saved_model.pbtxt");
  return is_regular_file(file, absent) && recognises([&] {
           return readFileStart(file, 2) == "PK" && std::ranges::any_of(ZipReader(file).names(), isGraph);
         });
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

nd::Graph importGraphDef(std::string_view bytes, const std::filesystem::path& file,
                         const std::vector<std::string>& outputs) {
  const tensorflow::GraphDef def = tensorflow::parseGraphDef(bytes, file);
  tensorflow::SupportCheck support(def);
  const NodeTable& table = support.main();

  std::vector<int> roots = outputs.empty() ? defaultRoots(table) : std::vector<int>();
  for (const std::string& name : outputs) {
    roots.push_back(table.find(name).node);
    nd::require(table[roots.back()].depth <= 0, quote(name), " is inside a loop, so it cannot be an output");
  }
  const std::vector<int> needed = support.check(roots);
  std::vector<bool> isUsed(table.size());
  for (const int node : needed) {
    for (const int source : table.sourcesOf(node)) isUsed[source] = true;
  }

  // Inputs are given by position in the order of the placeholders, so those that nothing reads come last.
  std::vector<int> placeholders;
  std::ranges::copy_if(needed, std::back_inserter(placeholders), [&](int node) { return isPlaceholder(table[node]); });
  std::ranges::stable_partition(placeholders, [&](int node) { return isUsed[node]; });

  tensorflow::Import shared{support};
  tensorflow::Scope scope(shared, table);
  scope.add(placeholders);
  scope.add(roots);
  shared.graph.setOutputs(outputs.empty() ? lastResults(table, scope, shared.graph, isUsed) : outputs);
  return shared.graph;
}

}  // namespace

nd::Graph importTensorFlow(const std::filesystem::path& file, const std::vector<std::string>& outputs) {
  if (holdsSavedModel(file)) tensorflow::refuseSavedModel(file);
  const std::string bytes = readFile(file, tensorflow::kMaxFileBytes);
  return inFile(file, [&] { return importGraphDef(bytes, file, outputs); });
}

nd::Graph importTensorFlow(std::istream& stream, const std::vector<std::string>& outputs) {
  if (!stream) throw InputError("the stream that should hold a GraphDef cannot be read");
  std::string bytes;
  std::string block(size_t{1} << 16, '\0');
  while (stream && bytes.size() <= tensorflow::kMaxFileBytes) {
    bytes.append(block, 0, stream.read(block.data(), std::ssize(block)).gcount());
  }
  if (stream.bad()) throw IoError("reading a GraphDef from a stream failed");
  return importGraphDef(bytes, "<stream>", outputs);
}

bool isTensorFlowModel(const std::filesystem::path& file) {
  if (holdsSavedModel(file)) return true;
  return !is_directory(file) && recognises([&] {
    return tensorflow::encodingOf(readFileStart(file, tensorflow::kStartBytes)) != tensorflow::Encoding::Unknown;
  });
}

}  // namespace dl4cpp::interop
