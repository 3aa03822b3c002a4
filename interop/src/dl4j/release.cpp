#include "dl4j/release.h"

#include "dl4cpp/core/file.h"
#include "dl4j/layers/mappers.h"

namespace dl4cpp::interop::dl4j {
namespace {

nd::Tensor fromColumnMajor(const nd::Tensor& w) {
  return w.reshape({w.dim(2), w.dim(1), w.dim(0)}).permute({2, 1, 0}).dup();
}

bool holds(Node& layer, const char* type) {
  const Node* own = innermost(layer).find("type");
  return own && own->asString() == type;
}

}  // namespace

bool isSinceM1(const std::filesystem::path& file, std::string_view configuration) {
  constexpr size_t kDateOffset = 12;                     // In the header of the first entry.
  constexpr int kMay2021 = (2021 - 1980) << 9 | 5 << 5;  // As MS-DOS packs it. M1 came out after that.
  const std::string header = readFileStart(file, kDateOffset + 2);
  const int date = static_cast<uint8_t>(header.at(kDateOffset)) | static_cast<uint8_t>(header.at(kDateOffset + 1)) << 8;
  const auto has = [&](std::string_view key) { return configuration.find(key) != std::string_view::npos; };
  return date >= kMay2021 && (has(R"("rnnDataFormat")") || has(R"("format")"));
}

void transposeLocalPositions(nn::Architecture& model) {
  for (nn::Vertex& vertex : model.layers) {
    Node keys = toNode(vertex.layer);
    if (!holds(keys, "locally_connected2d")) continue;
    innermost(keys).set("transposed_positions", true);
    vertex.layer = fromNode<nn::AnyLayer>(keys);
  }
}

void reorderConv1dWeights(nn::ComputationGraph& net) {
  std::vector<std::string> names;
  for (const nn::Vertex& vertex : net.config().model.layers) {
    Node keys = toNode(vertex.layer);
    if (holds(keys, "conv1d")) names.push_back(vertex.name + "_W");
  }
  if (names.empty()) return;

  nn::NamedTensors state = net.updaterStateTable();
  for (const std::string& name : names) net.setParam(name, fromColumnMajor(net.getParam(name)));
  for (auto& [key, values] : state) {
    if (std::ranges::count(names, key.substr(0, key.rfind('_'))) > 0) values = fromColumnMajor(values);
  }
  net.setUpdaterStateTable(state);
}

}  // namespace dl4cpp::interop::dl4j
