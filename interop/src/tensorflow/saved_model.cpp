#include "tensorflow/saved_model.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/nd/op.h"
#include "errors.h"
#include "tensorflow/proto.h"

namespace dl4cpp::interop::tensorflow {
namespace {

namespace fs = std::filesystem;
using nd::require;

bool isGraphFile(const fs::path& name) {
  return name.filename() == "saved_model.pb" || name.filename() == "saved_model.pbtxt";
}

/// Returns the name of the graph's file, and a way to read that and the files beside it.
std::pair<std::string, ReadFile> filesOf(const fs::path& model) {
  if (is_directory(model) || isGraphFile(model)) {
    const fs::path folder = is_directory(model) ? model : model.parent_path();
    const auto read = [folder](const std::string& name) { return readFile(folder / name, memoryLimit() / 2); };
    return {exists(folder / "saved_model.pb") ? "saved_model.pb" : "saved_model.pbtxt", read};
  }
  const ZipReader zip(model);
  std::vector<std::string> graphs;
  std::ranges::copy_if(zip.names(), std::back_inserter(graphs), isGraphFile);
  require(graphs.size() == 1, "it holds several SavedModels: ", graphs, ". Unzip it, and name the folder of one");
  const fs::path graph = graphs[0];
  return {graph.filename(),
          [zip, folder = graph.parent_path()](const std::string& name) { return zip.read((folder / name).string()); }};
}

const proto::MetaGraphDef& servedGraph(const proto::SavedModel& model) {
  require(model.meta_graphs_size() > 0, "it has no graph");
  const auto found = std::ranges::find_if(model.meta_graphs(), [](const proto::MetaGraphDef& graph) {
    return graph.meta_info_def().tags_size() == 1 && graph.meta_info_def().tags(0) == "serve";
  });
  return found != model.meta_graphs().end() ? *found : model.meta_graphs(0);
}

const proto::SignatureDef& signatureNamed(const proto::MetaGraphDef& graph, const std::string& wanted) {
  std::map<std::string, const proto::SignatureDef*> all;
  for (const auto& entry : graph.signature_def()) {
    if (!entry.key().starts_with("__saved_model_")) all[entry.key()] = &entry.value();
  }
  require(!all.empty(), "it has no signature. Save it with `signatures=`, or give its tf.function an input_signature");
  const std::string name = !wanted.empty() ? wanted : all.size() == 1 ? all.begin()->first : "serving_default";
  if (all.contains(name)) return *all[name];
  std::vector<std::string> known;
  for (const auto& entry : all) known.push_back(entry.first);
  throw InputError({.name = "tf_signature"},
                   wanted.empty()
                       ? str("it has the signatures ", known,
                             ", and none is the default. Choose one, by --tf-signature or model.tf_signature.")
                       : unknownName("signature", name, known));
}

Named<std::string> tensorsOf(const google::protobuf::RepeatedPtrField<proto::SignatureDef::TensorEntry>& entries) {
  Named<std::string> tensors;
  for (const auto& entry : entries) {
    if (entry.value().name().empty())
      throw UnsupportedError(str(quote(entry.key()), " of its signature is a sparse or ragged tensor"));
    tensors.emplace_back(entry.key(), entry.value().name());
  }
  // This puts output_2 before output_10.
  const auto stem = [](const std::string& name) { return name.substr(0, name.find_last_not_of("0123456789") + 1); };
  std::ranges::sort(tensors, {}, [&](const auto& tensor) {
    return std::tuple(stem(tensor.first), tensor.first.size(), tensor.first);
  });
  return tensors;
}

std::string nodeOf(const std::string& reference) { return reference.substr(0, reference.find(':')); }

/// Follows the ops that restore variables, and returns the key in the checkpoint of each node or argument that they
/// set.
std::map<std::string, std::string> restoredBy(const FunctionDef& function) {
  std::map<std::string, const NodeDef*> nodes;
  for (const NodeDef& node : function.nodes) nodes[node.name] = &node;
  const auto producer = [&](const std::string& reference, std::string_view op, size_t inputs) -> const NodeDef* {
    const auto found = nodes.find(nodeOf(reference));
    return found != nodes.end() && found->second->op == op && found->second->inputs.size() >= inputs ? found->second
                                                                                                     : nullptr;
  };

  std::map<std::string, std::string> keys;
  for (const NodeDef& node : function.nodes) {
    if ((node.op != "AssignVariableOp" && node.op != "Assign") || node.inputs.size() < 2) continue;
    const NodeDef* identity = producer(node.inputs[1], "Identity", 1);
    const std::string& value = identity != nullptr ? identity->inputs[0] : node.inputs[1];
    const NodeDef* restore = producer(value, "RestoreV2", 2);
    const NodeDef* names = restore != nullptr ? producer(restore->inputs[1], "Const", 0) : nullptr;
    if (names == nullptr) continue;
    int64_t output = 0;
    if (const size_t colon = value.rfind(':'); colon != std::string::npos)
      std::from_chars(&value[colon + 1], value.data() + value.size(), output);
    keys[nodeOf(node.inputs[0])] = names->attributes.tensor("value").at<std::string>({output});
  }
  return keys;
}

/// TensorFlow 1 restores in the graph itself, and TensorFlow 2 in a function that it passes the variables to.
std::map<std::string, std::string> checkpointKeys(const GraphDef& graph) {
  std::map<std::string, std::string> keys = restoredBy(graph.main);
  std::set<std::string> seen;
  for (const NodeDef& call : graph.main.nodes) {
    const auto named = call.functions.find("f");
    if (named == call.functions.end() || !graph.library.contains(named->second[0]) ||
        !seen.insert(named->second[0]).second)
      continue;
    const FunctionDef& function = graph.library.at(named->second[0]);
    const std::map<std::string, std::string> ofArguments = restoredBy(function);
    for (size_t i = 0; i < std::min(function.arguments.size(), call.inputs.size()); ++i) {
      if (ofArguments.contains(function.arguments[i]))
        keys[nodeOf(call.inputs[i])] = ofArguments.at(function.arguments[i]);
    }
  }
  // Keras 3 restores a copy of each variable that a signature reads, and the graph tells which by how it starts that.
  std::map<std::string, std::string> readFrom;
  for (const NodeDef& node : graph.main.nodes) {
    if (node.op == "ReadVariableOp" && !node.inputs.empty()) readFrom[node.name] = nodeOf(node.inputs[0]);
  }
  for (const NodeDef& node : graph.main.nodes) {
    if (node.op != "AssignVariableOp" || node.inputs.size() < 2) continue;
    const auto copy = keys.find(nodeOf(node.inputs[0]));
    const auto source = readFrom.find(nodeOf(node.inputs[1]));
    if (copy != keys.end() && source != readFrom.end()) keys.try_emplace(source->second, copy->second);
  }
  return keys;
}

/// Once a variable's handle is its value, the ops that read through one are those that take a tensor.
void readDirectly(FunctionDef& function) {
  static const std::map<std::string, std::string> kOps{{"ReadVariableOp", "Identity"},
                                                       {"ResourceGather", "Gather"},
                                                       {"ResourceGatherNd", "GatherNd"},
                                                       {"VariableShape", "Shape"}};
  for (NodeDef& node : function.nodes) {
    const auto found = kOps.find(node.op);
    if (found == kOps.end() || (node.attributes.has("batch_dims") && node.attributes.integer("batch_dims") != 0))
      continue;
    nd::Attributes kept;
    if (node.attributes.has("out_type")) kept.set({"out_type", node.attributes.dtype("out_type")});
    node = {node.name, found->second, node.inputs, kept};
  }
}

}  // namespace

bool holdsSavedModel(const fs::path& file) {
  std::error_code absent;
  if (is_directory(file, absent)) return exists(file / "saved_model.pb") || exists(file / "saved_model.pbtxt");
  return is_regular_file(file, absent) && recognises([&] {
           const std::string start = readFileStart(file, kStartBytes);
           if (isGraphFile(file)) return encodingOf(start) == Encoding::SavedModel;
           return start.starts_with("PK") && std::ranges::any_of(ZipReader(file).names(), isGraphFile);
         });
}

SavedModel::SavedModel(const fs::path& file, const std::string& signature) {
  std::string name;
  std::tie(name, read_) = filesOf(file);
  const std::string bytes = read_(name);
  require(bytes.size() <= kMaxFileBytes, name, " is longer than the 2 GiB that it can be");
  google::protobuf::Arena arena;
  proto::SavedModel& model = *proto::SavedModel::default_instance().New(&arena);
  require(parseProto(bytes, name.ends_with("txt"), model, name), name, " is cut short or damaged");
  const proto::MetaGraphDef& served = servedGraph(model);
  const proto::SignatureDef& chosen = signatureNamed(served, signature);
  inputs = tensorsOf(chosen.inputs());
  outputs = tensorsOf(chosen.outputs());
  graph = convertGraph(served.graph_def());

  keys_ = checkpointKeys(graph);
  for (NodeDef& node : graph.main.nodes) {
    if (keys_.contains(node.name)) node = {node.name, "Const"};
  }
  readDirectly(graph.main);
  for (auto& entry : graph.library) readDirectly(entry.second);
}

void SavedModel::restore(NodeDef& node) {
  if (!keys_.contains(node.name)) return;
  if (!checkpoint_) checkpoint_.emplace(read_, "variables/variables");
  node.attributes.set({"value", checkpoint_->at(keys_[node.name])});
}

}  // namespace dl4cpp::interop::tensorflow
