#pragma once

#include <functional>
#include <optional>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// Lets the body of a `Function` reach tensors that change between calls. Only the library makes one.
class Tracer {
 public:
  virtual ~Tracer() = default;

  /// Returns a variable that reads `storage` afresh at every call. Any other array that the body uses is a constant,
  /// and must not change while the Function lives.
  virtual Variable state(const Tensor& storage) = 0;

  /// Stores `value` in the storage behind `state` at every call. Everything else in that call sees the old value.
  virtual void update(const Variable& state, const Variable& value) = 0;

 private:
  friend class Trace;
  Tracer() = default;
};

/// Returns the tracer of the Function that a symbolic tensor belongs to, and null for any other tensor.
Tracer* tracerOf(const Tensor& tensor);

/// Compiles tensor code. The body runs once on symbolic inputs for each new set of input shapes and dtypes. The ops
/// that it applies become a plan of ready kernel calls over one arena, kept in a bounded cache. A body that needs a
/// value, through `eval`, control flow or a data-dependent shape, is interpreted at every call instead.
///
/// Inputs and outputs may be absent. Many threads may call one Function at once, unless it updates state.
class Function {
 public:
  using Body = std::function<Tensors(Tracer&, const Tensors& inputs)>;

  /// Gives a number that changes whenever the state does, or nothing while the state may change unnoticed.
  using Revision = std::function<std::optional<int64_t>()>;

  /// With a `revision`, work on the state alone, such as folding and packing weights, is done only when it changes.
  explicit Function(Body body, Revision revision = {});

  /// Takes a body that has no use for the tracer.
  explicit Function(const std::function<Tensors(const Tensors& inputs)>& body);

  Tensors operator()(const Tensors& inputs) const;

  /// Writes into `outputs` where they already have the right shape and dtype, so that a loop allocates nothing.
  void run(const Tensors& inputs, Tensors& outputs) const;

  /// Returns the bytes of working memory that a call on such inputs takes. It compiles a plan but does not run it.
  int64_t arenaBytes(const Tensors& inputs) const;

  /// Returns how many times the body has been traced.
  int64_t traceCount() const;

 private:
  class Cache;
  std::shared_ptr<Cache> cache_;
};

/// Returns the gradient of the scalar `y` with respect to each of `xs`, as new variables. It is zero where `y` does not
/// depend on one. All must be symbolic: inputs or state of a `Function`, or values of a `Graph`.
[[nodiscard]] Tensors gradients(const Variable& y, const Tensors& xs);

}  // namespace dl4cpp::nd
