#pragma once

#include "cluster/reducer.h"
#include "network/forward.h"
#include "network/network.h"

namespace dl4cpp::nn {

/// A training step with gradient accumulation and, on a cluster, an all-reduce. Each micro-batch adds its losses and
/// their gradients to a `Reducer` as the backward pass finds them, and the totals then make one update.
class AccumulatedStep {
 public:
  /// `transport` is null for one process.
  AccumulatedStep(const Network& net, const ForwardMode& mode, Transport* transport);
  AccumulatedStep(const AccumulatedStep&) = delete;
  AccumulatedStep& operator=(const AccumulatedStep&) = delete;
  ~AccumulatedStep() = default;

  /// Takes this rank's micro-batches, if it has any, and replaces the recurrent state in them with the next.
  /// `examples` counts those of all ranks. Gives the score, or nothing if another rank failed: then, as when this one
  /// throws, no rank has changed a parameter. A score that is not finite throws on every rank.
  std::optional<double> run(std::vector<nd::Tensors>& microBatches, int64_t examples);

  /// Gives the penalties in the last score, which are absent if there are none.
  const nd::Tensor& penalty() const { return updateOutputs_.at(1); }

  int64_t workingBytes(const nd::Tensors& microBatch) const {
    return backward_.arenaBytes(microBatch) + reducer_.bytes();
  }

 private:
  /// These scalars follow the slots' arrays in `reducer_`.
  enum Counter : uint8_t { Losses, Examples, Failures, CounterCount };

  size_t arrayOf(Counter counter) const { return slots_.size() + counter; }
  std::vector<nd::Shape> shapes() const;
  void accumulate(std::vector<nd::Tensors>& microBatches);

  /// Traces the forward and backward pass of a micro-batch. It gives the recurrent state, then the taps.
  nd::Tensors traceBackward(nd::Tracer& tracer, const nd::Tensors& arguments) const;
  /// Traces a function for `runStep` that takes the totals, then the factor on the losses.
  nd::Tensors traceUpdate(nd::Tracer& tracer, const nd::Tensors& totals) const;

  const Network& net_;
  ForwardMode mode_;
  int64_t rank_;
  std::vector<size_t> slots_;  ///< The step changes these. The last comes first, as in the backward pass.
  Reducer reducer_;
  nd::Tensor key_;
  nd::Function backward_;
  nd::Function update_;
  nd::Tensors backwardOutputs_;
  nd::Tensors updateInputs_;
  nd::Tensors updateOutputs_;
};

}  // namespace dl4cpp::nn
