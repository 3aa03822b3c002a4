#include "keras/weights.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "dl4cpp/nd/ops.h"
#include "keras/table.h"

namespace dl4cpp::interop::keras {
namespace {

using Places = std::vector<nd::Tensor*>;

void requireCount(const std::string& name, size_t needed, size_t found) {
  if (found == needed) return;
  throw InputError({.name = name},
                   str("layer ", quote(name), " needs ", needed, " arrays of weights, but the file has ", found, '.'));
}

[[noreturn]] void refuseArray(const std::string& path) {
  throw UnsupportedError(str("it has weights that belong to none of its layers' configs, such as ", quote(path), '.'));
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

  /// LoRA keeps two thin matrices after a layer's own arrays. Their product is added to its kernel, as Keras does when
  /// it writes an archive.
  void mergeAdapters() {
    for (Layer* layer : adapted_) {
      nd::Tensors& weights = layer->weights;
      const nd::Tensor product = nd::matmul(weights[weights.size() - 2], weights.back());
      if (product.shape() != weights[0].shape()) throw InputError("the weights of LoRA do not fit their kernel.");
      const double rank = layer->config.number("lora_rank", 1);
      weights[0] = weights[0] + product * (layer->config.number("lora_alpha", rank) / rank);
      weights.resize(weights.size() - 2);
    }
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
    const bool keras3 = layer.version.isKeras3();
    const bool freezes = !layer.trainable && !(keras3 && layer.isModel() && &layer != outermost_);
    frozen = frozen || (freezes && keras3);

    const Arrays arrays = arraysOf(layer);
    const bool adapted = arrays.trained > 0 && layer.config.find("lora_rank") != nullptr;
    if (adapted) adapted_.push_back(&layer);
    layer.weights.resize(arrays.trained + arrays.fixed + (adapted ? 2 : 0));
    for (size_t i = 0; i < layer.weights.size(); ++i) {
      const bool trained = adapted ? i > 0 : i < arrays.trained;
      (trained && !frozen ? split.trained : split.fixed).push_back(&layer.weights[i]);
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
  std::vector<Layer*> adapted_;
};

/// A list that is too long for one attribute is split over `weight_names0`, `weight_names1` and so on.
std::vector<std::string> listedNames(const Hdf5File& file, const std::string& group, const char* attribute) {
  if (auto whole = file.texts(group, attribute)) return std::move(*whole);
  std::vector<std::string> names;
  for (int64_t i = 0; const auto part = file.texts(group, str(attribute, i)); ++i) {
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

/// Returns the path as Keras writes it today. Windows joined its parts with backslashes, and Keras 2.12 and 2.13 had
/// another name for a model's layers.
std::string usualPath(std::string path) {
  constexpr std::string_view kOldLayers = "_layer_checkpoint_dependencies/";
  std::ranges::replace(path, '\\', '/');
  for (size_t at = 0; (at = path.find(kOldLayers, at)) != std::string::npos;)
    path.replace(at, kOldLayers.size(), "layers/");
  return path;
}

/// Tells whether an array holds how far training, a metric or a stream of random draws had come. All start afresh.
bool isProgress(const std::string& path) {
  return std::ranges::any_of(std::array{"optimizer", "metric", "_loss", "generator", "states"},
                             [&](const char* part) { return path.find(part) != std::string::npos; });
}

/// The arrays of a `.keras` archive, each of which must be taken.
class Tree {
 public:
  explicit Tree(Hdf5File& file) : file_(file) {
    for (const std::string& path : file.leaves()) left_["/" + usualPath(path)] = path;
  }

  void read(Layer& layer, const std::string& name, const std::string& path) {
    if (!seen_.insert(&layer).second) return;
    std::map<std::string, int64_t> used;
    for (const Member& member : layer.members) {
      std::string place = member.name;
      if (layer.isModel()) {
        place = "layers/" + snakeCase(member.layer->storedClass);
        if (const int64_t earlier = used[place]++; earlier > 0) place += str('_', earlier);
      }
      read(*member.layer, layer.isModel() ? member.name : name, str(path, '/', place));
    }

    const Arrays arrays = arraysOf(layer);
    const size_t needed = arrays.trained + arrays.fixed;
    if (needed == 0) return;
    // Beside a cell, the layer's own arrays are the state that it carries from one batch to the next.
    nd::Tensors state;
    take(path, take(path + "/cell", layer.weights) ? state : layer.weights);
    for (const char* part : {"query", "key", "value", "output"}) {
      for (const char* prefix : {"/", "/_"}) take(str(path, prefix, part, "_dense"), layer.weights);
    }
    requireCount(name, needed, layer.weights.size());
  }

  void refuseWhatIsLeft() const {
    for (const auto& [usual, path] : left_) {
      if (!isProgress(usual)) refuseArray(path);
    }
  }

 private:
  /// Appends the arrays of one group in their order, and tells whether it has any.
  bool take(const std::string& group, nd::Tensors& arrays) {
    size_t count = 0;
    for (; const auto entry = left_.extract(str(group, "/vars/", count)); ++count)
      arrays.push_back(file_.array(entry.mapped()));
    return count > 0;
  }

  Hdf5File& file_;
  std::map<std::string, std::string> left_;  ///< This gives an array's path in the file by its usual one.
  std::set<const Layer*> seen_;
};

}  // namespace

void readListedWeights(Layer& model, Hdf5File& file) {
  const std::string root = "/model_weights/";
  std::set<std::string> members;
  for (const Member& member : model.members) {
    members.insert(member.name);
    Listing listing;
    const Places places = listing.of(*member.layer);
    const std::string group = root + member.name;
    const std::vector<std::string> names = listedNames(file, group, "weight_names");
    requireCount(member.name, places.size(), names.size());
    for (size_t i = 0; i < names.size(); ++i) *places[i] = file.array(str(group, '/', names[i]));
    listing.mergeAdapters();
  }
  std::vector<std::string> groups = listedNames(file, root, "layer_names");
  groups.emplace_back("top_level_model_weights");
  for (const std::string& group : groups) {
    const std::vector<std::string> names = listedNames(file, root + group, "weight_names");
    if (!members.contains(group) && !names.empty()) refuseArray(str(group, '/', names[0]));
  }
}

void readNestedWeights(Layer& model, Hdf5File& file) {
  Tree tree(file);
  tree.read(model, "", "");
  tree.refuseWhatIsLeft();
}

}  // namespace dl4cpp::interop::keras
