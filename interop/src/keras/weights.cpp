#include "keras/weights.h"

#include <map>
#include <set>

#include "keras/table.h"

namespace dl4cpp::interop::keras {
namespace {

using Places = std::vector<nd::Tensor*>;

[[noreturn]] void failCount(const std::string& name, size_t needed, size_t found) {
  throw InputError({.name = name},
                   str("layer ", quote(name), " needs ", needed, " arrays of weights, but the file has ", found, '.'));
}

/// Keras lists what is trainable first. Which arrays count as that depends on the version.
class Listing {
 public:
  Places of(Layer& layer) {
    outermost_ = &layer;
    Split split = splitOf(layer, false);
    split.trained.insert(split.trained.end(), split.fixed.begin(), split.fixed.end());
    return split.trained;
  }

 private:
  struct Split {
    Places trained;
    Places fixed;
  };

  Split splitOf(Layer& layer, bool frozen) {
    Split split;
    if (!seen_.insert(&layer).second) return split;
    // Keras 3 asks only the outermost model and the layers themselves.
    const bool freezes = !layer.trainable && !(layer.keras3 && layer.isModel() && &layer != outermost_);
    frozen = frozen || (freezes && layer.keras3);

    const Arrays arrays = arraysOf(layer);
    layer.weights.resize(arrays.trained + arrays.fixed);
    for (size_t i = 0; i < layer.weights.size(); ++i) {
      (i < arrays.trained && !frozen ? split.trained : split.fixed).push_back(&layer.weights[i]);
    }
    for (const Member& member : layer.members) {
      const Split inner = splitOf(*member.layer, frozen);
      split.trained.insert(split.trained.end(), inner.trained.begin(), inner.trained.end());
      split.fixed.insert(split.fixed.end(), inner.fixed.begin(), inner.fixed.end());
    }
    if (freezes) {
      split.fixed.insert(split.fixed.begin(), split.trained.begin(), split.trained.end());
      split.trained.clear();
    }
    return split;
  }

  const Layer* outermost_ = nullptr;
  std::set<const Layer*> seen_;
};

/// A list that is too long for one attribute is split over `weight_names0`, `weight_names1` and so on.
std::vector<std::string> weightNames(const Hdf5File& file, const std::string& group) {
  if (auto whole = file.texts(group, "weight_names")) return std::move(*whole);
  std::vector<std::string> names;
  for (int64_t i = 0; const auto part = file.texts(group, str("weight_names", i)); ++i) {
    names.insert(names.end(), part->begin(), part->end());
  }
  return names;
}

/// `Conv2DTranspose` gives `conv2d_transpose`, and `PReLU` gives `p_re_lu`.
std::string snakeCase(const std::string& name) {
  const auto isLower = [&](size_t i) { return name[i] >= 'a' && name[i] <= 'z'; };
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool upper = name[i] >= 'A' && name[i] <= 'Z';
    if (upper && i > 0 && (isLower(i - 1) || isLower(i + 1))) result += '_';
    result += upper ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return result;
}

/// Returns the groups that hold a layer's arrays, in their order.
std::vector<std::string> groupsOf(const Hdf5File& file, const std::string& path) {
  if (file.has(path + "/cell")) return {path + "/cell"};
  std::vector<std::string> groups{path};
  for (const char* part : {"query", "key", "value", "output"}) {
    for (const char* prefix : {"/", "/_"}) groups.push_back(str(path, prefix, part, "_dense"));
  }
  return groups;
}

void readTree(Layer& layer, const std::string& name, const std::string& path, Hdf5File& file,
              std::set<const Layer*>& seen) {
  if (!seen.insert(&layer).second) return;
  std::map<std::string, int64_t> used;
  for (const Member& member : layer.members) {
    std::string place = member.name;
    if (layer.isModel()) {
      place = "layers/" + snakeCase(member.layer->storedClass);
      if (const int64_t earlier = used[place]++; earlier > 0) place += str('_', earlier);
    }
    readTree(*member.layer, layer.isModel() ? member.name : name, str(path, '/', place), file, seen);
  }

  const Arrays arrays = arraysOf(layer);
  const size_t needed = arrays.trained + arrays.fixed;
  if (needed == 0) return;
  for (const std::string& group : groupsOf(file, path)) {
    for (int64_t i = 0; file.has(str(group, "/vars/", i)); ++i) {
      layer.weights.push_back(file.array(str(group, "/vars/", i)));
    }
  }
  if (layer.weights.size() != needed) failCount(name, needed, layer.weights.size());
}

}  // namespace

void readListedWeights(Layer& model, Hdf5File& file) {
  for (const Member& member : model.members) {
    const Places places = Listing().of(*member.layer);
    if (places.empty()) continue;
    const std::string group = "/model_weights/" + member.name;
    const std::vector<std::string> names = weightNames(file, group);
    if (names.size() != places.size()) failCount(member.name, places.size(), names.size());
    for (size_t i = 0; i < names.size(); ++i) *places[i] = file.array(str(group, '/', names[i]));
  }
}

void readNestedWeights(Layer& model, Hdf5File& file) {
  std::set<const Layer*> seen;
  readTree(model, "", "", file, seen);
}

}  // namespace dl4cpp::interop::keras
