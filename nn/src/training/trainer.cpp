#include "training/trainer.h"

#include <algorithm>

#include "network/traced_pass.h"
#include "optimizer/score_check.h"
#include "training/epochs.h"
#include "training/splitting.h"

namespace dl4cpp::nn {
namespace {

template <class Call>
void notify(const std::vector<std::shared_ptr<TrainingListener>>& listeners, Call call) {
  // A listener may add or remove listeners, so this goes by index and holds on to each during its call.
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (size_t i = 0; i < listeners.size(); ++i) call(*std::shared_ptr(listeners[i]));
}

double withoutPenalty(double score, const nd::Tensor& penalty) {
  return penalty.defined() ? score - scalarOf(penalty) : score;
}

/// Tells a network's clock where training is to end, until the scope ends.
class FitScope {
 public:
  FitScope(Network& net, FitLength length) : net_(net) {
    net_.fitLength = length;
    net_.syncClock();
  }
  ~FitScope() {
    net_.fitLength = {};
    net_.syncClock();
  }
  FitScope(const FitScope&) = delete;
  FitScope& operator=(const FitScope&) = delete;

 private:
  Network& net_;
};

}  // namespace

Trainer::Trainer(Network& net, const ProcessGroup& ranks) : net_(net), ranks_(ranks), arguments_(net.layout.empty()) {
  recompile();
}

void Trainer::recompile() {
  accumulatedSteps_.clear();
  steps_.clear();
  const auto add = [&](std::optional<size_t> pretrained) {
    ForwardMode mode = forwardMode(pretrained);
    mode.sparse = true;
    steps_.emplace(pretrained, TracedPass::compile(net_, &TracedPass::step, mode));
  };
  add(std::nullopt);
  for (const Stage& stage : net_.topology.stages) {
    if (stage.layer->isPretrainable() && !stage.isShared) add(stage.vertex);
  }
}

ForwardMode Trainer::forwardMode(std::optional<size_t> pretrained) const {
  if (pretrained) return {.pretrained = &*std::ranges::find(net_.topology.stages, *pretrained, &Stage::vertex)};
  return {.training = true, .scoring = true, .carriesState = net_.topology.config.model.tbpttLength.has_value()};
}

AccumulatedStep& Trainer::accumulatedStep(std::optional<size_t> pretrained) {
  return accumulatedSteps_.try_emplace(pretrained, net_, forwardMode(pretrained), ranks_.transport()).first->second;
}

void Trainer::fitBatch(ComputationGraph& graph, const data::MultiDataSet& batch, const StepMode& mode) {
  ranks_.guard([&] {
    setArguments(batch, mode);
    if (isAccumulated()) {
      trainAccumulated(graph, mode, /*hasBatch=*/true, /*stop=*/false);
    } else {
      trainWhole(graph, mode);
    }
  });
}

void Trainer::finishEpoch(ComputationGraph& graph) {
  net_.epochScores.endEpoch();
  net_.syncClock();
  notify(listeners, [&](TrainingListener& listener) { listener.onEpochEnd(graph); });
}

void Trainer::fit(ComputationGraph& graph, data::MultiDataSetIterator& batches, int64_t epochs) {
  const StepMode mode{.position = &net_.progress};
  const auto startEpoch = [&] { notify(listeners, [&](TrainingListener& listener) { listener.onEpochStart(graph); }); };
  const auto endEpoch = [&] {
    finishEpoch(graph);
    stopRequested = ranks_.combine({.stop = stopRequested}).stop;
  };
  const EpochHooks hooks{.train = [&](const auto& batch) { return trainInEpoch(graph, batch, mode); },
                         .isStopped = [&] { return stopRequested; },
                         .hasBatchesLeft = [&] { return ranks_.sum(batches.hasNext() ? 1 : 0) > 0; },
                         .onEpochStart = startEpoch,
                         .onEpochEnd = endEpoch};
  stopRequested = false;
  const bool resumesStop = std::exchange(stoppedInEpoch_, false);
  const int64_t start = net_.progress.iteration;
  ranks_.guard([&] {
    const double batchesEach = ranks_.broadcast(static_cast<double>(batches.numBatches().value_or(0)));
    const FitScope scope(net_, {net_.progress.epoch + epochs, batchesEach});
    runEpochs(net_.progress, batches, epochs, hooks);
    // The stopped epoch had batches left. If there are none now, these data are others, and have not had their epoch.
    if (resumesStop && net_.progress.iteration == start) runEpochs(net_.progress, batches, epochs, hooks);
  });
  stoppedInEpoch_ = net_.progress.batch > 0;
}

void Trainer::pretrain(ComputationGraph& graph, size_t vertex, data::MultiDataSetIterator& batches, int64_t epochs) {
  Progress position;
  const StepMode mode{.pretrained = vertex, .position = &position};
  const EpochHooks hooks{.train = [&](const auto& batch) { return trainInEpoch(graph, batch, mode); },
                         .isStopped = [&] { return stopRequested; }};
  stopRequested = false;
  ranks_.guard([&] { runEpochs(position, batches, epochs, hooks); });
}

void Trainer::setArguments(const data::MultiDataSet& batch, const StepMode& mode) {
  if (mode.pretrained) {
    net_.layout.putInputs(arguments_, batch.features, batch.featuresMasks);
    net_.layout.putLabels(arguments_, {}, {});
  } else {
    net_.layout.put(arguments_, batch);
  }
}

bool Trainer::trainInEpoch(ComputationGraph& graph, const std::optional<data::MultiDataSet>& batch,
                           const StepMode& mode) {
  if (batch) setArguments(*batch, mode);
  if (isAccumulated()) return trainAccumulated(graph, mode, batch.has_value(), stopRequested);
  if (batch) trainWhole(graph, mode);
  return batch.has_value();
}

/// For a whole batch in one process, the forward pass, the backward pass and the update are one compiled function.
void Trainer::trainWhole(ComputationGraph& graph, const StepMode& mode) {
  double earlierLosses = 0;
  const auto step = [&](const nd::Tensors& arguments, bool endsBatch) {
    net_.revision.advance();
    score = runStep(steps_.at(mode.pretrained), arguments, outputs_, net_.clock());
    const double loss = endsBatch ? 0 : withoutPenalty(score, outputs_[1]);
    finishStep(graph, examplesIn(arguments), mode, endsBatch, earlierLosses);
    earlierLosses += loss;
  };
  if (!forwardMode(mode.pretrained).carriesState) return step(arguments_, /*endsBatch=*/true);

  nd::Tensors segment = arguments_;
  const Segments segments(net_, segment);
  for (int64_t i = 0; i < segments.count(); ++i) {
    segments.put(i, segment);
    step(segment, i + 1 == segments.count());
    // The state that came out goes in next, so the next state must be written elsewhere.
    previousOutputs_.swap(outputs_);
    std::copy(previousOutputs_.begin() + 2, previousOutputs_.end(), segment.end() - std::ssize(net_.topology.states));
  }
}

/// Gives false if no rank has a batch, or if one wants to stop. A rank that has no share, or shorter sequences than the
/// others, still takes part in each of their steps.
bool Trainer::trainAccumulated(ComputationGraph& graph, const StepMode& mode, bool hasBatch, bool stop) {
  const int64_t examples = hasBatch ? examplesIn(arguments_) : 0;
  std::vector<nd::Tensors> parts;
  if (hasBatch) parts = splitIntoMicroBatches(arguments_, microBatches);
  std::vector<Segments> segments;
  if (forwardMode(mode.pretrained).carriesState) {
    for (const nd::Tensors& part : parts) segments.emplace_back(net_, part);
  }
  int64_t ownSteps = hasBatch ? 1 : 0;
  if (!segments.empty()) ownSteps = segments[0].count();

  double earlierLosses = 0;
  for (int64_t index = 0;; ++index) {
    if (index == ownSteps) parts.clear();
    for (size_t i = 0; index < ownSteps && i < segments.size(); ++i) segments[i].put(index, parts[i]);
    // Nothing that can fail may come between the rendezvous and the step.
    AccumulatedStep& step = accumulatedStep(mode.pretrained);
    const RankStatus all = ranks_.combine({examples, ownSteps - index, stop});
    stopRequested |= all.stop;
    if (all.stop || all.stepsLeft == 0) return false;
    if (all.examples == 0) throw InputError("the batch has no examples.");

    net_.revision.advance();
    const std::optional<double> result = step.run(parts, all.examples);
    if (!result) ranks_.combine({});  // This throws the error of the rank that failed.
    score = result.value();
    const double loss = withoutPenalty(score, step.penalty());
    finishStep(graph, all.examples, mode, all.stepsLeft == 1, earlierLosses);
    earlierLosses += loss;
    if (all.stepsLeft == 1) return true;
  }
}

void Trainer::finishStep(ComputationGraph& graph, int64_t examples, const StepMode& mode, bool endsBatch,
                         double earlierLosses) {
  const Step step{net_.progress.iteration, net_.progress.epoch, examples, score, endsBatch, score + earlierLosses};
  ++net_.progress.iteration;
  if (mode.position != nullptr && endsBatch) ++mode.position->batch;
  if (!mode.pretrained && endsBatch) net_.epochScores.add(step);
  net_.syncClock();
  notify(listeners, [&](TrainingListener& listener) { listener.iterationDone(graph, step); });
}

int64_t Trainer::workingBytes(const data::MultiDataSet& batch) {
  nd::Tensors arguments = net_.layout.of(batch);
  if (examplesIn(arguments) > 0) arguments = splitIntoMicroBatches(arguments, microBatches)[0];
  Segments(net_, arguments).put(0, arguments);
  if (isAccumulated()) return accumulatedStep(std::nullopt).workingBytes(arguments);
  return steps_.at(std::nullopt).arenaBytes(arguments);
}

}  // namespace dl4cpp::nn
