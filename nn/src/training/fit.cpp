#include "network/graph_impl.h"

// These are the methods of ComputationGraph that train it.
namespace dl4cpp::nn {
namespace {

size_t pretrainableVertex(const ComputationGraph::Impl& graph, const std::string& layer) {
  const size_t vertex = graph.network.topology.stageNamed(layer).vertex;
  if (graph.trainer.canPretrain(vertex)) return vertex;
  throw InputError({.name = layer}, str("layer ", quote(layer), " cannot be pretrained."));
}

}  // namespace

void ComputationGraph::fit(const data::MultiDataSet& batch) { impl_->trainer.fitBatch(*this, batch); }

void ComputationGraph::fit(const IteratorRef& batches, int64_t epochs) { impl_->trainer.fit(*this, *batches, epochs); }

void ComputationGraph::stopFitting() { impl_->trainer.stopRequested = true; }

void ComputationGraph::setAccumulation(int64_t microBatches) {
  if (microBatches < 1) throw InputError(str("a batch needs at least 1 micro-batch, not ", microBatches, '.'));
  impl_->trainer.microBatches = microBatches;
}

void ComputationGraph::pretrainLayer(const std::string& layer, const data::MultiDataSet& batch) {
  impl_->trainer.fitBatch(*this, batch, {.pretrained = pretrainableVertex(*impl_, layer)});
}

void ComputationGraph::pretrainLayer(const std::string& layer, const IteratorRef& batches, int64_t epochs) {
  impl_->ranks.guard([&] { impl_->trainer.pretrain(*this, pretrainableVertex(*impl_, layer), *batches, epochs); });
}

void ComputationGraph::pretrain(const IteratorRef& batches, int64_t epochs) {
  Trainer& trainer = impl_->trainer;
  std::vector<size_t> vertices;
  for (const Stage& stage : impl_->network.topology.stages) {
    if (trainer.canPretrain(stage.vertex)) vertices.push_back(stage.vertex);
  }
  if (vertices.empty()) throw InputError("the network has no layer that can be pretrained, such as an autoencoder.");
  for (const size_t vertex : vertices) {
    trainer.pretrain(*this, vertex, *batches, epochs);
    if (trainer.stopRequested) return;
  }
}

double ComputationGraph::score() const { return impl_->trainer.score; }

void ComputationGraph::addListener(std::shared_ptr<TrainingListener> listener) {
  if (!listener) throw InputError("the listener is null.");
  impl_->trainer.listeners.push_back(std::move(listener));
}

void ComputationGraph::removeListener(const TrainingListener& listener) {
  std::erase_if(impl_->trainer.listeners, [&](const auto& added) { return added.get() == &listener; });
}

void ComputationGraph::clearListeners() { impl_->trainer.listeners.clear(); }

void ComputationGraph::setLearningRate(const Schedule& rate) {
  GraphConfig changed = config();
  const auto change = [&](Settings& settings) {
    for (AnyUpdater* updater : {&settings.updater, &settings.biasUpdater}) {
      if (*updater && (*updater)->hasLearningRate()) *updater = (*updater)->withLearningRate(rate);
    }
  };
  if (!changed.model.defaults.updater) changed.model.defaults.updater = Sgd();
  change(changed.model.defaults);
  for (Vertex& vertex : changed.model.layers) {
    for (Settings* settings : settingsIn(*vertex.layer)) change(*settings);
  }

  impl_->network.reconfigure(changed);
  impl_->inference.functions = Inference::Functions(impl_->network);
  impl_->trainer.recompile();
  impl_->manualStep.recompile();
}

Clock ComputationGraph::clock() const { return impl_->network.clock(); }

void ComputationGraph::endEpoch() {
  Progress& progress = impl_->network.progress;
  progress = {progress.iteration, progress.epoch + 1};
  impl_->trainer.finishEpoch(*this);
}

void ComputationGraph::setEpochScore(double score) {
  std::vector<double>& scores = impl_->network.epochScores.ended;
  if (scores.empty()) throw InputError("setEpochScore: no epoch has ended yet.");
  scores.back() = score;
  impl_->network.syncClock();
}

int64_t ComputationGraph::workingBytes(const data::MultiDataSet& batch) const {
  return impl_->trainer.workingBytes(batch);
}

void ComputationGraph::setInputs(const nd::Tensors& inputs, const nd::Tensors& masks) {
  impl_->network.layout.putInputs(impl_->manualStep.arguments, inputs, masks);
}

void ComputationGraph::setLabels(const nd::Tensors& labels, const nd::Tensors& masks) {
  impl_->network.layout.putLabels(impl_->manualStep.arguments, labels, masks);
}

double ComputationGraph::computeGradientAndScore() {
  impl_->trainer.score = impl_->manualStep.computeGradients();
  return score();
}

double ComputationGraph::computeGradientAndScore(const data::MultiDataSet& batch) {
  impl_->network.layout.put(impl_->manualStep.arguments, batch);
  return computeGradientAndScore();
}

nd::Tensors ComputationGraph::backpropGradient(const nd::Tensors& errors) {
  return impl_->manualStep.backpropagate(errors);
}

void ComputationGraph::applyGradient() {
  impl_->manualStep.applyGradients();
  impl_->trainer.finishStep(*this, examplesIn(impl_->manualStep.arguments));
}

}  // namespace dl4cpp::nn
