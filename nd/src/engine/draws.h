#pragma once

#include "dl4cpp/nd/op.h"

// A compiled call draws what the same code would draw on arrays: the same numbers from a `Random` that it makes, and
// new ones at every call from a `Random` that outlives it.
namespace dl4cpp::nd {

class Trace;

/// Marks the time during which this thread runs the body of a `Function`.
class DrawScope {
 public:
  explicit DrawScope(Trace& trace);
  ~DrawScope();
  DrawScope(const DrawScope&) = delete;
  DrawScope& operator=(const DrawScope&) = delete;

  /// Notes that a `Random` has just been made from `key`.
  static void noteKey(const Tensor& key);
  /// Returns the key that one draw uses, given that of its `Random`.
  static Tensor keyOfDraw(const Tensor& key);
  /// Returns how many draws this thread has made.
  static int64_t drawCount();

  static DrawScope* active();
  Trace& trace() const { return trace_; }

  std::vector<std::weak_ptr<const void>> tokens;  ///< The trace holds only while all of these live.

 private:
  Trace& trace_;
  Tensors ownKeys_;
  DrawScope* outer_;
};

/// Returns the op that makes another key of a seed or a key each time that it runs. Its input must be symbolic.
const Op& nextKeyOp();

}  // namespace dl4cpp::nd
