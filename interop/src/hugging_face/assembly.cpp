#include "hugging_face/assembly.h"

#include <set>

#include "dl4cpp/interop/hugging_face.h"
#include "dl4cpp/nd/op.h"
#include "errors.h"

namespace dl4cpp::interop {
namespace hugging_face {
namespace {

constexpr int64_t kMaxDepth = 1000;

/// ImageNet has two classes named "crane", and a signature's must differ.
Names classesOf(const Node& config, int64_t count) {
  Names names = valueOf(config, "label_names", Names());
  if (const Node* listed = config.find("id2label"); listed != nullptr && std::ssize(listed->entries()) == count) {
    names.resize(count);
    for (const Node& entry : listed->entries())
      names[detail::readInteger(Node::scalar(entry.key()), 0, count - 1)] = entry.asString();
  }
  if (std::ssize(names) != count) return {};
  std::set<std::string> seen;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i]).second) names[i] += str(" (", i, ')');
  }
  return names;
}

}  // namespace

void requireSetting(const Node& map, std::string_view key, const Node& only) {
  const Node* own = map.find(key);
  if (own == nullptr || own->isNull() || *own == only) return;
  throw UnsupportedError(own->location().place(),
                         str(quote(key), " is ", *own, ", but dl4cpp supports only ", only, '.'));
}

std::map<std::string, void (*)(Assembly&)>& Family::all() {
  static std::map<std::string, void (*)(Assembly&)> families;
  return families;
}

Assembly::Assembly(const std::filesystem::path& folder)
    : folder(folder), config(readJson(folder / "config.json")), weights(folder) {}

int64_t Assembly::size(std::string_view key) const { return detail::readInteger(config.at(key), 1, 1 << 24); }
int64_t Assembly::depth(std::string_view key) const { return detail::readInteger(config.at(key), 0, kMaxDepth); }

std::string Assembly::activation(std::string_view key) const {
  static const std::map<std::string, std::string> kNames{{"gelu", "gelu"},
                                                         {"gelu_fast", "gelu_tanh"},
                                                         {"gelu_new", "gelu_tanh"},
                                                         {"gelu_pytorch_tanh", "gelu_tanh"},
                                                         {"quick_gelu", "gelu_sigmoid"},
                                                         {"relu", "relu"},
                                                         {"silu", "swish"},
                                                         {"swish", "swish"},
                                                         {"tanh", "tanh"}};
  const std::string& name = config.at(key).asString();
  if (!kNames.contains(name))
    throw UnsupportedError(config.at(key).location().place(), str("dl4cpp has no activation ", quote(name), '.'));
  return kNames.at(name);
}

std::string Assembly::prefixOf(const std::string& prefix, const std::string& array) const {
  return weights.contains(prefix + array) ? prefix : "";
}

std::string Assembly::add(const std::string& name, const std::vector<std::pair<std::string, Node>>& keys,
                          const nn::NamedTensors& parameters, const Names& inputs) {
  graph_.model.layers.push_back(
      {name, fromNode<nn::AnyLayer>(Node::map(keys)), inputs.empty() ? Names{last_} : inputs});
  for (const auto& [own, values] : parameters) {
    if (values.defined()) parameters_[str(name, '_', own)] = values;
  }
  return last_ = name;
}

Assembly::Linear Assembly::linear(const std::string& module) const {
  const std::string bias = module + ".bias";
  const nd::Tensor matrix = weights.read(module + ".weight");
  nd::require(matrix.rank() == 2, quote(module), " must have a matrix, not shape ", matrix.shape(), '.');
  return {matrix.transpose(), weights.contains(bias) ? weights.read(bias) : nd::zeros({matrix.dim(0)}, matrix.dtype())};
}

void Assembly::addDense(const std::string& name, const Linear& layer, const std::string& activation) {
  add(name, {{"type", "dense"}, {"n_out", layer.weights.dim(1)}, {"activation", activation}},
      {{"W", layer.weights}, {"b", layer.bias}});
}

void Assembly::addLayerNorm(const std::string& name, const std::string& module, double epsilon) {
  // The first checkpoints of BERT came from TensorFlow, and keep its names.
  const bool isOld = weights.contains(module + ".gamma");
  add(name, {{"type", "layer_norm"}, {"epsilon", epsilon}},
      {{"gamma", weights.read(module + (isOld ? ".gamma" : ".weight"))},
       {"beta", weights.read(module + (isOld ? ".beta" : ".bias"))}});
}

void Assembly::addAttention(const std::string& name, const std::array<Linear, 4>& projections, int64_t heads,
                            bool causal) {
  nn::NamedTensors parameters;
  for (size_t i = 0; const auto& [matrix, bias] : projections) {
    const char role = "qkvo"[i++];
    parameters[str('W', role)] = role == 'o' ? matrix : matrix.transpose().reshape({heads, -1, matrix.dim(0)});
    parameters[str('b', role)] = bias;
  }
  add(name, {{"type", "self_attention"}, {"n_heads", heads}, {"causal", causal}, {"has_bias", true}}, parameters);
}

void Assembly::addPositions(const nd::Tensor& table) {
  add("positions", {{"type", "positional_embedding"}, {"max_length", table.dim(0)}}, {{"W", table}});
}

void Assembly::addDropout(const std::string& name, double rate) {
  if (rate != 0) add(name, {{"type", "dropout"}, {"drop_rate", rate}});
}

void Assembly::addResidual(const std::string& name, const std::string& skip, double dropRate) {
  addDropout(name + "_dropout", dropRate);
  add(name, {{"type", "add"}}, {}, {last_, skip});
}

void Assembly::takeText(int64_t vocabulary, int64_t maxLength) {
  graph_.model.inputs = {{input_.name, nn::InputType::recurrent(1)}};
  input_.shape = {1, -1};
  input_.scaling = data::Scaling();
  const std::filesystem::path file = folder / "tokenizer.json";
  if (!exists(file)) return;  // The model then takes only the numbers of tokens.
  input_.subwords = inFile(file, [&] { return data::Subwords(readJson(file)); });
  if (input_.subwords->size() > vocabulary) {
    throw InputError(
        {file}, str("this tokenizer has ", input_.subwords->size(), " tokens, but the model knows ", vocabulary, '.'));
  }
  input_.tokenizer = data::Tokenizer{.sequence = true, .maxLength = maxLength};
}

void Assembly::takeImages() {
  input_ = imageInputOf(folder, config);
  graph_.model.inputs = {{input_.name, {input_.shape[0], {input_.shape[1], input_.shape[2]}}}};
}

void Assembly::addHead(const std::string& module) {
  if (!weights.contains(module + ".weight")) return;
  const auto [matrix, bias] = linear(module);
  const std::string problem = valueOf(config, "problem_type", std::string(matrix.dim(1) == 1 ? "regression" : ""));
  using enum data::Task;
  const data::Task task = problem == "regression"                   ? Regression
                          : problem == "multi_label_classification" ? MultiLabel
                                                                    : Classification;
  const char* loss = task == Regression ? "mse" : task == MultiLabel ? "xent" : "mcxent";
  add("output", {{"type", "output"}, {"n_out", matrix.dim(1)}, {"loss", loss}}, {{"W", matrix}, {"b", bias}});
  output = {.task = task, .classes = classesOf(config, matrix.dim(1)), .logits = false};
}

nn::ComputationGraph Assembly::finish() {
  graph_.model.outputs = {last_};
  nn::ComputationGraph network(graph_, parameters_);
  output.name = last_;
  output.size = std::ranges::find(network.layers(), last_, &nn::LayerInfo::name)->output.size;
  output.layout = data::Layout::ChannelsFirst;
  output.scaling = data::Scaling();
  network.setPreprocessing(data::Preprocessing(data::Signature{{input_}, {output}}));
  return network;
}

}  // namespace hugging_face

nn::ComputationGraph importHuggingFace(const std::filesystem::path& folder) {
  using hugging_face::Family;
  return inFile(folder, [&] {
    const std::string type = hugging_face::valueOf(readJson(folder / "config.json"), "model_type", std::string("timm"));
    if (!Family::all().contains(type)) {
      std::vector<std::string> known;
      for (const auto& family : Family::all()) known.push_back(family.first);
      throw UnsupportedError(str("this model is of the type ", quote(type), ", but dl4cpp knows ", join(known),
                                 ". Export it to ONNX, which dl4cpp opens too."));
    }
    hugging_face::Assembly model(folder);
    Family::all().at(type)(model);
    return model.finish();
  });
}

bool isHuggingFaceModel(const std::filesystem::path& folder) {
  if (!is_directory(folder) || !exists(folder / "config.json")) return false;
  // A folder of Keras has a config.json too.
  return !exists(folder / "model.weights.h5");
}

}  // namespace dl4cpp::interop
