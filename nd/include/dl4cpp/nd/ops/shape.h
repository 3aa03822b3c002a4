#pragma once

#include "dl4cpp/nd/tensor.h"

// These ops rearrange elements. `reshape` and most views, such as `permute` and `slice`, are methods of Tensor.
namespace dl4cpp::nd {

[[nodiscard]] Tensor concat(const Tensors& parts, int64_t axis = 0);
/// Joins the parts along a new axis.
[[nodiscard]] Tensor stack(const Tensors& parts, int64_t axis = 0);

/// Returns views of `count` equal parts.
[[nodiscard]] Tensors split(const Tensor& x, int64_t count, int64_t axis);
/// Returns views of parts with the given sizes, of which one may be -1 for the rest.
[[nodiscard]] Tensors splitSizes(const Tensor& x, Shape sizes, int64_t axis);
/// Returns a view of each index along `axis`, without that axis, whose size must be known.
[[nodiscard]] Tensors unstack(const Tensor& x, int64_t axis = 0);

enum class PadMode : uint8_t {
  Constant,
  Reflect,    ///< Mirroring skips the edge: c b | a b c.
  Symmetric,  ///< Mirroring repeats the edge: b a | a b c.
};

/// Adds `before[i]` and `after[i]` elements to axis i.
[[nodiscard]] Tensor pad(const Tensor& x, Shape before, Shape after, PadMode mode = PadMode::Constant,
                         const Operand& value = 0);

/// Joins whole copies of `x`, `repeats[i]` of them along axis i.
[[nodiscard]] Tensor tile(const Tensor& x, Shape repeats);
/// Repeats each element `count` times in a row along `axis`.
[[nodiscard]] Tensor repeat(const Tensor& x, int64_t count, int64_t axis);
/// Returns a view with the given axes, or all of them, running backward.
[[nodiscard]] Tensor reverse(const Tensor& x, Axes axes = {});

/// Reads the same bytes as another dtype. A narrower one adds a last axis for an element's parts, and a wider one takes
/// it.
[[nodiscard]] Tensor bitcast(const Tensor& x, DataType dtype);

/// These return the shape and the number of elements as tensors, for a `Graph` whose sizes are known only when it runs.
[[nodiscard]] Tensor shapeOf(const Tensor& x, DataType dtype = DataType::Int64);
[[nodiscard]] Tensor sizeOf(const Tensor& x, DataType dtype = DataType::Int64);

}  // namespace dl4cpp::nd
