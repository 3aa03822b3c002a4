#pragma once

#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {

/// The owner of symbolic tensors, which it knows by number: a `Trace`, or a user's `Graph`.
class Recorder : public std::enable_shared_from_this<Recorder> {
 public:
  virtual ~Recorder() = default;

  /// `apply` calls this with the inputs as the caller gave them.
  virtual Tensors record(const Op& op, Tensors inputs, const Attributes& attributes) = 0;

  /// Implements `dtype()` and `shape()`. The reference stays valid as long as the recorder does.
  virtual const Spec& spec(int value) = 0;

  /// Implements `eval()`.
  virtual Tensor evaluate(int value) = 0;

  /// Implements `nd::gradients`.
  virtual Tensors gradients(const Tensor& y, const Tensors& xs) = 0;

  /// When an op's inputs belong to several recorders, the deepest records it, as a loop's body does when it reads a
  /// value from outside.
  virtual int depth() const { return 0; }
};

}  // namespace dl4cpp::nd
