#include "dl4cpp/nn/model_data.h"

#include <algorithm>
#include <map>

#include "config/output_sizing.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/memory.h"
#include "layers/indices.h"

namespace dl4cpp::nn {
namespace {

using data::LabelForm;

/// `config` must be named.
template <class Config>
auto& outputLayer(Config& config, const std::string& name) {
  const auto found = std::ranges::find(config.model.layers, name, &Vertex::name);
  if (found != config.model.layers.end()) return *found->layer;
  throw InputError({.name = name}, str("the output ", quote(name), " is not a layer."));
}

const LayerInfo& infoOf(const std::vector<LayerInfo>& layers, const std::string& name) {
  return *std::ranges::find(layers, name, &LayerInfo::name);
}

/// Gives the layer whose unset `nOut` decides the size of this output, or null. A wrapper may change the size of what
/// it wraps, unless it passes labels on to it.
FeedForwardLayer* unsizedLayer(Layer& output) {
  auto* layer = dynamic_cast<FeedForwardLayer*>(output.lossFunction() != nullptr ? &output.innermost() : &output);
  return layer != nullptr && layer->outputSize() == 0 ? layer : nullptr;
}

bool reads(const Vertex& vertex, const std::string& input) { return std::ranges::count(vertex.inputs, input) > 0; }

LabelForm labelFormOf(const Layer& layer) {
  const Loss* loss = layer.lossFunction();
  return loss != nullptr && *loss ? (*loss)->labelForm(layer.outputActivation()) : LabelForm::Any;
}

bool isAmount(LabelForm form) {
  return form == LabelForm::Values || form == LabelForm::RawValues || form == LabelForm::Magnitudes;
}

/// Names the inputs that only embeddings read, also where the config leaves it to the data to declare them.
std::vector<std::string> indexInputs(const GraphConfig& named) {
  std::map<std::string, bool> holdsIndices;
  for (const Vertex& vertex : named.model.layers) {
    for (const std::string& input : vertex.inputs.empty() ? std::vector<std::string>(1) : vertex.inputs) {
      holdsIndices.try_emplace(input, true).first->second &= vertex.layer->vocabularySize().has_value();
    }
  }
  for (const Vertex& vertex : named.model.layers) holdsIndices.erase(vertex.name);
  std::vector<std::string> names;
  for (const auto& [name, holds] : holdsIndices) {
    if (holds) names.push_back(name);
  }
  return !names.empty() && names.size() == holdsIndices.size() ? std::vector<std::string>(1) : names;
}

/// Gives the hint for an output, but for its shape. `config` must be named.
data::ModelHints::Output meaningOf(const GraphConfig& config, const std::string& name) {
  const Layer& layer = outputLayer(config, name);
  data::ModelHints::Output output{.name = name, .form = labelFormOf(layer)};
  if (output.form == LabelForm::Any) return output;
  const Loss& loss = *layer.lossFunction();
  const Activation activation = finalActivation(config, name);
  output.quantiles = loss->quantiles();
  output.season = layer.forecastSeason();
  output.logits = loss->takesLogits(activation);
  if (isAmount(output.form)) output.form = activation.isSoftmax() ? LabelForm::RawValues : loss->labelForm(activation);
  return output;
}

bool isChannelsLast(const GraphConfig& config, const std::string& output) {
  return std::ranges::count(config.model.channelsLastOutputs, output) > 0;
}

data::Layout layoutOf(bool channelsLast) {
  return channelsLast ? data::Layout::ChannelsLast : data::Layout::ChannelsFirst;
}

/// Gives the shape of one example as a caller lays it out.
nd::Shape exampleShape(const InputType& type) {
  nd::Shape shape = type.shape();
  if (type.channelsLast) std::ranges::rotate(shape, shape.begin() + 1);
  return shape;
}

nd::Shape batchShape(int64_t batchSize, nd::Shape example) {
  example.insert(example.begin(), batchSize);
  return example;
}

nd::Tensor randomLabels(nd::Random& random, const LayerInfo& output, LabelForm form, int64_t batchSize) {
  const nd::Shape positions = batchShape(batchSize, output.output.extent);
  const int64_t units = output.output.size;
  if (form == LabelForm::ClassNumber) return random.integers(positions, 0, units).expandDims(1);
  if (form == LabelForm::OneHot) return nd::oneHot(random.integers(positions, 0, units), units, 1);
  const int64_t size = output.loss ? (*output.loss)->labelSize(units) : units;
  const nd::Shape shape = batchShape(batchSize, output.output.withSize(size).shape());
  return form == LabelForm::Binary ? random.bernoulli(shape, 0.5) : random.uniform(shape);
}

/// This counts only the batches themselves and the widest layer, so it never refuses what would fit.
void requireMemory(const GraphConfig& config, const std::vector<LayerInfo>& layers, int64_t batchSize, int64_t count) {
  const auto elements = [](const InputType& type) { return std::max(0.0, static_cast<double>(type.elements())); };
  double features = 0;
  double widest = 0;
  for (const auto& [name, type] : config.model.inputs) features += elements(type);
  for (const LayerInfo& layer : layers) widest = std::max(widest, elements(layer.output));
  const double bytes = (features * count + widest) * batchSize * nd::sizeOf(config.dataType);
  if (bytes <= static_cast<double>(memoryLimit())) return;
  throw InputError(str("batches of ", grouped(batchSize), " examples need at least ", significant(bytes / 1e9, 3),
                       " GB of memory, and there are ", byteSize(memoryLimit()), ". Lower train.batch_size."));
}

}  // namespace

data::ModelHints modelHints(const GraphConfig& config) {
  data::ModelHints hints;
  for (const auto& [name, type] : config.model.inputs) {
    hints.inputs.push_back({name, exampleShape(type)});
    if (!type.extent.empty()) hints.inputs.back().layout = layoutOf(type.channelsLast);
  }
  const GraphConfig named = config.named();
  hints.indexInputs = indexInputs(named);
  const std::vector<LayerInfo> layers = needsData(config) ? std::vector<LayerInfo>() : config.describe();
  for (const std::string& name : named.model.outputs) {
    const Layer& layer = outputLayer(named, name);
    data::ModelHints::Output output = meaningOf(named, name);
    output.layout = layoutOf(isChannelsLast(named, name));
    if (!layers.empty()) {
      output.size = infoOf(layers, name).output.size;
      output.sequence = infoOf(layers, name).output.isSequence();
    } else {
      const auto* sized = dynamic_cast<const FeedForwardLayer*>(&layer.innermost());
      output.size = sized != nullptr ? sized->outputSize() : 0;
      output.sequence = layer.labelsEachStep();
    }
    if (isAmount(output.form) && output.size > 0) {
      output.size = (*layer.lossFunction())->labelSize(output.size);
    }
    if (output.form != LabelForm::Any && (*layer.lossFunction())->embeds()) output.size = 0;  // Any classes suit it.
    hints.outputs.push_back(output);
  }
  return hints;
}

bool needsData(const GraphConfig& config) {
  GraphConfig named = config.named();
  const auto isUnsized = [&](const std::string& name) { return unsizedLayer(outputLayer(named, name)) != nullptr; };
  return config.model.inputs.empty() || std::ranges::any_of(named.model.outputs, isUnsized);
}

GraphConfig sizedFor(const GraphConfig& config, const data::Preprocessing& preprocessing) {
  const auto& inputs = preprocessing.inputs();
  const auto& outputs = preprocessing.outputs();
  GraphConfig sized = config;
  Architecture& model = sized.model;
  for (size_t i = 0; config.model.inputs.empty() && i < inputs.size(); ++i) {
    const std::string unnamed = inputs.size() == 1 ? "input" : str("input_", i);
    const nd::Shape shape = inputs[i].shape.empty() ? nd::Shape{1} : inputs[i].shape;
    model.inputs.emplace_back(inputs[i].name.empty() ? unnamed : inputs[i].name,
                              InputType{shape[0], {shape.begin() + 1, shape.end()}});
  }
  sized = sized.named();

  for (size_t i = 0; i < std::min(model.outputs.size(), outputs.size()); ++i) {
    Layer& output = outputLayer(sized, model.outputs[i]);
    if (FeedForwardLayer* layer = unsizedLayer(output)) layer->setOutputSize(unitsFor(output, outputs[i]));
    setLabelScales(output, preprocessing, i);
  }
  for (size_t i = 0; i < std::min(model.inputs.size(), inputs.size()); ++i) {
    const int64_t size = inputs[i].vocabulary.empty() ? inputs[i].indices : std::ssize(inputs[i].vocabulary);
    if (size == 0) continue;
    for (Vertex& vertex : model.layers) {
      if (!reads(vertex, model.inputs[i].first) || vertex.layer->vocabularySize() != kUnknown) continue;
      vertex.layer->setVocabularySize(size);
    }
  }
  return sized;
}

nd::DataType batchType(const GraphConfig& config) {
  const auto outgrowsFloat32 = [](const Vertex& vertex) {
    return vertex.layer && vertex.layer->vocabularySize() > exactIndices(nd::DataType::Float32);
  };
  const bool wide =
      config.dataType == nd::DataType::Float64 || std::ranges::any_of(config.model.layers, outgrowsFloat32);
  return wide ? nd::DataType::Float64 : nd::DataType::Float32;
}

int64_t minimumBatch(const GraphConfig& config) {
  int64_t examples = 1;
  for (const Vertex& vertex : config.model.layers) {
    if (vertex.layer) examples = std::max(examples, vertex.layer->minimumBatch());
  }
  return examples;
}

std::vector<data::MultiDataSet> randomBatches(const GraphConfig& config, int64_t batchSize, int64_t count) {
  const GraphConfig named = config.named();
  const std::vector<LayerInfo> layers = named.describe();
  requireMemory(named, layers, batchSize, count);

  nd::Random random(config.seed);
  std::vector<data::MultiDataSet> batches(count);
  for (const auto& [name, type] : named.model.inputs) {
    // Indices must be valid for every layer that looks them up.
    std::optional<int64_t> tokens;
    for (const Vertex& vertex : named.model.layers) {
      const int64_t size = reads(vertex, name) ? vertex.layer->vocabularySize().value_or(kUnknown) : kUnknown;
      if (size != kUnknown) tokens = std::min(size, tokens.value_or(size));
    }
    const nd::Shape shape = batchShape(batchSize, exampleShape(type));
    for (data::MultiDataSet& batch : batches) {
      batch.features.push_back(tokens ? random.integers(shape, 0, *tokens)
                                      : random.normal(shape, 0, 1, config.dataType));
    }
  }
  for (const std::string& name : named.model.outputs) {
    const LabelForm form = labelFormOf(outputLayer(named, name));
    const bool channelsLast = isChannelsLast(named, name);
    for (data::MultiDataSet& batch : batches) {
      nd::Tensor labels = randomLabels(random, infoOf(layers, name), form, batchSize);
      if (form != LabelForm::ClassNumber) labels = labels.castTo(config.dataType);
      batch.labels.push_back((channelsLast ? labels.moveAxis(1, -1) : labels).contiguous());
    }
  }
  return batches;
}

}  // namespace dl4cpp::nn
