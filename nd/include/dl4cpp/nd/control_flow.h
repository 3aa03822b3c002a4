#pragma once

#include <functional>

#include "dl4cpp/nd/tensor.h"

// Branches, loops and lists, for arrays and for the values of a `Graph`. They are forward only: asking a Graph for a
// gradient through one throws. A branch or a body may read any tensor from outside.
namespace dl4cpp::nd {

using Branch = std::function<Tensors()>;
using LoopCondition = std::function<Tensor(const Tensors& state)>;
using LoopBody = std::function<Tensors(const Tensors& state)>;

/// The results of one branch, chosen by a single bool. The other does not run. Both must give equally many results,
/// which may be absent.
Tensors cond(const Tensor& predicate, const Branch& ifTrue, const Branch& ifFalse);

/// Replaces the state with `body(state)` for as long as `condition(state)` holds. Each is called once, on symbolic
/// tensors, to record its ops. The state's dtypes must stay the same; its shapes may change.
Tensors whileLoop(const Tensors& initial, const LoopCondition& condition, const LoopBody& body);

/// A list of tensors of one dtype and any shapes. It never changes: writing gives a new list.
class TensorArray {
 public:
  /// `size` items that are not yet written.
  explicit TensorArray(DataType dtype, int64_t size = 0);
  /// The inverse of `handle`.
  explicit TensorArray(Tensor handle) : handle_(std::move(handle)) {}

  /// An item for each index along axis 0.
  static TensorArray unstack(const Tensor& values);

  /// The list as one value, to carry in a loop's state or to name as an output.
  const Tensor& handle() const { return handle_; }

  /// An int64 scalar.
  Tensor size() const;

  /// Writing past the end lengthens the list.
  [[nodiscard]] TensorArray write(const Operand& index, const Tensor& value) const;
  /// Writes `values[i]` at `indices[i]`.
  [[nodiscard]] TensorArray scatter(const Tensor& indices, const Tensor& values) const;

  /// Reading an item that was never written throws.
  Tensor read(const Operand& index) const;
  /// The items at `indices`, or all of them, joined along a new axis 0.
  Tensor gather(const Tensor& indices) const;
  Tensor stack() const;
  /// All items joined along their axis 0.
  Tensor concat() const;

 private:
  Tensor handle_;
};

}  // namespace dl4cpp::nd
