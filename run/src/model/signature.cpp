#include "model/signature.h"

#include <algorithm>

#include "dl4cpp/nn/model_data.h"

namespace dl4cpp::run {
namespace {

using data::LabelForm;
using data::Task;

Task taskOf(const data::ModelHints::Output& output, const nn::ComputationGraph& network) {
  if (output.form == LabelForm::OneHot || output.form == LabelForm::ClassNumber) return Task::Classification;
  if (output.form == LabelForm::Binary) return output.size == 1 ? Task::Classification : Task::MultiLabel;
  const auto layer = std::ranges::find(network.layers(), output.name, &nn::LayerInfo::name);
  const bool softmax = output.form == LabelForm::Any && layer->activation && layer->activation->isSoftmax();
  return softmax ? Task::Classification : Task::Regression;
}

}  // namespace

data::Signature signatureOf(const nn::ComputationGraph& network) {
  const data::ModelHints hints = nn::modelHints(network.config());
  const std::optional<data::Preprocessing>& saved = network.preprocessing();
  if (saved && !saved->inputs().empty()) return saved->signature().withLayouts(hints);

  data::Signature signature;
  for (const data::ModelHints::Input& input : hints.inputs) {
    signature.inputs.push_back({.name = input.name, .shape = input.shape, .layout = input.layout});
  }
  for (const data::ModelHints::Output& output : hints.outputs) {
    signature.outputs.push_back({.name = output.name,
                                 .task = taskOf(output, network),
                                 .size = output.size,
                                 .layout = output.layout,
                                 .sequence = output.sequence.value_or(false),
                                 .classNumbers = output.form == LabelForm::ClassNumber});
  }
  // An imported model may bring its normalizer and nothing else.
  if (saved) {
    const data::Normalizer& normalizer = saved->normalizer();
    for (size_t i = 0; i < std::min(normalizer.features().size(), signature.inputs.size()); ++i) {
      signature.inputs[i].scaling = normalizer.features()[i];
    }
    for (size_t i = 0; i < std::min(normalizer.labels().size(), signature.outputs.size()); ++i) {
      signature.outputs[i].scaling = normalizer.labels()[i];
    }
  }
  return signature.withDefaults();
}

}  // namespace dl4cpp::run
