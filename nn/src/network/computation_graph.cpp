#include "network/graph_impl.h"
#include "network/summary.h"

namespace dl4cpp::nn {

void Progress::fields(Fields& f) {
  f("iteration", iteration, "Steps that are done.").atLeast(0);
  f("epoch", epoch, "Epochs that are done.").atLeast(0);
  f("batch", batch, "Batches of this epoch that are done.").atLeast(0);
}

ComputationGraph::ComputationGraph(const GraphConfig& config) : ComputationGraph(config, {}) {}

ComputationGraph::ComputationGraph(const GraphConfig& config, const NamedTensors& parameters)
    : impl_(std::make_unique<Impl>(Topology(config))) {
  for (const auto& [name, value] : parameters) setParam(name, value);
  impl_->network.drawParameters(parameters);
}

ComputationGraph::ComputationGraph(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
ComputationGraph::ComputationGraph(ComputationGraph&&) noexcept = default;
ComputationGraph::~ComputationGraph() = default;

ComputationGraph& ComputationGraph::operator=(ComputationGraph&& other) noexcept {
  impl_ = std::move(other.impl_);
  // After a swap, what was compiled from this network would else be run for another.
  if (impl_) impl_->network.token = std::make_shared<int>();
  return *this;
}

ComputationGraph ComputationGraph::clone() const { return convertDataType(dataType()); }

ComputationGraph ComputationGraph::convertDataType(nd::DataType dtype) const {
  GraphConfig converted = config();
  converted.dataType = dtype;
  ComputationGraph copy(std::make_unique<Impl>(Topology(converted)));
  for (size_t i = 0; i < impl_->network.parameters.size(); ++i) {
    copy.impl_->network.parameters[i].assign(impl_->network.parameters[i]);
    const std::vector<StateArray>& state = impl_->network.optimizer.state(i);
    for (size_t k = 0; k < state.size(); ++k)
      copy.impl_->network.optimizer.state(i)[k].storage.assign(state[k].storage);
    const nd::Tensor& remainder = copy.impl_->network.optimizer.remainder(i);
    if (remainder.defined() && dtype == dataType()) remainder.assign(impl_->network.optimizer.remainder(i));
  }
  copy.impl_->manualStep.copyGradients(impl_->manualStep);
  copy.impl_->network.epochScores = impl_->network.epochScores;
  copy.setProgress(progress());
  copy.rnnSetPreviousState(rnnGetPreviousState());
  copy.impl_->ranks = impl_->ranks;
  copy.impl_->trainer.microBatches = impl_->trainer.microBatches;
  copy.impl_->trainer.score = impl_->trainer.score;
  copy.impl_->attachments = impl_->attachments;
  return copy;
}

const GraphConfig& ComputationGraph::config() const { return impl_->network.topology.config; }
nd::DataType ComputationGraph::dataType() const { return config().dataType; }
const std::vector<LayerInfo>& ComputationGraph::layers() const { return impl_->network.layers; }
std::string ComputationGraph::summary() const { return summarize(impl_->network.topology); }
const Progress& ComputationGraph::progress() const { return impl_->network.progress; }

void ComputationGraph::setProgress(const Progress& progress) {
  validate(progress);
  EpochScores& scores = impl_->network.epochScores;
  if (std::ssize(scores.ended) > progress.epoch) scores.ended.resize(progress.epoch);
  if (progress.batch == 0) scores = {std::move(scores.ended)};
  impl_->network.progress = progress;
  impl_->network.syncClock();
}

const std::optional<data::Preprocessing>& ComputationGraph::preprocessing() const {
  return impl_->attachments.preprocessing;
}

void ComputationGraph::setPreprocessing(std::optional<data::Preprocessing> preprocessing) {
  impl_->attachments.preprocessing = std::move(preprocessing);
}

Node& ComputationGraph::extras() { return impl_->attachments.extras; }
const Node& ComputationGraph::extras() const { return impl_->attachments.extras; }

}  // namespace dl4cpp::nn
