#include "keras/keys.h"

#include <algorithm>
#include <ranges>

namespace dl4cpp::interop::keras {
namespace {

/// `patterns` has names with spaces between them, each of which may start or end with `*`.
bool matches(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(std::views::split(patterns, ' '), [&](const auto& word) {
    const std::string_view pattern(word.begin(), word.end());
    if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

struct Rule {
  const char* types;
  const char* keys;
  Effect effect = Effect::None;
  std::vector<Node> neutral;  ///< These values have no effect. Nor has null.
};

/// The first rule that matches holds. A key without one has an effect on the outputs.
const std::vector<Rule>& rules() {
  using enum Effect;
  static const std::vector<Rule> kRules{
      // These are taken in before any mapper runs.
      {"*", "name trainable dtype batch_shape batch_input_shape"},
      {"Sequential Functional", "build_input_shape input_layers output_layers"},
      {"Bidirectional", "backward_layer"},
      {"SimpleRNN LSTM GRU", "cell"},
      {"tf.*", "function"},
      // These say how weights and random draws start.
      {"*", "*_initializer unit_forget_bias seed rng_type"},
      // These choose among ways to compute or store the same numbers.
      {"*", "autocast unroll use_cudnn implementation flash_attention sparse optional synchronized"},
      // The shapes of the weights and of the inputs tell these.
      {"*", "input_dim input_length input_shape"},
      {"MultiHeadAttention", "key_dim value_dim query_shape key_shape value_shape"},
      // These act only together with an option that is refused.
      {"*", "renorm_clipping renorm_momentum lora_alpha"},
      {"Resizing", "fill_mode fill_value"},
      {"ConvLSTM*", "zero_output_for_mask"},
      // Keras itself ignores these.
      {"DepthwiseConv* SeparableConv*", "kernel_regularizer kernel_constraint"},
      {"tf.compat.v1.transpose", "conjugate"},

      {"*", "groups", OnOutputs, {1}},
      {"*", "num_constants", OnOutputs, {0}},
      {"tf.nn.bias_add", "data_format", OnOutputs, {"NHWC", "NWC", "N...C"}},
      {"*", "*_regularizer *_constraint noise_shape lora_rank", OnTraining},
      {"*", "dropout recurrent_dropout", OnTraining, {0}},
      {"*", "stateful", OnTraining, {false}},
  };
  return kRules;
}

/// This is an option of any layer, with the values that the mappers implement. Null is always one.
struct Option {
  const char* key;
  std::vector<Node> allowed;
};

const std::vector<Option>& limitedOptions() {
  static const std::vector<Option> kOptions{
      {"antialias", {false}},
      {"crop_to_aspect_ratio", {false}},
      {"interpolation", {"nearest", "bilinear"}},
      {"pad_to_aspect_ratio", {false}},
      {"quantization_config", {}},
      {"ragged", {false}},
      {"renorm", {false}},
      {"rms_scaling", {false}},
      {"sliding_window", {}},
      {"time_major", {false}},
      {"use_gate", {false}},
  };
  return kOptions;
}

const Option* optionOf(const Node& entry) {
  const auto found = std::ranges::find(limitedOptions(), entry.key(), &Option::key);
  return found != limitedOptions().end() ? &*found : nullptr;
}

/// Tells whether there is nothing in it but null, as in the masks `[null, null]`.
bool isBlank(const Node& node) {
  if (node.isList() || node.isMap()) return std::ranges::all_of(node.isList() ? node.items() : node.entries(), isBlank);
  return node.isNull();
}

}  // namespace

Effect effectOf(const std::string& type, const Node& entry) {
  if (isBlank(entry)) return Effect::None;
  if (optionOf(entry) != nullptr) return isRefusedOption(entry) ? Effect::OnOutputs : Effect::None;
  for (const Rule& rule : rules()) {
    if (!matches(rule.types, type) || !matches(rule.keys, entry.key())) continue;
    return std::ranges::count(rule.neutral, entry) > 0 ? Effect::None : rule.effect;
  }
  return Effect::OnOutputs;
}

bool isRefusedOption(const Node& entry) {
  const Option* option = optionOf(entry);
  return option != nullptr && !entry.isNull() && std::ranges::count(option->allowed, entry) == 0;
}

std::string refusedOptions() {
  std::vector<std::string> options;
  for (const auto& [key, allowed] : limitedOptions()) {
    std::vector<std::string> values;
    for (const Node& value : allowed) {
      if (value.isString()) values.push_back(value.asString());
    }
    options.push_back(str('`', key, '`', values.empty() ? "" : " other than " + join(values, " and ")));
  }
  return join(options);
}

std::string describe(const Node& entry) {
  const std::string value = entry.isScalar() ? entry.asString() : classOf(entry);
  return value.empty() ? entry.key() : str(entry.key(), '=', value);
}

std::vector<std::string> unreadKeys(const Config& config, std::string_view harmless) {
  std::vector<std::string> keys;
  for (const Node* entry : config.unread()) {
    if (!isBlank(*entry) && !matches(harmless, entry->key())) keys.push_back(describe(*entry));
  }
  return keys;
}

void Missing::add(const std::string& what, const std::string& layer) {
  std::vector<std::string>& names = layers_[what];
  const std::string name = layer.empty() ? "the model" : quote(layer);
  if (names.empty() || names.back() != name) names.push_back(name);
}

void Missing::refuse() const {
  if (layers_.empty()) return;
  std::string message = "this Keras model needs what dl4cpp does not have:";
  for (const auto& [what, names] : layers_) message += str("\n  ", what, ", in ", join(names));
  throw UnsupportedError(message);
}

}  // namespace dl4cpp::interop::keras
