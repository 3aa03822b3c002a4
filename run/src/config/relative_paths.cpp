#include "config/relative_paths.h"

#include <algorithm>

#include "dl4cpp/run/hub.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

void makeRelative(Node& node, const std::vector<fs::path>& files, const fs::path& folder) {
  if (node.isString() && std::ranges::count(files, fs::path(node.asString())) > 0) {
    // A file that is a symbolic link keeps its own name.
    const fs::path file = fs::absolute(node.asString());
    const fs::path parent = folder.empty() ? "" : fs::proximate(file.parent_path(), folder);
    node = (parent / file.filename()).lexically_normal().string();
  } else if (node.isList()) {
    for (Node& item : node.items()) makeRelative(item, files, folder);
  } else if (node.isMap()) {
    for (const Node& entry : node.entries()) {
      Node value = entry;
      makeRelative(value, files, folder);
      node.set(entry.key(), std::move(value));
    }
  }
}

}  // namespace

Node withPathsFrom(const fs::path& folder, Node tree, const Config& config) {
  if (Node* data = tree.find("data")) makeRelative(*data, config.dataFiles(), folder);
  if (config.model.pretrained && !isHubName(config.model.pretrained->from))
    makeRelative(*tree.find("model"), {config.model.pretrained->from}, folder);
  return tree;
}

}  // namespace dl4cpp::run
