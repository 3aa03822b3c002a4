#pragma once

#include <functional>

#include "dl4cpp/nd/tensor.h"

// Branches, loops and lists work on arrays and on symbolic tensors. Gradients pass through the branch that is taken,
// and through each pass of a loop of up to 20,000 ops in all. A branch or a body may read any tensor from outside.
namespace dl4cpp::nd {

using Branch = std::function<Tensors()>;
using LoopCondition = std::function<Tensor(const Tensors& state)>;
using LoopBody = std::function<Tensors(const Tensors& state)>;

/// Returns the results of one branch, chosen by a single bool. The other does not run. Both must give equally many
/// results, which may be absent.
[[nodiscard]] Tensors cond(const Tensor& predicate, const Branch& ifTrue, const Branch& ifFalse);

/// Replaces the state with `body(state)` for as long as `condition(state)` holds. Each is called once, on symbolic
/// tensors, to record its ops. The state's dtypes must stay the same; its shapes may change.
[[nodiscard]] Tensors whileLoop(const Tensors& initial, const LoopCondition& condition, const LoopBody& body);

/// This is a list of tensors of one dtype and any shapes. It never changes: writing gives a new list.
class TensorArray {
 public:
  /// Makes a list of `size` items that are not yet written.
  explicit TensorArray(DataType dtype, int64_t size = 0);
  /// Wraps what `handle` returned.
  explicit TensorArray(Tensor handle) : handle_(std::move(handle)) {}

  /// Makes an item of each index along axis 0.
  [[nodiscard]] static TensorArray unstack(const Tensor& values);

  /// Returns the list as one value, to carry in a loop's state or to name as an output.
  const Tensor& handle() const { return handle_; }

  /// Returns the number of items, as an int64 scalar.
  [[nodiscard]] Tensor size() const;

  /// Writing past the end lengthens the list.
  [[nodiscard]] TensorArray write(const Operand& index, const Tensor& value) const;
  /// Writes `values[i]` at `indices[i]`.
  [[nodiscard]] TensorArray scatter(const Tensor& indices, const Tensor& values) const;

  /// Reading an item that was never written throws.
  [[nodiscard]] Tensor read(const Operand& index) const;
  /// These join the items at `indices`, or all of them, along a new axis 0.
  [[nodiscard]] Tensor gather(const Tensor& indices) const;
  [[nodiscard]] Tensor stack() const;
  /// Joins all items along their axis 0.
  [[nodiscard]] Tensor concat() const;

 private:
  Tensor handle_;
};

}  // namespace dl4cpp::nd
