#include "model/imported.h"

#include <algorithm>

namespace dl4cpp::run {
namespace {

using data::LabelForm;
using data::Task;

bool isSplit(const std::shared_ptr<const data::Source>& source) {
  return dynamic_cast<const data::SplitSource*>(source.get()) != nullptr;
}

/// `Model::withOutput` gives such an output, which has nothing to do with the config's labels.
bool isInnerLayer(const data::OutputSignature& output) { return output.task == Task::Regression && output.size == 0; }

LabelForm formOf(const data::OutputSignature& output) {
  if (!output.task || isInnerLayer(output)) return LabelForm::Any;
  if (output.task == Task::Regression) return LabelForm::RawValues;
  if (output.task == Task::MultiLabel || output.size == 1) return LabelForm::Binary;
  return output.classNumbers ? LabelForm::ClassNumber : LabelForm::OneHot;
}

/// A graph of ops has no config to take hints from.
data::ModelHints hintsOf(const data::Signature& signature) {
  data::ModelHints hints;
  for (const data::InputSignature& input : signature.inputs) {
    hints.inputs.push_back({.name = input.name, .shape = input.shape, .layout = input.layout});
  }
  for (const data::OutputSignature& output : signature.outputs) {
    hints.outputs.push_back({.name = output.name,
                             .form = formOf(output),
                             .size = output.size,
                             .sequence = output.sequence,
                             .layout = output.layout});
  }
  return hints;
}

}  // namespace

data::Signature statedBy(const Config& config, data::Signature signature, Observer& observer) {
  if (const auto& pretrained = config.model.pretrained; pretrained && pretrained->signature) {
    signature = signature.overriddenBy(*pretrained->signature);
  }
  if (!config.data) return signature;
  const auto hasOwn = [&](const data::InputSignature& input) {
    return signature.training || input.scalesItself || (input.scaling && !input.scaling->empty());
  };
  // `none` is also the default, so only the tree shows whether it was stated.
  const Node* section = config.source.find("data");
  const bool stated = section != nullptr && section->find("normalize") != nullptr;
  const auto isScaled = [](const data::InputSignature& input) { return input.scaling && !input.scaling->empty(); };
  if (config.data->normalize != std::vector{data::Normalize::None}
          ? std::ranges::any_of(signature.inputs, hasOwn)
          : stated && std::ranges::any_of(signature.inputs, isScaled)) {
    observer.onNote("The model brings its own normalizer, which is used in place of data.normalize.");
  }
  for (data::InputSignature& input : signature.inputs) {
    if (stated && !input.scaling) input.scaling = data::Scaling();
  }
  return signature;
}

void renewOutputs(data::Signature& signature) {
  for (data::OutputSignature& output : signature.outputs) {
    output = {.name = output.name, .task = output.task, .logits = output.logits, .signedLabels = output.signedLabels};
  }
}

Dataset readForImported(const Engine& engine, const Config& config, const std::shared_ptr<const data::Source>& heldOut,
                        const data::Preprocessing::Options& options, Observer& observer) {
  const data::Signature known = statedBy(config, engine.preprocessing().signature(), observer);
  // A held-out source of its own is read afterwards, since a prediction needs no labels in it.
  data::DataConfig training = config.data.value();
  training.augment.reset();
  if (!isSplit(training.validation)) training.validation = nullptr;
  if (!isSplit(training.test)) training.test = nullptr;
  data::Splits splits = data::open(training, {.batching = {.batchSize = options.batchSize, .seed = config.seed},
                                              .dtype = options.dtype,
                                              .model = hintsOf(known),
                                              .fitted = data::Preprocessing(known),
                                              .warn = options.warn,
                                              .use = data::OpenOptions::Use::Evaluate});
  if (!options.labels && std::ranges::any_of(known.outputs, isInnerLayer)) {
    data::Signature signature = splits.preprocessing.signature();
    signature.outputs = known.outputs;
    splits.preprocessing = data::Preprocessing(std::move(signature));
  }
  if (isSplit(heldOut)) return {splits.preprocessing, std::move(config.data->test ? splits.test : splits.validation)};
  return {splits.preprocessing, splits.preprocessing.open(*heldOut, options)};
}

}  // namespace dl4cpp::run
