#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/parallel.h"
#include "cpu/simd/lookahead.h"

namespace dl4cpp::nd::cpu {

/// A call that can run on one thread, on one stretch of an input at a time.
struct Follower {
  std::string name;
  int64_t unit = 1;  ///< Stretches start and end at multiples of this many elements.
  int64_t scratchBytes = 0;

  /// The elements of that input in `stretch` are at `values`. The input itself may have no address.
  std::function<void(const Buffers&, Range stretch, float* values)> run;

  /// Adds what else it reads and writes for a stretch. Optional.
  std::function<void(const Buffers&, Range stretch, const float* values, simd::Lookahead&)> foresee;
};

/// The follower of a kernel's output. The kernel runs it on each stretch of the output as soon as the stretch is done
/// and still in cache. An empty sequel does nothing.
class Sequel {
 public:
  Sequel() = default;

  /// The follower's inputs and outputs come after the leader's. See `backend::prepareChain`.
  Sequel(const Call& leader, Follower follower, bool passing)
      : follower_(std::move(follower)), inputs_(leader.inputs.size()), passing_(passing) {}

  /// What to add to the kernel's name.
  std::string name() const { return follower_.run ? " then " + follower_.name : ""; }

  /// Whether stretches may be any number of runs of this many elements.
  bool takes(int64_t run) const { return run % follower_.unit == 0; }

  /// For stretches of at most `longest` elements.
  void reserve(ScratchPlan& scratch, int tasks, int64_t longest) {
    stretch_ = scratch.floats(passing_ ? longest : 0, tasks);
    scratch_ = scratch.floats(ceilDiv(follower_.scratchBytes, sizeof(float)), tasks);
  }

  /// Where the leader is to write a stretch.
  float* placeOf(const Buffers& buffers, int task, Range stretch) const {
    return passing_ ? stretch_.in(buffers, task) : buffers.out(0) + stretch.begin;
  }

  void foresee(const Buffers& buffers, int task, Range stretch, simd::Lookahead& ahead) const {
    if (follower_.foresee) follower_.foresee(ownOf(buffers, task), stretch, placeOf(buffers, task, stretch), ahead);
  }

  void run(const Buffers& buffers, int task, Range stretch) const {
    if (follower_.run) follower_.run(ownOf(buffers, task), stretch, placeOf(buffers, task, stretch));
  }

 private:
  Buffers ownOf(const Buffers& buffers, int task) const {
    return {buffers.inputs + inputs_, buffers.outputs + 1, reinterpret_cast<std::byte*>(scratch_.in(buffers, task))};
  }

  Follower follower_;
  size_t inputs_ = 0;
  bool passing_ = false;
  ScratchPlan::Piece stretch_;
  ScratchPlan::Piece scratch_;
};

}  // namespace dl4cpp::nd::cpu
