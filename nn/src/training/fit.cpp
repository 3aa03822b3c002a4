#include "cluster/cluster.h"
#include "training/steps.h"

namespace dl4cpp::nn {
namespace {

using Impl = ComputationGraph::Impl;

template <class Batch>
void fitBatch(ComputationGraph& graph, const Batch& batch, const Lesson& lesson = {}) {
  Impl& net = graph.impl();
  guarded(net.cluster, [&] {
    net.feed.put(net.stepInputs, batch);
    trainOnBatch(graph, lesson);
  });
}

void checkEpochs(int64_t epochs) {
  if (epochs < 0) throw InputError(str("cannot train for ", epochs, " epochs."));
}

template <class Batch>
void fitEpochs(ComputationGraph& graph, data::Iterator<Batch>& batches, int64_t epochs) {
  checkEpochs(epochs);
  Impl& net = graph.impl();
  Progress& progress = net.progress;
  net.stopRequested = false;
  for (int64_t done = 0; done < epochs && !net.stopRequested; ++done) {
    if (progress.batch == 0) notify(net, [&](TrainingListener& listener) { listener.onEpochStart(graph); });
    batches.seek(progress.epoch, progress.batch);
    trainOnBatches(graph, {.inEpoch = true}, [&] {
      if (!batches.hasNext()) return false;
      net.feed.put(net.stepInputs, batches.next());
      return true;
    });
    if (net.stopRequested) return;
    if (progress.batch == 0) throw InputError("there are no examples to train on.");
    ++progress.epoch;
    progress.batch = 0;
    net.tick();
    notify(net, [&](TrainingListener& listener) { listener.onEpochEnd(graph); });
    agreeOnStop(net);
  }
}

Lesson pretraining(const Impl& net, const std::string& layer) {
  const size_t vertex = net.topology.stageNamed(layer).vertex;
  if (!net.programs.pretrain.contains(vertex)) throw InputError(str("layer ", quote(layer), " cannot be pretrained."));
  return {.pretrained = vertex};
}

data::MultiDataSet withoutLabels(const data::MultiDataSet& batch) {
  return {.features = batch.features, .featuresMasks = batch.featuresMasks};
}

AnyUpdater withRate(const AnyUpdater& updater, const Schedule& rate) {
  if (!updater) return updater;
  Node node = toNode(updater);
  if (node.find("learning_rate") == nullptr) return updater;
  node.set("learning_rate", toNode(rate));
  return fromNode<AnyUpdater>(node);
}

}  // namespace

void ComputationGraph::fit(const data::DataSet& batch) { fitBatch(*this, batch); }
void ComputationGraph::fit(const data::MultiDataSet& batch) { fitBatch(*this, batch); }

void ComputationGraph::fit(data::DataSetIterator& batches, int64_t epochs) {
  guarded(impl_->cluster, [&] { fitEpochs(*this, batches, epochs); });
}

void ComputationGraph::fit(data::MultiDataSetIterator& batches, int64_t epochs) {
  guarded(impl_->cluster, [&] { fitEpochs(*this, batches, epochs); });
}

void ComputationGraph::stopFitting() { impl_->stopRequested = true; }

void ComputationGraph::setAccumulation(int64_t pieces) {
  if (pieces < 1) throw InputError(str("a batch needs at least 1 piece, not ", pieces, '.'));
  impl_->accumulation = pieces;
}

void ComputationGraph::pretrainLayer(const std::string& layer, const data::DataSet& batch) {
  pretrainLayer(layer, data::toMultiDataSet(batch));
}

void ComputationGraph::pretrainLayer(const std::string& layer, const data::MultiDataSet& batch) {
  fitBatch(*this, withoutLabels(batch), pretraining(*impl_, layer));
}

void ComputationGraph::pretrainLayer(const std::string& layer, data::DataSetIterator& batches, int64_t epochs) {
  data::MultiDataSetIteratorAdapter multi(batches);
  pretrainLayer(layer, multi, epochs);
}

void ComputationGraph::pretrainLayer(const std::string& layer, data::MultiDataSetIterator& batches, int64_t epochs) {
  Impl& net = *impl_;
  net.stopRequested = false;
  const auto fetch = [&] {
    if (!batches.hasNext()) return false;
    net.feed.put(net.stepInputs, withoutLabels(batches.next()));
    return true;
  };
  guarded(net.cluster, [&] {
    checkEpochs(epochs);
    for (int64_t epoch = 0; epoch < epochs && !net.stopRequested; ++epoch) {
      batches.seek(epoch, 0);
      trainOnBatches(*this, pretraining(net, layer), fetch);
    }
  });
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
  net.pooledSteps.clear();
  net.optimizer.rebind();
  net.programs = Programs(net.parts());
  net.tick();
}

int64_t ComputationGraph::workingBytes(const data::DataSet& batch) const {
  return stepBytes(*impl_, impl_->feed.of(batch));
}

int64_t ComputationGraph::workingBytes(const data::MultiDataSet& batch) const {
  return stepBytes(*impl_, impl_->feed.of(batch));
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
  return net.score = checkedScore(net, net.gradientOutputs[0].item());
}

double ComputationGraph::computeGradientAndScore(const data::DataSet& batch) {
  impl_->feed.put(impl_->given, batch);
  return computeGradientAndScore();
}

double ComputationGraph::computeGradientAndScore(const data::MultiDataSet& batch) {
  impl_->feed.put(impl_->given, batch);
  return computeGradientAndScore();
}

void ComputationGraph::applyGradient() {
  Impl& net = *impl_;
  if (net.pending.size() != net.parameters.size())
    throw InputError("call computeGradientAndScore or setGradient first.");
  net.revision.advance();
  net.programs.applyGradients(net.pending);
  finishStep(*this, net.given[0].defined() ? net.given[0].dim(0) : 0);
}

}  // namespace dl4cpp::nn
