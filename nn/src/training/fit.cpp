#include <algorithm>
#include <cmath>

#include "network/network.h"

namespace dl4cpp::nn {
namespace {

using Impl = ComputationGraph::Impl;

double scoreOf(const Impl& net, const nd::Tensor& result) {
  const double score = result.dtype() == nd::DataType::Float64 ? *result.data<double>() : *result.data<float>();
  if (std::isfinite(score)) return score;
  throw NumericError(str("the score is ", score, " at iteration ", net.progress.iteration, " (epoch ",
                         net.progress.epoch, "). Lower the learning rate, normalize the data, or look for NaN in it."));
}

template <class Call>
void notify(const Impl& net, Call call) {
  // By index and with a hold on it, since a listener may add or remove listeners.
  for (size_t i = 0; i < net.listeners.size(); ++i)
    call(*std::shared_ptr(net.listeners[i]));  // NOLINT(modernize-loop-convert)
}

/// Where a step stands in its batch.
struct Position {
  bool inEpoch = false;
  bool endsBatch = true;
};

void finishStep(ComputationGraph& graph, int64_t examples, Position position) {
  Impl& net = graph.impl();
  const Step step{net.progress.iteration, net.progress.epoch, examples, net.score, position.endsBatch};
  ++net.progress.iteration;
  if (position.inEpoch && position.endsBatch) ++net.progress.batch;
  net.tick();
  notify(net, [&](TrainingListener& listener) { listener.iterationDone(graph, step); });
}

void runStep(ComputationGraph& graph, const nd::Function& step, const nd::Tensors& feed, Position position) {
  Impl& net = graph.impl();
  step.run(feed, net.stepOutputs);
  net.score = scoreOf(net, net.stepOutputs[0]);
  finishStep(graph, feed[0].dim(0), position);
}

/// For each array of the feed, the axis along which truncated BPTT cuts it, or 0.
std::vector<int64_t> timeAxes(const Impl& net, const nd::Tensors& feed) {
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

void cut(const nd::Tensors& feed, const std::vector<int64_t>& axes, int64_t start, int64_t steps, nd::Tensors& piece) {
  for (size_t i = 0; i < feed.size(); ++i) {
    if (axes[i] != 0) piece[i] = feed[i].slice(axes[i], start, start + steps);
  }
}

void fitInPieces(ComputationGraph& graph, int64_t steps, bool inEpoch) {
  Impl& net = graph.impl();
  const nd::Tensors whole = net.stepInputs;
  const std::vector<int64_t> axes = timeAxes(net, whole);
  const int64_t length = sequenceLength(whole, axes);
  steps = std::min(steps, length);
  nd::Tensors piece = whole;
  for (int64_t start = 0; start < length; start += steps) {
    cut(whole, axes, start, steps, piece);
    runStep(graph, net.programs.step, piece, {inEpoch, start + steps >= length});
    // The state that came out goes in next, so the next must be written elsewhere.
    net.spareOutputs.swap(net.stepOutputs);
    std::copy(net.spareOutputs.begin() + 1, net.spareOutputs.end(), piece.end() - std::ssize(net.topology.states));
  }
}

template <class Batch>
void fitBatch(ComputationGraph& graph, const Batch& batch, bool inEpoch) {
  Impl& net = graph.impl();
  net.feed.put(net.stepInputs, batch);
  if (const std::optional<int64_t> steps = net.topology.config.model.tbpttLength) {
    fitInPieces(graph, *steps, inEpoch);
  } else {
    runStep(graph, net.programs.step, net.stepInputs, {inEpoch});
  }
}

template <class Batch>
void fitEpochs(ComputationGraph& graph, data::Iterator<Batch>& batches, int64_t epochs) {
  Impl& net = graph.impl();
  Progress& progress = net.progress;
  net.stopRequested = false;
  for (int64_t done = 0; done < epochs && !net.stopRequested; ++done) {
    if (progress.batch == 0) notify(net, [&](TrainingListener& listener) { listener.onEpochStart(graph); });
    batches.seek(progress.epoch, progress.batch);
    while (!net.stopRequested && batches.hasNext()) fitBatch(graph, batches.next(), true);
    if (net.stopRequested) return;
    if (progress.batch == 0) throw InputError("there are no examples to train on.");
    ++progress.epoch;
    progress.batch = 0;
    net.tick();
    notify(net, [&](TrainingListener& listener) { listener.onEpochEnd(graph); });
  }
}

AnyUpdater withRate(const AnyUpdater& updater, const Schedule& rate) {
  if (!updater) return updater;
  Node node = toNode(updater);
  if (node.find("learning_rate") == nullptr) return updater;
  node.set("learning_rate", toNode(rate));
  return fromNode<AnyUpdater>(node);
}

}  // namespace

void ComputationGraph::fit(const data::DataSet& batch) { fitBatch(*this, batch, false); }
void ComputationGraph::fit(const data::MultiDataSet& batch) { fitBatch(*this, batch, false); }
void ComputationGraph::fit(data::DataSetIterator& batches, int64_t epochs) { fitEpochs(*this, batches, epochs); }
void ComputationGraph::fit(data::MultiDataSetIterator& batches, int64_t epochs) { fitEpochs(*this, batches, epochs); }
void ComputationGraph::stopFitting() { impl_->stopRequested = true; }

void ComputationGraph::pretrainLayer(const std::string& layer, const data::MultiDataSet& batch) {
  const auto step = impl_->programs.pretrain.find(impl_->topology.stageNamed(layer).vertex);
  if (step == impl_->programs.pretrain.end()) throw InputError(str("layer ", quote(layer), " cannot be pretrained."));
  runStep(*this, step->second, impl_->feed.of(batch.features, batch.featuresMasks), {});
}

void ComputationGraph::pretrainLayer(const std::string& layer, data::MultiDataSetIterator& batches, int64_t epochs) {
  impl_->stopRequested = false;
  for (int64_t epoch = 0; epoch < epochs && !impl_->stopRequested; ++epoch) {
    batches.seek(epoch, 0);
    while (!impl_->stopRequested && batches.hasNext()) pretrainLayer(layer, batches.next());
  }
}

void ComputationGraph::pretrain(data::DataSetIterator& batches, int64_t epochs) {
  data::MultiDataSetIteratorAdapter multi(batches);
  pretrain(multi, epochs);
}

void ComputationGraph::pretrain(data::MultiDataSetIterator& batches, int64_t epochs) {
  std::vector<std::string> names;
  for (const Stage& stage : impl_->topology.stages) {
    if (impl_->programs.pretrain.contains(stage.vertex)) names.push_back(impl_->topology.vertexOf(stage).name);
  }
  if (names.empty()) throw InputError("the network has no layer that can be pretrained, such as an autoencoder.");
  for (const std::string& name : names) {
    pretrainLayer(name, batches, epochs);
    if (impl_->stopRequested) return;
  }
}

double ComputationGraph::score() const { return impl_->score; }

void ComputationGraph::addListener(std::shared_ptr<TrainingListener> listener) {
  if (!listener) throw InputError("the listener is null.");
  impl_->listeners.push_back(std::move(listener));
}

void ComputationGraph::clearListeners() { impl_->listeners.clear(); }

void ComputationGraph::setLearningRate(const Schedule& rate) {
  GraphConfig changed = config();
  const auto change = [&](Settings& settings) {
    settings.updater = withRate(settings.updater, rate);
    settings.biasUpdater = withRate(settings.biasUpdater, rate);
  };
  if (!changed.model.defaults.updater) changed.model.defaults.updater = Sgd();
  change(changed.model.defaults);
  for (Vertex& vertex : changed.model.layers) forEachSettings(*vertex.layer, change);

  Impl& net = *impl_;
  net.topology = Topology(changed);
  net.optimizer.rebind();
  net.programs = Programs({net.topology, net.parameters, net.key, net.optimizer});
  net.tick();
}

int64_t ComputationGraph::workingBytes(const data::MultiDataSet& batch) const {
  nd::Tensors feed = impl_->feed.of(batch);
  if (const std::optional<int64_t> steps = config().model.tbpttLength)
    cut(feed, timeAxes(*impl_, feed), 0, *steps, feed);
  return impl_->programs.step.arenaBytes(feed);
}

void ComputationGraph::setInputs(const nd::Tensors& inputs, const nd::Tensors& masks) {
  impl_->feed.putInputs(impl_->given, inputs, masks);
}

void ComputationGraph::setLabels(const nd::Tensors& labels, const nd::Tensors& masks) {
  impl_->feed.putLabels(impl_->given, labels, masks);
}

double ComputationGraph::computeGradientAndScore() {
  Impl& net = *impl_;
  net.programs.gradients.run(net.given, net.gradientOutputs);
  net.pending.assign(net.gradientOutputs.begin() + 1, net.gradientOutputs.end());
  return net.score = scoreOf(net, net.gradientOutputs[0]);
}

double ComputationGraph::computeGradientAndScore(const data::MultiDataSet& batch) {
  impl_->feed.put(impl_->given, batch);
  return computeGradientAndScore();
}

void ComputationGraph::applyGradient() {
  Impl& net = *impl_;
  if (net.pending.size() != net.parameters.size())
    throw InputError("call computeGradientAndScore or setGradient first.");
  net.programs.applyGradients(net.pending);
  finishStep(*this, net.given[0].defined() ? net.given[0].dim(0) : 0, {});
}

}  // namespace dl4cpp::nn
