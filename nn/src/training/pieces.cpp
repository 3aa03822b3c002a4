#include "training/pieces.h"

#include <algorithm>

namespace dl4cpp::nn {
namespace {

std::vector<int64_t> timeAxes(const ComputationGraph::Impl& net, const nd::Tensors& feed) {
  std::vector<int64_t> axes(feed.size());
  const auto mark = [&](size_t index, bool channelsLast) {
    if (feed[index].defined() && feed[index].rank() > 1) axes[index] = feed[index].rank() == 3 && !channelsLast ? 2 : 1;
  };
  const Topology& topology = net.topology;
  for (size_t i = 0; i < topology.numInputs(); ++i) {
    const InputType& type = topology.config.model.inputs[i].second;
    if (!type.isSequence()) continue;
    mark(Feed::features(i), type.channelsLast);
    mark(net.feed.featuresMask(i), type.channelsLast);
  }
  for (size_t i = 0; i < topology.outputs.size(); ++i) {
    const auto layer = std::ranges::find(net.layers, topology.config.model.outputs[i], &LayerInfo::name);
    if (layer == net.layers.end() || !layer->loss) continue;
    if (!layer->output.isSequence()) {
      throw InputError(str("truncated BPTT needs a label at every step, but the output ", quote(layer->name),
                           " is not a sequence. Leave tbptt_length out."));
    }
    mark(net.feed.labels(i), topology.isChannelsLast(i));
    mark(net.feed.labelsMask(i), topology.isChannelsLast(i));
  }
  return axes;
}

int64_t sequenceLength(const nd::Tensors& feed, const std::vector<int64_t>& axes) {
  int64_t length = 0;
  for (size_t i = 0; i < feed.size(); ++i) {
    if (axes[i] == 0) continue;
    if (length != 0 && feed[i].dim(axes[i]) != length) {
      throw InputError(str("truncated BPTT needs features, labels and masks of one length, but they have ", length,
                           " and ", feed[i].dim(axes[i]), " steps."));
    }
    length = feed[i].dim(axes[i]);
  }
  if (length == 0) throw InputError("truncated BPTT needs sequences, but the batch has none.");
  return length;
}

}  // namespace

Stretches::Stretches(const ComputationGraph::Impl& net, nd::Tensors feed) : whole_(std::move(feed)) {
  const std::optional<int64_t>& steps = net.topology.config.model.tbpttLength;
  if (!steps) return;
  axes_ = timeAxes(net, whole_);
  const int64_t length = sequenceLength(whole_, axes_);
  steps_ = std::min(*steps, length);
  count_ = ((length - 1) / steps_) + 1;
}

void Stretches::put(int64_t index, nd::Tensors& piece) const {
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (axes_[i] != 0) piece[i] = whole_[i].slice(axes_[i], index * steps_, (index + 1) * steps_);
  }
}

int64_t examplesIn(const nd::Tensors& feed) { return feed[0].defined() && feed[0].rank() > 0 ? feed[0].dim(0) : 0; }

std::vector<nd::Tensors> splitExamples(const nd::Tensors& feed, int64_t count) {
  const int64_t examples = examplesIn(feed);
  count = std::min(count, examples);
  if (count == 1) return {feed};
  for (const nd::Tensor& array : feed) {
    if (!array.defined() || (array.rank() > 0 && array.dim(0) == examples)) continue;
    throw InputError(
        str("the batch has features for ", examples, " examples, and an array of shape ", array.shape(), '.'));
  }
  std::vector<nd::Tensors> pieces(count, feed);
  for (int64_t i = 0, start = 0; i < count; ++i) {
    const int64_t stop = start + (examples / count) + (i < examples % count ? 1 : 0);
    for (nd::Tensor& array : pieces[i]) {
      if (array.defined()) array = array.slice(0, start, stop);
    }
    start = stop;
  }
  return pieces;
}

}  // namespace dl4cpp::nn
