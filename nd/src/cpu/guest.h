#pragma once

#include "cpu/fast_kernel.h"
#include "cpu/simd/prefetch_queue.h"
#include "threads/parallel.h"

namespace dl4cpp::nd::cpu {

/// A call that can run on one thread, on one stretch of an input or output at a time.
struct Stretchwise {
  std::string name;
  int64_t unit = 1;  ///< Stretches start and end at multiples of this many elements.
  int64_t scratchBytes = 0;

  /// Its elements in `stretch` are at `values`. The array itself may have no address.
  std::function<void(const Buffers&, Range stretch, float* values)> run;

  /// Adds what else it reads and writes for a stretch. Optional.
  std::function<void(const Buffers&, Range stretch, const float* values, simd::PrefetchQueue&)> foresee;
};

/// A call that another kernel runs, stretch by stretch, so that what passes between them stays in cache: a sequel,
/// which reads the host's one output, or a prequel, which gives one of its inputs. An empty guest does nothing.
class Guest {
 public:
  Guest() = default;

  /// Its inputs and outputs come after the host's. With `passing`, the array between them has no memory.
  Guest(const Call& host, Stretchwise call, bool passing)
      : call_(std::move(call)), inputs_(host.inputs.size()), passing_(passing) {}

  explicit operator bool() const { return static_cast<bool>(call_.run); }

  /// What to add to the host's name.
  std::string name() const { return *this ? " with " + call_.name : ""; }

  /// Whether stretches may be any number of runs of this many elements.
  bool takes(int64_t run) const { return run % call_.unit == 0; }

  /// For stretches of at most `longest` elements.
  void reserve(ScratchPlan& scratch, int tasks, int64_t longest) {
    stretch_ = scratch.floatsEach(passing_ ? longest : 0, tasks);
    scratch_ = scratch.bytesEach(call_.scratchBytes, tasks);
  }

  /// Where a stretch of the array between them is.
  float* placeOf(const Buffers& buffers, int task, Range stretch) const {
    return passing_ ? stretch_.in(buffers, task) : buffers.out(0) + stretch.begin;
  }

  void foresee(const Buffers& buffers, int task, Range stretch, simd::PrefetchQueue& ahead) const {
    if (call_.foresee) call_.foresee(ownOf(buffers, task), stretch, placeOf(buffers, task, stretch), ahead);
  }

  void run(const Buffers& buffers, int task, Range stretch) const {
    if (call_.run) call_.run(ownOf(buffers, task), stretch, placeOf(buffers, task, stretch));
  }

 private:
  Buffers ownOf(const Buffers& buffers, int task) const {
    return {buffers.inputs + inputs_, buffers.outputs + 1, scratch_.in<std::byte>(buffers, task)};
  }

  Stretchwise call_;
  size_t inputs_ = 0;
  bool passing_ = false;
  ScratchPlan::Room stretch_;
  ScratchPlan::Room scratch_;
};

}  // namespace dl4cpp::nd::cpu
