#include "model/fitting.h"

#include <algorithm>
#include <cmath>

#include "config/key_paths.h"
#include "console.h"
#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nd/random.h"
#include "dl4cpp/nn/mean_loss.h"

namespace dl4cpp::cli {
namespace {

using data::LabelForm;

/// The layer inside any wrappers.
const nn::Layer& innermost(const nn::Layer& layer) {
  const nn::Layer* inner = &layer;
  while (const auto* wrapper = dynamic_cast<const nn::WrapperLayer*>(inner)) inner = &wrapper->inner();
  return *inner;
}

std::string typeOf(const nn::Vertex& vertex) { return nn::Layer::registry().nameOf(innermost(*vertex.layer)); }

/// `config` must be named.
template <class Config>
auto& vertexOf(Config& config, const std::string& name) {
  const auto found = std::ranges::find(config.model.layers, name, &nn::Vertex::name);
  if (found == config.model.layers.end()) throw InputError(str("the output ", quote(name), " is not a layer."));
  return *found;
}

bool lacksSize(const nn::Vertex& vertex) {
  const auto* layer = dynamic_cast<const nn::FeedForwardLayer*>(&*vertex.layer);
  return layer != nullptr && layer->outputSize() == 0;
}

bool embeds(const nn::Vertex& vertex, const std::string& input) {
  return std::ranges::count(vertex.inputs, input) > 0 && typeOf(vertex).starts_with("embedding");
}

LabelForm labelFormOf(const nn::Vertex& vertex) {
  const nn::Loss* loss = vertex.layer->lossFunction();
  if (loss == nullptr) return LabelForm::Any;
  const auto* mean = dynamic_cast<const nn::MeanLoss*>(loss->pointer().get());
  const std::string name = (mean != nullptr ? mean->inner() : *loss).name();
  if (name == "mcxent" || name == "negative_log_likelihood") return LabelForm::OneHot;
  if (name == "sparse_mcxent") return LabelForm::ClassNumber;
  if (name == "xent" || name == "multi_label" || name == "f_measure") return LabelForm::Binary;

  const Node settings = nn::Layer::registry().write(innermost(*vertex.layer));
  const Node* activation = settings.find("activation");
  if (activation != nullptr && *activation == "softmax") return LabelForm::OneHot;
  const bool unbounded = activation == nullptr || *activation == "identity";
  return unbounded && (name == "mse" || name == "l2" || name == "mae" || name == "l1") ? LabelForm::Values
                                                                                       : LabelForm::RawValues;
}

nd::Shape exampleShape(const nn::InputType& type) {
  nd::Shape shape = type.shape();
  if (type.channelsLast) std::ranges::rotate(shape, shape.begin() + 1);
  return shape;
}

nd::Shape batchShape(int64_t batchSize, nd::Shape example) {
  example.insert(example.begin(), batchSize);
  return example;
}

nd::Tensor randomLabels(nd::Random& random, const nn::LayerInfo& output, LabelForm form, int64_t batchSize) {
  const nd::Shape positions = batchShape(batchSize, output.output.extent);
  const int64_t units = output.output.size;
  if (form == LabelForm::ClassNumber) return random.integers(positions, 0, units).expandDims(1);
  if (form == LabelForm::OneHot) return nd::oneHot(random.integers(positions, 0, units), units, 1);
  const int64_t size = output.loss ? (*output.loss)->labelSize(units) : units;
  const nd::Shape shape = batchShape(batchSize, output.output.withSize(size).shape());
  return form == LabelForm::Binary ? random.bernoulli(shape, 0.5) : random.uniform(shape);
}

const nn::LayerInfo& infoOf(const std::vector<nn::LayerInfo>& layers, const std::string& name) {
  return *std::ranges::find(layers, name, &nn::LayerInfo::name);
}

/// Counts only the batches themselves and the widest layer, so it never refuses what would fit.
void requireRoom(const nn::GraphConfig& config, const std::vector<nn::LayerInfo>& layers, int64_t batchSize,
                 int64_t count) {
  const auto elements = [](const nn::InputType& type) { return std::max(0.0, static_cast<double>(type.elements())); };
  double kept = 0;
  double widest = 0;
  for (const auto& [name, type] : config.model.inputs) kept += elements(type);
  for (const nn::LayerInfo& layer : layers) widest = std::max(widest, elements(layer.output));
  const double bytes = (kept * count + widest) * batchSize * nd::sizeOf(config.dataType);
  if (bytes <= static_cast<double>(memoryLimit())) return;
  throw InputError(str("batches of ", grouped(batchSize), " examples need at least ", significant(bytes / 1e9, 3),
                       " GB of memory, and there are ", byteSize(memoryLimit()), ". Lower train.batch_size."));
}

}  // namespace

data::ModelHints hintsOf(const nn::GraphConfig& config) {
  data::ModelHints hints;
  for (const auto& [name, type] : config.model.inputs) hints.inputs.push_back({name, exampleShape(type)});
  const nn::GraphConfig named = config.named();
  const std::vector<nn::LayerInfo> layers = needsData(config) ? std::vector<nn::LayerInfo>{} : config.describe();
  for (const std::string& name : named.model.outputs) {
    const nn::Vertex& vertex = vertexOf(named, name);
    data::ModelHints::Output output{.name = name, .form = labelFormOf(vertex)};
    if (!layers.empty()) {
      output.size = infoOf(layers, name).output.size;
      output.sequence = infoOf(layers, name).output.isSequence();
    } else {
      const auto* sized = dynamic_cast<const nn::FeedForwardLayer*>(&innermost(*vertex.layer));
      output.size = sized == nullptr ? 0 : sized->outputSize();
      output.sequence = typeOf(vertex).starts_with("rnn_");
    }
    const nn::Loss* loss = vertex.layer->lossFunction();
    if (loss != nullptr && output.size > 0 && output.form == LabelForm::RawValues) {
      output.size = (*loss)->labelSize(output.size);
    }
    hints.outputs.push_back(output);
  }
  return hints;
}

bool needsData(const nn::GraphConfig& config) {
  const nn::GraphConfig named = config.named();
  const auto unsized = [&](const std::string& name) { return lacksSize(vertexOf(named, name)); };
  return config.model.inputs.empty() || std::ranges::any_of(named.model.outputs, unsized);
}

nn::GraphConfig sizedFor(const nn::GraphConfig& config, const data::Preprocessing& data) {
  nn::GraphConfig sized = config;
  for (size_t i = 0; config.model.inputs.empty() && i < data.inputs().size(); ++i) {
    const data::InputInfo& input = data.inputs()[i];
    const std::string unnamed = data.inputs().size() == 1 ? "input" : str("input_", i);
    const nd::Shape shape = input.shape.empty() ? nd::Shape{1} : input.shape;
    sized.model.inputs.emplace_back(input.name.empty() ? unnamed : input.name,
                                    nn::InputType{shape[0], {shape.begin() + 1, shape.end()}});
  }
  sized = sized.named();

  for (size_t i = 0; i < std::min(sized.model.outputs.size(), data.outputs().size()); ++i) {
    nn::Vertex& vertex = vertexOf(sized, sized.model.outputs[i]);
    if (lacksSize(vertex)) dynamic_cast<nn::FeedForwardLayer&>(*vertex.layer).setOutputSize(data.outputs()[i].size);
  }
  for (size_t i = 0; i < std::min(sized.model.inputs.size(), data.inputs().size()); ++i) {
    const size_t tokens = data.inputs()[i].vocabulary.size();
    for (nn::Vertex& vertex : sized.model.layers) {
      if (tokens == 0 || !embeds(vertex, sized.model.inputs[i].first)) continue;
      Node layer = toNode(vertex.layer);
      if (layer.find("n_out") == nullptr || layer.find("n_in") != nullptr) continue;
      layer.set("n_in", tokens);
      vertex.layer = fromNode<nn::AnyLayer>(layer);
    }
  }
  return sized;
}

bool hasLayer(const nn::GraphConfig& config, std::string_view type) {
  return std::ranges::any_of(config.model.layers, [&](const nn::Vertex& vertex) { return typeOf(vertex) == type; });
}

data::Preprocessing preprocessingOf(const nn::ComputationGraph& network) {
  const std::optional<data::Preprocessing>& own = network.preprocessing();
  if (own && !own->inputs().empty()) return *own;

  const data::ModelHints hints = hintsOf(network.config());
  std::vector<data::InputInfo> inputs;
  std::vector<data::OutputInfo> outputs;
  inputs.reserve(hints.inputs.size());
  for (const auto& [name, type] : network.config().model.inputs) {
    const bool known = type.isSequence() || type.elements() != nn::kUnknown;
    inputs.push_back({.name = name, .shape = known ? exampleShape(type) : nd::Shape{}});
  }
  for (const auto& output : hints.outputs) {
    data::OutputInfo info{.name = output.name, .size = output.size, .sequence = output.sequence.value_or(false)};
    info.classNumbers = output.form == LabelForm::ClassNumber;
    const std::optional<nn::Activation>& activation = infoOf(network.layers(), output.name).activation;
    const bool softmax = output.form == LabelForm::Any && toNode(activation) == "softmax";
    if (output.form == LabelForm::OneHot || info.classNumbers || softmax) info.task = data::Task::Classification;
    if (output.form == LabelForm::Binary)
      info.task = info.size == 1 ? data::Task::Classification : data::Task::MultiLabel;
    const int64_t names = info.task == data::Task::Classification ? std::max<int64_t>(info.size, 2) : info.size;
    for (int64_t i = 0; i < names; ++i) info.names.push_back(str(i));
    outputs.push_back(std::move(info));
  }
  return data::Preprocessing(inputs, outputs, own ? own->normalizer() : data::Normalizer());
}

bool learntAlike(const std::optional<data::Preprocessing>& first, const std::optional<data::Preprocessing>& second) {
  const auto isRounding = [](const Difference& change) {
    if (!change.before.isNumber() || !change.after.isNumber()) return false;
    return std::abs(change.before.asDouble() - change.after.asDouble()) <= 1e-10 * std::abs(change.before.asDouble());
  };
  const auto saved = [](const data::Preprocessing& learnt) { return parseJson(toJsonLine(toNode(learnt))); };
  return first && second && std::ranges::all_of(differences(saved(*first), saved(*second)), isRounding);
}

std::vector<data::MultiDataSet> randomBatches(const nn::GraphConfig& config, int64_t batchSize, int64_t count) {
  const nn::GraphConfig fixed = config.named();
  const std::vector<nn::LayerInfo> layers = fixed.describe();
  requireRoom(fixed, layers, batchSize, count);

  nd::Random random(config.seed);
  std::vector<data::MultiDataSet> batches(count);
  for (const auto& [name, type] : fixed.model.inputs) {
    int64_t tokens = 0;
    for (const nn::Vertex& vertex : fixed.model.layers) {
      if (embeds(vertex, name)) tokens = infoOf(layers, vertex.name).parameters.front().shape.front();
    }
    const nd::Shape shape = batchShape(batchSize, exampleShape(type));
    for (data::MultiDataSet& batch : batches) {
      batch.features.push_back(tokens > 0 ? random.integers(shape, 0, tokens)
                                          : random.normal(shape, 0, 1, config.dataType));
    }
  }
  for (const std::string& name : fixed.model.outputs) {
    const LabelForm form = labelFormOf(vertexOf(fixed, name));
    const bool channelsLast = std::ranges::count(fixed.model.channelsLastOutputs, name) > 0;
    for (data::MultiDataSet& batch : batches) {
      nd::Tensor labels = randomLabels(random, infoOf(layers, name), form, batchSize);
      if (form != LabelForm::ClassNumber) labels = labels.castTo(config.dataType);
      batch.labels.push_back((channelsLast ? labels.moveAxis(1, -1) : labels).contiguous());
    }
  }
  return batches;
}

}  // namespace dl4cpp::cli
