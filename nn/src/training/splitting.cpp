#include "training/splitting.h"

#include <algorithm>

namespace dl4cpp::nn {
namespace {

std::vector<int64_t> timeAxes(const Network& net, const nd::Tensors& arguments) {
  std::vector<int64_t> axes(arguments.size());
  const auto mark = [&](size_t index, bool channelsLast) {
    const nd::Tensor& array = arguments[index];
    if (array.defined() && array.rank() > 1) axes[index] = array.rank() == 3 && !channelsLast ? 2 : 1;
  };
  const Topology& topology = net.topology;
  for (size_t i = 0; i < topology.numInputs(); ++i) {
    const InputType& type = topology.config.model.inputs[i].second;
    if (!type.isSequence()) continue;
    mark(ArgumentLayout::features(i), type.channelsLast);
    mark(net.layout.featuresMask(i), type.channelsLast);
  }
  for (size_t i = 0; i < topology.outputs.size(); ++i) {
    const auto layer = std::ranges::find(net.layers, topology.config.model.outputs[i], &LayerInfo::name);
    if (layer == net.layers.end() || !layer->loss) continue;
    if (!layer->output.isSequence()) {
      throw InputError(str("truncated BPTT needs a label at every step, but the output ", quote(layer->name),
                           " is not a sequence. Leave tbptt_length out."));
    }
    mark(net.layout.labels(i), topology.isChannelsLast(i));
    mark(net.layout.labelsMask(i), topology.isChannelsLast(i));
  }
  return axes;
}

int64_t sequenceLength(const nd::Tensors& arguments, const std::vector<int64_t>& axes) {
  int64_t length = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (axes[i] == 0) continue;
    if (length != 0 && arguments[i].dim(axes[i]) != length) {
      throw InputError(str("truncated BPTT needs features, labels and masks of one length, but they have ", length,
                           " and ", arguments[i].dim(axes[i]), " steps."));
    }
    length = arguments[i].dim(axes[i]);
  }
  if (length == 0) throw InputError("truncated BPTT needs sequences, but the batch has none.");
  return length;
}

}  // namespace

Segments::Segments(const Network& net, nd::Tensors arguments) : whole_(std::move(arguments)) {
  const std::optional<int64_t>& steps = net.topology.config.model.tbpttLength;
  if (!steps) return;
  axes_ = timeAxes(net, whole_);
  const int64_t length = sequenceLength(whole_, axes_);
  steps_ = std::min(*steps, length);
  count_ = ((length - 1) / steps_) + 1;
}

void Segments::put(int64_t index, nd::Tensors& segment) const {
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (axes_[i] != 0) segment[i] = whole_[i].slice(axes_[i], index * steps_, (index + 1) * steps_);
  }
}

std::vector<nd::Tensors> splitIntoMicroBatches(const nd::Tensors& arguments, int64_t count) {
  const int64_t examples = examplesIn(arguments);
  count = std::min(count, examples);
  if (count == 1) return {arguments};
  for (const nd::Tensor& array : arguments) {
    if (!array.defined() || (array.rank() > 0 && array.dim(0) == examples)) continue;
    throw InputError(
        str("the batch has features for ", examples, " examples, and an array of shape ", array.shape(), '.'));
  }
  std::vector<nd::Tensors> microBatches(count, arguments);
  for (int64_t i = 0, start = 0; i < count; ++i) {
    const int64_t stop = start + (examples / count) + (i < examples % count ? 1 : 0);
    for (nd::Tensor& array : microBatches[i]) {
      if (array.defined()) array = array.slice(0, start, stop);
    }
    start = stop;
  }
  return microBatches;
}

}  // namespace dl4cpp::nn
