#include "training/steps.h"

#include <algorithm>
#include <cmath>

#include "cluster/cluster.h"
#include "training/pieces.h"

namespace dl4cpp::nn {
namespace {

using Impl = ComputationGraph::Impl;
using Purpose = Cluster::Impl::Purpose;

bool isTruncated(const Impl& net, const Lesson& lesson) {
  return net.topology.config.model.tbpttLength && !lesson.pretrained;
}

// A whole batch in one process: forward, backward and update are one compiled function.

void runStep(ComputationGraph& graph, const nd::Tensors& feed, const Lesson& lesson, bool endsBatch) {
  Impl& net = graph.impl();
  net.revision.advance();
  (lesson.pretrained ? net.programs.pretrain.at(*lesson.pretrained) : net.programs.step).run(feed, net.stepOutputs);
  const nd::Tensor& score = net.stepOutputs[0];
  net.score = checkedScore(net, score.dtype() == nd::DataType::Float64 ? *score.data<double>() : *score.data<float>());
  finishStep(graph, feed[0].dim(0), lesson, endsBatch);
}

void trainWhole(ComputationGraph& graph, const Lesson& lesson) {
  Impl& net = graph.impl();
  if (!isTruncated(net, lesson)) return runStep(graph, net.stepInputs, lesson, true);
  nd::Tensors piece = net.stepInputs;
  const Stretches stretches(net, piece);
  for (int64_t i = 0; i < stretches.count(); ++i) {
    stretches.put(i, piece);
    runStep(graph, piece, lesson, i + 1 == stretches.count());
    // The state that came out goes in next, so the next must be written elsewhere.
    net.spareOutputs.swap(net.stepOutputs);
    std::copy(net.spareOutputs.begin() + 1, net.spareOutputs.end(), piece.end() - std::ssize(net.topology.states));
  }
}

// A batch in pieces, or shared among ranks.

bool isPooled(const Impl& net) { return net.cluster != nullptr || net.accumulation > 1; }

PooledStep& pooledStep(Impl& net, const Lesson& lesson) {
  ForwardMode mode{.training = true, .scoring = true, .carriesState = isTruncated(net, lesson)};
  if (lesson.pretrained) {
    mode = {.pretrained = &*std::ranges::find(net.topology.stages, *lesson.pretrained, &Stage::vertex)};
  }
  Transport* transport = net.cluster != nullptr ? net.cluster->impl().transport() : nullptr;
  return net.pooledSteps.try_emplace(lesson.pretrained, net.parts(), mode, transport).first->second;
}

/// What a rank brings to the next step, or all of them together.
struct Offer {
  int64_t examples = 0;
  int64_t stepsLeft = 0;  ///< In the batch, this one included; 0 without a batch.
  bool stop = false;
};

Offer pool(const Impl& net, const Offer& own) {
  if (net.cluster == nullptr) return own;
  Offer all;
  for (const auto& answer : net.cluster->impl().rollCall(Purpose::Step, {own.examples, own.stepsLeft, own.stop})) {
    all.examples += answer.numbers[0];
    all.stepsLeft = std::max(all.stepsLeft, answer.numbers[1]);
    all.stop |= answer.numbers[2] != 0;
  }
  return all;
}

/// False if no rank has a batch, or one wants to stop. A rank that has no share, or shorter sequences than the others,
/// still takes part in each of their steps.
bool trainPooled(ComputationGraph& graph, const Lesson& lesson, bool hasBatch, bool stop) {
  Impl& net = graph.impl();
  const int64_t examples = hasBatch ? examplesIn(net.stepInputs) : 0;
  std::vector<nd::Tensors> pieces;
  if (hasBatch) pieces = splitExamples(net.stepInputs, net.accumulation);
  std::vector<Stretches> stretches;
  for (size_t i = 0; isTruncated(net, lesson) && i < pieces.size(); ++i) stretches.emplace_back(net, pieces[i]);
  const int64_t ownSteps = !stretches.empty() ? stretches[0].count() : hasBatch ? 1 : 0;

  for (int64_t index = 0;; ++index) {
    if (index == ownSteps) pieces.clear();
    for (size_t i = 0; index < ownSteps && i < stretches.size(); ++i) stretches[i].put(index, pieces[i]);
    // Nothing that can fail may come between the roll call and the step.
    PooledStep& step = pooledStep(net, lesson);
    const Offer all = pool(net, {examples, ownSteps - index, stop});
    net.stopRequested |= all.stop;
    if (all.stop || all.stepsLeft == 0) return false;
    if (all.examples == 0) throw InputError("the batch has no examples.");

    net.revision.advance();
    const std::optional<double> score = step.run(pieces, all.examples);
    if (!score) pool(net, {});  // Throws the error of the rank that failed.
    net.score = checkedScore(net, score.value());
    finishStep(graph, all.examples, lesson, all.stepsLeft == 1);
    if (all.stepsLeft == 1) return true;
  }
}

}  // namespace

void trainOnBatch(ComputationGraph& graph, const Lesson& lesson) {
  if (isPooled(graph.impl())) {
    trainPooled(graph, lesson, /*hasBatch=*/true, /*stop=*/false);
  } else {
    trainWhole(graph, lesson);
  }
}

void trainOnBatches(ComputationGraph& graph, const Lesson& lesson, const std::function<bool()>& fetch) {
  const Impl& net = graph.impl();
  for (bool going = true; going;) {
    going = !net.stopRequested && fetch();
    if (isPooled(net)) {
      going = trainPooled(graph, lesson, going, net.stopRequested);
    } else if (going) {
      trainWhole(graph, lesson);
    }
  }
}

void agreeOnStop(Impl& net) { net.stopRequested = pool(net, {.stop = net.stopRequested}).stop; }

int64_t stepBytes(Impl& net, const nd::Tensors& feed) {
  nd::Tensors piece = examplesIn(feed) > 0 ? splitExamples(feed, net.accumulation)[0] : feed;
  Stretches(net, piece).put(0, piece);
  return isPooled(net) ? pooledStep(net, {}).workingBytes(piece) : net.programs.step.arenaBytes(piece);
}

double checkedScore(const Impl& net, double score) {
  if (std::isfinite(score)) return score;
  throw NumericError(str("the score is ", score, " at iteration ", net.progress.iteration, " (epoch ",
                         net.progress.epoch, "). Lower the learning rate, normalize the data, or look for NaN in it."));
}

void finishStep(ComputationGraph& graph, int64_t examples, const Lesson& lesson, bool endsBatch) {
  Impl& net = graph.impl();
  const Step step{net.progress.iteration, net.progress.epoch, examples, net.score, endsBatch};
  ++net.progress.iteration;
  if (lesson.inEpoch && endsBatch) ++net.progress.batch;
  net.tick();
  notify(net, [&](TrainingListener& listener) { listener.iterationDone(graph, step); });
}

}  // namespace dl4cpp::nn
