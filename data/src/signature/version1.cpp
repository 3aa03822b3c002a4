#include "signature/version1.h"

#include "signature/compiled.h"

namespace dl4cpp::data {
namespace {

/// Renames a key of a map, if it is there.
void rename(Node& map, std::string_view from, std::string to) {
  const Node* value = map.find(from);
  if (value == nullptr) return;
  Node moved = *value;
  map.erase(from);
  map.set(std::move(to), std::move(moved));
}

/// Version 1 had `text` for the kind, positions of -1 and -2 for the names of the folder and the file, and a fill of 0
/// where none was learnt.
Column columnOf(Node node, bool filled = false) {
  const bool text = node.at("text").asBool();
  const int64_t position = node.at("position").asInt();
  node.erase("text");
  if (text || !filled) node.erase("fill");
  if (position < 0) node.erase("position");
  auto column = fromNode<Column>(node);
  column.kind = text ? ColumnKind::Category : ColumnKind::Number;
  if (position < 0) column.source = position == -1 ? ColumnSource::FolderName : ColumnSource::FileName;
  return column;
}

std::vector<Column> columnsOf(const Node& list, bool filled = false) {
  std::vector<Column> columns;
  for (const Node& column : list.items()) columns.push_back(columnOf(column, filled));
  return columns;
}

template <class T>
std::optional<T> optionalAt(const Node& map, std::string_view key) {
  const Node* value = map.find(key);
  return value != nullptr ? std::optional(fromNode<T>(*value)) : std::nullopt;
}

void readTable(const Node& table, Signature& signature, TrainingData& training) {
  const std::vector<Node>& inputs = table.at("inputs").items();
  const std::vector<Node>& outputs = table.at("outputs").items();
  if (inputs.size() != signature.inputs.size() || outputs.size() != signature.outputs.size()) {
    table.fail("the table's columns do not match the inputs and outputs.");
  }
  signature.missing = fromNode<Missing>(table.at("missing"));
  const bool filled = signature.missing != Missing::Error && signature.missing != Missing::Zero;
  for (size_t i = 0; i < inputs.size(); ++i) signature.inputs[i].columns = columnsOf(inputs[i], filled);
  for (size_t i = 0; i < outputs.size(); ++i) signature.outputs[i].label = columnsOf(outputs[i]);
  if (const Node* sequence = table.find("sequence")) signature.sequence = columnOf(*sequence);
  signature.window = optionalAt<Window>(table, "window");
  training.header = table.at("header").asBool();
  training.width = table.at("width").asInt();
  training.decimal = optionalAt<std::string>(table, "decimal");
  training.delimiter = optionalAt<std::string>(table, "delimiter");
}

}  // namespace

bool isVersion1(const Node& preprocessing) { return preprocessing.find("normalizer") != nullptr; }

Signature fromVersion1(const Node& preprocessing) {
  Signature signature{.inputs = fromNode<std::vector<InputSignature>>(preprocessing.at("inputs"))};
  for (Node output : preprocessing.at("outputs").items()) {
    rename(output, "names", "classes");
    signature.outputs.push_back(fromNode<OutputSignature>(output));
  }

  const auto names = [&](const char* key) { return fromNode<std::vector<std::string>>(preprocessing.at(key)); };
  TrainingData training{.format = preprocessing.at("format").asString(),
                        .channelsLast = preprocessing.at("channels_last").asBool(),
                        .arrays = {names("features"), names("labels"), names("features_mask"), names("labels_mask")}};
  if (const Node* table = preprocessing.find("table")) readTable(*table, signature, training);
  if (!training.format.empty()) signature.training = std::move(training);

  const auto image = fromNode<nd::Shape>(preprocessing.at("image_shape"));
  if (image.size() == 3 && !signature.inputs.empty()) {
    signature.inputs[0].image = {image[1], image[2], image[0], {}, fromNode<Resize>(preprocessing.at("resize"))};
  }

  const auto scalings = [&](const char* key) {
    return fromNode<std::vector<Scaling>>(preprocessing.at("normalizer").at(key));
  };
  setScalings(signature, Normalizer(scalings("features"), scalings("labels")));
  return signature.withDefaults();
}

}  // namespace dl4cpp::data
