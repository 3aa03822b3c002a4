#pragma once

#include <functional>

#include "dl4cpp/nn/computation_graph.h"
#include "hugging_face/safetensors.h"

namespace dl4cpp::interop::hugging_face {

using Names = std::vector<std::string>;

/// Returns the value of a key that may be absent or null.
template <class T>
T valueOf(const Node& map, std::string_view key, T fallback) {
  const Node* node = map.find(key);
  return node == nullptr || node->isNull() ? fallback : fromNode<T>(*node);
}

/// Throws an UnsupportedError if the key has another value than `only`.
void requireSetting(const Node& map, std::string_view key, const Node& only);

/// A family puts its network together through this. Each layer reads the one before unless it is given inputs. An
/// argument `module` is the name that a PyTorch module's arrays start with.
class Assembly {
 public:
  explicit Assembly(const std::filesystem::path& folder);

  /// Returns a size in `config.json`.
  int64_t size(std::string_view key) const;
  /// Returns how many layers `config.json` says there are.
  int64_t depth(std::string_view key) const;
  /// Returns dl4cpp's name for the activation under that key.
  std::string activation(std::string_view key) const;
  /// Returns `prefix` if the arrays' names start with it, as they do in a model with a head, and otherwise nothing.
  std::string prefixOf(const std::string& prefix, const std::string& array) const;

  /// Takes the keys of a layer as a config has them, and its parameters. Returns its name.
  std::string add(const std::string& name, const std::vector<std::pair<std::string, Node>>& keys,
                  const nn::NamedTensors& parameters = {}, const Names& inputs = {});
  const std::string& last() const { return last_; }

  struct Linear {
    nd::Tensor weights;  ///< It has shape [in, out].
    nd::Tensor bias;
  };
  Linear linear(const std::string& module) const;

  void addDense(const std::string& name, const Linear& layer, const std::string& activation = "identity");
  void addLayerNorm(const std::string& name, const std::string& module, double epsilon);
  /// The projections are of the queries, the keys, the values and the output.
  void addAttention(const std::string& name, const std::array<Linear, 4>& projections, int64_t heads,
                    bool causal = false);
  void addPositions(const nd::Tensor& table);
  /// It adds nothing for a rate of 0.
  void addDropout(const std::string& name, double rate);
  /// Adds the last layer's output, after dropout, to that of `skip`.
  void addResidual(const std::string& name, const std::string& skip, double dropRate = 0);

  // These say what goes in. They read the tokenizer, or the image processor's settings.
  void takeText(int64_t vocabulary, int64_t maxLength);
  void takeImages();

  /// Adds the layer "output" for the classes or amounts that `config.json` lists, if the weights have that module.
  void addHead(const std::string& module);

  nn::ComputationGraph finish();

  const std::filesystem::path folder;
  const Node config;
  const Safetensors weights;
  data::OutputSignature output{.task = data::Task::Regression};  ///< Without a head, the output is an embedding.

 private:
  nn::GraphConfig graph_;
  nn::NamedTensors parameters_;
  data::InputSignature input_{.name = "input", .layout = data::Layout::ChannelsFirst};
  std::string last_ = "input";
};

/// A family of models, which registers itself under the `model_type` of its configs. timm's have the type "timm".
struct Family {
  Family(const std::string& type, void (*assemble)(Assembly&)) { all()[type] = assemble; }
  static std::map<std::string, void (*)(Assembly&)>& all();
};

/// Reads how transformers' image processors, or timm, prepare an image.
data::InputSignature imageInputOf(const std::filesystem::path& folder, const Node& config);

}  // namespace dl4cpp::interop::hugging_face
