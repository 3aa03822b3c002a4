#pragma once

#include "network/network.h"

// From one batch to its steps, and what the listeners hear of them.
namespace dl4cpp::nn {

/// What a batch is for.
struct Lesson {
  std::optional<size_t> pretrained;  ///< The vertex that learns alone, from its own loss.
  bool inEpoch = false;              ///< Whether the batch counts in `Progress::batch`.
};

/// Trains on the batch in `stepInputs`, which on a cluster is this rank's share.
void trainOnBatch(ComputationGraph& graph, const Lesson& lesson);

/// Calls `fetch`, which puts a batch into `stepInputs` or says that there is none, and trains until no rank has one
/// left or a listener asks for a stop.
void trainOnBatches(ComputationGraph& graph, const Lesson& lesson, const std::function<bool()>& fetch);

/// Makes a stop that was asked for on any rank hold on all.
void agreeOnStop(ComputationGraph::Impl& net);

/// The working memory of a step on `feed`.
int64_t stepBytes(ComputationGraph::Impl& net, const nd::Tensors& feed);

/// Throws a NumericError if it is not finite.
double checkedScore(const ComputationGraph::Impl& net, double score);

/// Counts an iteration and tells the listeners.
void finishStep(ComputationGraph& graph, int64_t examples, const Lesson& lesson = {}, bool endsBatch = true);

template <class Call>
void notify(const ComputationGraph::Impl& net, Call call) {
  // By index and with a hold on it, since a listener may add or remove listeners.
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (size_t i = 0; i < net.listeners.size(); ++i) call(*std::shared_ptr(net.listeners[i]));
}

}  // namespace dl4cpp::nn
