#include "model/layout.h"

#include <algorithm>

namespace dl4cpp::cli {
namespace {

bool hasSizeLast(const nn::Architecture& model, size_t output) {
  return output < model.outputs.size() && std::ranges::count(model.channelsLastOutputs, model.outputs[output]) > 0;
}

bool hasInputWithSizeLast(const nn::Architecture& model) {
  return std::ranges::any_of(model.inputs, [](const auto& input) { return input.second.channelsLast; });
}

void moveFeatures(const nn::Architecture& model, nd::Tensors& features, int64_t from, int64_t to) {
  for (size_t i = 0; i < std::min(model.inputs.size(), features.size()); ++i) {
    if (model.inputs[i].second.channelsLast && features[i].rank() > 2) {
      features[i] = features[i].moveAxis(from, to).contiguous();
    }
  }
}

data::MultiDataSet laidOut(const nn::Architecture& model, data::MultiDataSet batch) {
  moveFeatures(model, batch.features, 1, -1);
  for (size_t i = 0; i < batch.labels.size(); ++i) {
    nd::Tensor& labels = batch.labels[i];
    if (hasSizeLast(model, i) && labels.rank() > 2) labels = labels.moveAxis(1, -1).contiguous();
  }
  return batch;
}

/// Owns its source, unlike its base.
class LaidOutBatches : public data::MappedIterator<data::MultiDataSet> {
 public:
  LaidOutBatches(const nn::Architecture& model, std::unique_ptr<data::MultiDataSetIterator> source)
      : MappedIterator(*source, [model](data::MultiDataSet batch) { return laidOut(model, std::move(batch)); }),
        owned_(std::move(source)) {}

 private:
  std::unique_ptr<data::MultiDataSetIterator> owned_;
};

}  // namespace

bool givesSizeFirst(const data::Source& source) {
  if (const auto* arrays = dynamic_cast<const data::ArraySource*>(&source)) return arrays->channelsLast;
  const auto* table = dynamic_cast<const data::CsvSource*>(&source);
  return table == nullptr || table->sequence || table->window || std::filesystem::is_directory(table->path);
}

bool givesSizeFirst(const data::Preprocessing& preprocessing) {
  const Node learnt = toNode(preprocessing);
  if (const Node* table = learnt.find("table")) {
    return table->find("sequence") != nullptr || table->find("window") != nullptr;
  }
  return learnt.at("image_shape").size() > 0 || learnt.at("format") == "text" || learnt.at("channels_last").asBool();
}

nn::GraphConfig withSizeFirst(nn::GraphConfig config) {
  for (auto& [name, type] : config.model.inputs) type.channelsLast = false;
  return config;
}

void layOutFor(const nn::GraphConfig& config, data::Part& part) {
  if (!part.batches || (!hasInputWithSizeLast(config.model) && config.model.channelsLastOutputs.empty())) return;
  part.batches = std::make_unique<LaidOutBatches>(config.named().model, std::move(part.batches));
}

Answers answer(const nn::ComputationGraph& network, const data::Preprocessing& preprocessing,
               data::MultiDataSet batch) {
  const nn::Architecture& model = network.config().model;
  nd::Tensors outputs = network.output(batch.features, batch.featuresMasks);
  if (hasInputWithSizeLast(model) && givesSizeFirst(preprocessing)) moveFeatures(model, batch.features, -1, 1);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!hasSizeLast(model, i)) continue;
    for (nd::Tensors* arrays : {&batch.labels, &batch.labelsMasks, &outputs}) {
      if (i >= arrays->size()) continue;
      nd::Tensor& array = (*arrays)[i];
      if (array.defined() && array.rank() == outputs[i].rank()) array = array.moveAxis(-1, 1);
    }
  }
  return {std::move(batch), std::move(outputs)};
}

}  // namespace dl4cpp::cli
