#pragma once

#include "cluster/sums.h"
#include "network/forward.h"
#include "network/programs.h"

namespace dl4cpp::nn {

/// A training step on a batch that is in pieces, here and on other ranks. Each piece adds its losses and their
/// gradients to `Sums` as the backward pass finds them, and the totals then make one update.
class PooledStep {
 public:
  /// `transport` is null for one process.
  PooledStep(const Parts& parts, const ForwardMode& mode, Transport* transport);
  PooledStep(const PooledStep&) = delete;
  PooledStep& operator=(const PooledStep&) = delete;
  ~PooledStep() = default;

  /// Takes this rank's pieces, perhaps none, as `Feed`s, and replaces the recurrent state in them with the next.
  /// `examples` counts those of all ranks. Gives the score, or nothing if another rank failed: then, as when this one
  /// throws, no rank has changed a parameter.
  std::optional<double> run(std::vector<nd::Tensors>& pieces, int64_t examples);

  int64_t workingBytes(const nd::Tensors& piece) const { return contribute_.arenaBytes(piece) + sums_.bytes(); }

 private:
  /// The scalars that follow the slots' arrays in `sums_`.
  enum Tally : uint8_t { Losses, Examples, Failures, TallyCount };

  size_t arrayOf(Tally tally) const { return slots_.size() + tally; }
  std::vector<nd::Shape> shapes() const;
  void addPieces(std::vector<nd::Tensors>& pieces);

  /// Gives the recurrent state, then the taps.
  nd::Tensors traceContribution(nd::Tracer& tracer, const nd::Tensors& feed) const;
  /// Takes the totals, then the factor on the losses. Gives the score.
  nd::Tensors traceUpdate(nd::Tracer& tracer, const nd::Tensors& totals) const;

  Parts parts_;
  ForwardMode mode_;
  int64_t rank_;
  std::vector<size_t> slots_;  ///< Those that the step changes, the last first as in the backward pass.
  Sums sums_;
  nd::Tensor key_;
  nd::Function contribute_;
  nd::Function update_;
  nd::Tensors contributed_;
  nd::Tensors updateInputs_;
  nd::Tensors updateOutputs_;
};

}  // namespace dl4cpp::nn
