#include <google/protobuf/text_format.h>

#include <cstring>
#include <sstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/node.h"
#include "dl4cpp/interop/tensorflow.h"
#include "dl4cpp_graph_def.pb.h"
#include "fuzz/target.h"
#include "fuzz/targets/use.h"

namespace dl4cpp::fuzz {
namespace {

const std::filesystem::path kFixtures = "tests/interop/tensorflow/fixtures";

nd::Graph imported(std::string_view input) {
  std::istringstream stream{std::string(input)};
  return interop::importTensorFlow(stream);
}

void readTensorFlow(std::string_view input) { use(imported(input)); }

template <class T, class Field>
void unpack(proto::TensorProto& tensor, Field& values) {
  std::vector<T> content(tensor.tensor_content().size() / sizeof(T));
  std::memcpy(content.data(), tensor.tensor_content().data(), content.size() * sizeof(T));
  values.Assign(content.begin(), content.end());
  tensor.clear_tensor_content();
}

/// Writes out whole numbers, which are the shapes and indexes, where they can be changed. Other values are made short.
void simplify(proto::TensorProto& tensor) {
  if (tensor.tensor_content().empty()) return;
  if (tensor.dtype() == proto::DT_INT32) unpack<int32_t>(tensor, *tensor.mutable_int_val());
  if (tensor.dtype() == proto::DT_INT64) unpack<int64_t>(tensor, *tensor.mutable_int64_val());
  if (tensor.dtype() == proto::DT_FLOAT) unpack<float>(tensor, *tensor.mutable_float_val());
  if (tensor.dtype() == proto::DT_DOUBLE) unpack<double>(tensor, *tensor.mutable_double_val());
  tensor.mutable_float_val()->Truncate(std::min(tensor.float_val_size(), 2));
  tensor.mutable_double_val()->Truncate(std::min(tensor.double_val_size(), 2));
}

/// On one line.
std::string textOf(const google::protobuf::Message& message) {
  std::string lines;
  if (!google::protobuf::TextFormat::PrintToString(message, &lines))
    throw std::logic_error("a fixture cannot be printed");
  std::istringstream stream(lines);
  std::string text;
  for (std::string line; std::getline(stream >> std::ws, line);) text += line + ' ';
  return text;
}

/// Each case of the fixture as a graph of its own, in text form.
Inputs cases() {
  proto::GraphDef all;
  if (!all.ParseFromString(readFile(kFixtures / "cases.pb"))) throw std::logic_error("the fixture cannot be read");
  std::map<std::string, std::string> graphs;
  for (proto::NodeDef& node : *all.mutable_node()) {
    for (auto& attribute : *node.mutable_attr()) {
      if (attribute.value().has_tensor()) simplify(*attribute.mutable_value()->mutable_tensor());
    }
    graphs[node.name().substr(0, node.name().find('/'))] += "node { " + textOf(node) + "}\n";
  }

  std::map<std::string, std::string> functions;
  for (const auto& function : all.library().function()) functions[function.signature().name()] = textOf(function);
  Inputs texts;
  for (auto& [name, text] : graphs) {
    text += "library {";
    std::set<std::string> added;
    for (size_t before = 0; std::exchange(before, text.size()) != text.size();) {
      for (const auto& [called, body] : functions) {
        if (text.find(quote(called)) == std::string::npos || !added.insert(called).second) continue;
        text += "\nfunction { " + body + '}';
      }
    }
    texts.push_back(text + "}\n");
  }
  return texts;
}

Inputs tensorFlowSeeds() {
  Inputs seeds = cases();
  for (const char* file : {"mlp.pb", "mlp.pbtxt"}) seeds.push_back(readFile(kFixtures / file));
  return seeds;
}

void readSavedModel(std::string_view input) { use(interop::importSavedModel(scratchZip(splitParts(input)))); }

Inputs savedModelSeeds() {
  Parts archive = readZip(kFixtures / "saved-models.zip");
  Inputs seeds;
  for (const char* name :
       {"version_1.zip", "keras2_pictures.zip", "keras3_attention.zip", "keras3_pictures.zip", "keras3_words.zip"}) {
    Parts parts = readZip(scratchFile(name, archive.at(name)));
    std::erase_if(parts, [](const auto& part) { return part.first.ends_with('/'); });
    seeds.push_back(joinParts(parts));
  }
  return seeds;
}

/// The file that `nd::Graph::save` writes.
void readGraphFile(std::string_view input) { use(nd::Graph::load(scratchZip(splitParts(input)))); }

Inputs graphFileSeeds() {
  Inputs seeds;
  for (const std::string& source : tensorFlowSeeds()) {
    imported(source).save(scratchPath("graph.zip"));
    Parts parts = readZip(scratchPath("graph.zip"));
    parts["graph.json"] = toJsonLine(parseJson(parts["graph.json"]));
    seeds.push_back(joinParts(parts));
  }
  return seeds;
}

const bool kHasGraphs = addTarget("tensorflow", {readTensorFlow, tensorFlowSeeds}) &&
                        addTarget("saved_model", {readSavedModel, savedModelSeeds, /*isText=*/false}) &&
                        addTarget("graph_file", {readGraphFile, graphFileSeeds});

}  // namespace
}  // namespace dl4cpp::fuzz
