#include "config/output_sizing.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nn/model_data.h"
#include "layers/mask.h"

namespace dl4cpp::nn {
namespace {

/// Scaling in float32 may move a label this far past a bound.
constexpr double kRounding = 1e-5;

const Vertex* vertexNamed(const GraphConfig& config, const std::string& name) {
  const auto found = std::ranges::find(config.model.layers, name, &Vertex::name);
  return found != config.model.layers.end() ? &*found : nullptr;
}

const Loss* lossOf(const Layer& layer) {
  const Loss* loss = layer.lossFunction();
  return loss != nullptr && *loss ? loss : nullptr;
}

/// Gives the bounds of the labels of one output that no mask hides.
Interval boundsOf(data::MultiDataSetIterator& batches, size_t output, bool channelsLast) {
  Interval bounds{Interval().max, Interval().min};
  for (batches.seek(0, 0); batches.hasNext();) {
    const data::MultiDataSet batch = batches.next();
    const nd::Tensor& given = batch.labels.at(output);
    if (given.size() == 0) continue;
    const auto prepare = [&](const nd::Tensor& x) {
      return channelsLast && x.defined() && x.rank() == given.rank() ? x.moveAxis(-1, 1) : x;
    };
    const nd::Tensor labels = prepare(given).castTo(nd::DataType::Float64);
    const nd::Tensor mask = prepare(batch.labelsMask(output));
    const auto shown = [&](double hidden) {
      return mask.defined() ? nd::where(alignMask(mask, labels), labels, hidden) : labels;
    };
    bounds = {std::min(bounds.min, nd::min(shown(Interval().max)).item()),
              std::max(bounds.max, nd::max(shown(Interval().min)).item())};
  }
  batches.seek(0, 0);
  return bounds;
}

std::string describe(const Interval& range) {
  if (std::isinf(range.max)) return str("from ", significant(range.min, 4), " up");
  if (std::isinf(range.min)) return str("up to ", significant(range.max, 4));
  return str("from ", significant(range.min, 4), " to ", significant(range.max, 4));
}

}  // namespace

int64_t unitsFor(const Layer& output, const data::OutputInfo& labels) {
  const Loss* loss = lossOf(output);
  return loss != nullptr ? (*loss)->unitsFor(labels.size) : labels.size;
}

void setLabelScales(Layer& output, const data::Preprocessing& preprocessing, size_t index) {
  const Loss* loss = lossOf(output);
  if (loss == nullptr) return;
  const data::Scaling scaling = preprocessing.signature().outputs.at(index).scaling.value_or(data::Scaling());
  std::vector<double> scales = scaling.scale;
  if (scales.size() == 1) scales.resize(preprocessing.outputs().at(index).size, scaling.scale[0]);
  if (const Loss scaled = (*loss)->forScaledLabels(scales)) output.innermost().setLossFunction(scaled);
}

Activation finalActivation(const GraphConfig& config, const std::string& output) {
  const Vertex& vertex = *vertexNamed(config, output);
  const Activation own =
      vertex.layer->outputActivation().value_or((*vertex.layer->lossFunction())->impliedActivation());
  const bool hasWeights = dynamic_cast<const TrainableLayer*>(&vertex.layer->innermost()) != nullptr;
  const Vertex* before = vertex.inputs.size() == 1 ? vertexNamed(config, vertex.inputs[0]) : nullptr;
  return own.isIdentity() && !hasWeights && before != nullptr ? before->layer->outputActivation().value_or(own) : own;
}

void requireLabelsInRange(const ComputationGraph& net, const IteratorRef& batches) {
  const GraphConfig config = net.config().resolved();
  const std::optional<data::Preprocessing>& preprocessing = net.preprocessing();
  for (size_t i = 0; i < config.model.outputs.size(); ++i) {
    const std::string& name = config.model.outputs[i];
    const Vertex* vertex = vertexNamed(config, name);
    const Loss* loss = vertex != nullptr ? lossOf(*vertex->layer) : nullptr;
    if (loss == nullptr) continue;
    const Activation activation = finalActivation(config, name);
    const Interval range = (*loss)->labelRange(activation);
    const bool isKnown = preprocessing && i < preprocessing->signature().outputs.size();
    const data::OutputSignature labels = isKnown ? preprocessing->signature().outputs[i] : data::OutputSignature();
    if (range == Interval() || labels.task.value_or(data::Task::Regression) != data::Task::Regression) continue;

    const Interval found = boundsOf(*batches, i, std::ranges::count(config.model.channelsLastOutputs, name) > 0);
    if (found.min >= range.min - kRounding && found.max <= range.max + kRounding) continue;
    const bool isScaled = labels.scaling && !labels.scaling->empty();
    const bool byLoss = (*loss)->labelRange({}) != Interval() && found.min < (*loss)->labelRange({}).min;
    const bool implied = activation == (*loss)->impliedActivation();
    throw InputError(
        {.name = name},
        str("the ", isScaled ? "scaled " : "", "labels of output ", quote(name), " run ", describe(found), ", but its ",
            byLoss ? "loss takes" : str("activation, ", toString(activation), ", gives"), " only values ",
            describe(range), ". Set ", byLoss || implied ? "`loss: mse`." : "`activation: identity`."));
  }
}

}  // namespace dl4cpp::nn
