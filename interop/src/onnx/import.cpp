#include <set>

#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/onnx.h"
#include "errors.h"
#include "mapping/unsupported.h"
#include "onnx/mapper.h"
#include "onnx/recognize.h"
#include "onnx/scope.h"

namespace dl4cpp::interop {
namespace {

using onnx::GraphDef;
using onnx::NodeDef;
using onnx::ValueDef;

void noteUnsupported(const GraphDef& graph, mapping::Unsupported& missing) {
  for (const NodeDef& node : graph.nodes) {
    if (!node.unsupported.empty()) missing.add(node.unsupported, quote(node.name()));
    for (const auto& [attribute, body] : node.bodies) noteUnsupported(body, missing);
  }
}

void chooseOutputs(GraphDef& graph, const std::vector<std::string>& outputs) {
  std::vector<std::string> known;
  for (const NodeDef& node : graph.nodes) std::ranges::copy(node.outputs, std::back_inserter(known));
  graph.outputs.clear();
  for (const std::string& name : outputs) {
    if (std::ranges::count(known, name) == 0) throw InputError(unknownName("value", name, known));
    graph.outputs.push_back({name});
  }
}

nd::Graph importModel(onnx::ModelDef model, const std::vector<std::string>& outputs) {
  GraphDef& def = model.graph;
  if (!outputs.empty()) chooseOutputs(def, outputs);
  nd::require(!def.outputs.empty(), "the graph has no outputs");
  const std::set<std::string> needed = prune(def);
  mapping::Unsupported missing;
  noteUnsupported(def, missing);
  std::erase_if(def.inputs, [&](const ValueDef& input) { return !input.dtype && !needed.contains(input.name); });
  for (const ValueDef& input : def.inputs) {
    if (!input.dtype) missing.add("inputs that are no tensors of a dtype that NumPy has", quote(input.name));
  }
  missing.throwIfAny();
  onnx::recognizeFusedOps(def);

  nd::Graph graph;
  nd::Tensors inputs;
  for (const auto& [name, dtype, shape, axisNames] : def.inputs)
    inputs.push_back(shape ? graph.placeholder(name, dtype.value(), *shape) : graph.placeholder(name, dtype.value()));
  onnx::Scope(graph, model.opset).add(def, inputs);
  std::vector<std::string> names;
  std::ranges::transform(def.outputs, std::back_inserter(names), &ValueDef::name);
  graph.setOutputs(names);
  if (const auto signature = model.metadata.find(onnx::kSignatureKey);
      signature != model.metadata.end() && outputs.empty())
    graph.extras().set("signature", parseJson(signature->second, {onnx::kSignatureKey}));
  return graph;
}

}  // namespace

nd::Graph importOnnx(const std::filesystem::path& file, const std::vector<std::string>& outputs) {
  return inFile(file, [&] {
    onnx::ModelDef model = onnx::parseModel(readFile(file, onnx::kMaxFileBytes), absolute(file).parent_path());
    return importModel(std::move(model), outputs);
  });
}

nd::Graph decodeOnnx(std::string_view bytes, const std::vector<std::string>& outputs) {
  return importModel(onnx::parseModel(bytes, {}), outputs);
}

bool isOnnxModel(const std::filesystem::path& file) {
  if (file.filename() == "saved_model.pb") return false;  // TensorFlow's starts with the same fields.
  // Field 1 is the IR version, a small number. It is followed by one of fields 2 to 8.
  const std::string start = readFileStart(file, 3);
  return start.size() == 3 && start[0] == '\x08' && start[1] > 0 && start[1] < 64 &&
         std::string_view("\x12\x1A\x22\x28\x32\x3A\x42").find(start[2]) != std::string_view::npos;
}

}  // namespace dl4cpp::interop
