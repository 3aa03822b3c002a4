#include "config/connections.h"

#include <set>

#include "network/topology.h"

namespace dl4cpp::nn {

void connect(std::vector<Vertex>& layers, const std::vector<std::string>& inputs) {
  std::set<std::string> taken(inputs.begin(), inputs.end());
  for (const Vertex& vertex : layers) taken.insert(vertex.name);
  for (size_t i = 0; i < layers.size(); ++i) {
    Vertex& vertex = layers[i];
    if (!vertex.layer) throw InputError(str("layer ", i + 1, " is empty."));
    if (vertex.inputs.empty()) vertex.inputs = i == 0 ? inputs : std::vector{layers[i - 1].name};
    if (!vertex.name.empty()) continue;
    vertex.name = str(typeNameOf(*vertex.layer), '_', i + 1);
    while (!taken.insert(vertex.name).second) vertex.name += '_';
  }
}

std::vector<std::string> unreadLayers(const std::vector<Vertex>& layers) {
  std::set<std::string> read;
  for (const Vertex& vertex : layers) read.insert(vertex.inputs.begin(), vertex.inputs.end());
  std::vector<std::string> unread;
  for (const Vertex& vertex : layers) {
    if (!read.contains(vertex.name)) unread.push_back(vertex.name);
  }
  return unread;
}

}  // namespace dl4cpp::nn
