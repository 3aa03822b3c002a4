#include "dl4cpp/nn/implied_signature.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "dl4cpp/nn/layers/arrays.h"
#include "dl4cpp/nn/model_data.h"

namespace dl4cpp::nn {
namespace {

using data::LabelForm;
using data::Task;

/// Returns whether the layer brings raw values into a small range. One that expects pixels from 0 to 1 does not.
bool scalesRawValues(const ComputationGraph& network, const LayerInfo& info, const Layer& layer, bool image) {
  if (const auto* rescale = dynamic_cast<const Rescale*>(&layer)) {
    return std::ranges::all_of(rescale->scale(), [](double scale) { return scale != 0 && std::abs(scale) < 1; });
  }
  if (dynamic_cast<const Standardize*>(&layer) == nullptr) return false;
  return !image || std::ranges::max(network.getParam(info.name + "_var").toVector()) > 1;
}

/// Returns whether the input is scaled on every way to the first layers with parameters.
bool scalesItself(const ComputationGraph& network, const data::ModelHints::Input& input) {
  std::map<std::string_view, const Layer*> layers;
  for (const Vertex& vertex : network.config().model.layers) layers[vertex.name] = &vertex.layer->innermost();
  std::set<std::string> raw{input.name};
  bool scaled = false;
  for (size_t before = 0; before < raw.size();) {
    before = raw.size();
    for (const LayerInfo& info : network.layers()) {
      if (std::ranges::none_of(info.inputs, [&](const std::string& name) { return raw.contains(name); })) continue;
      if (scalesRawValues(network, info, *layers.at(info.name), input.shape.size() == 3)) {
        scaled = true;
      } else if (info.numParams > 0) {
        return false;
      } else {
        raw.insert(info.name);
      }
    }
  }
  return scaled;
}

data::InputSignature inputOf(const ComputationGraph& network, const data::ModelHints::Input& hint, bool holdsIndices) {
  data::InputSignature input{.name = hint.name,
                             .shape = hint.shape,
                             .layout = hint.layout.value_or(data::Layout::ChannelsFirst),
                             .image = {.order = data::ChannelOrder::Rgb, .resize = data::Resize::Stretch},
                             .scalesItself = scalesItself(network, hint),
                             .unscaledNumbers = true};
  if (input.scalesItself || holdsIndices) input.scaling = data::Scaling();
  return input;
}

data::OutputSignature outputOf(const LayerInfo& layer, const data::ModelHints::Output& hint) {
  const Activation activation = layer.activation.value_or(Activation());
  const bool oneClass = hint.form == LabelForm::OneHot || hint.form == LabelForm::ClassNumber;
  const bool binary = hint.form == LabelForm::Binary;
  // A loss such as the hinge takes labels of -1 and 1, and puts the boundary between classes at 0 as logits do.
  const bool margins = hint.logits && !oneClass && !binary;
  Task task = Task::Regression;
  if (binary) task = hint.size == 1 || activation.isSoftmax() ? Task::Classification : Task::MultiLabel;
  if (oneClass || margins || (hint.form == LabelForm::Any && activation.isSoftmax())) task = Task::Classification;
  return {.name = hint.name,
          .task = task,
          .size = std::max<int64_t>(hint.size, 0),
          .logits = hint.logits,
          .layout = hint.layout.value_or(data::Layout::ChannelsFirst),
          .scaling = data::Scaling(),
          .sequence = hint.sequence.value_or(false),
          .classNumbers = hint.form == LabelForm::ClassNumber,
          .signedLabels = margins};
}

}  // namespace

data::Signature impliedSignature(const ComputationGraph& network) {
  const data::ModelHints hints = modelHints(network.config());
  data::Signature signature;
  for (const data::ModelHints::Input& input : hints.inputs) {
    const auto isThis = [&](const std::string& name) { return name.empty() || name == input.name; };
    signature.inputs.push_back(inputOf(network, input, std::ranges::any_of(hints.indexInputs, isThis)));
  }
  for (const data::ModelHints::Output& output : hints.outputs) {
    signature.outputs.push_back(outputOf(*std::ranges::find(network.layers(), output.name, &LayerInfo::name), output));
  }
  return signature;
}

}  // namespace dl4cpp::nn
