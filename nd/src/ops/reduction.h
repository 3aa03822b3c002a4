#pragma once

#include <array>

#include "ops/common.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {

/// The axes that an op reduces, read from its attributes and checked against a shape.
struct Reduction {
  Reduction(const Shape& shape, const Attributes& attributes);

  /// `x` with the reduced axes flattened into a last one, and the inverse of that.
  Tensor toRows(const Tensor& x) const;
  Tensor fromRows(const Tensor& rows) const;

  Axes axes;          ///< Sorted and counted from the front.
  Axes order;         ///< The other axes, then the reduced ones.
  Shape input;        ///< The shape that is reduced.
  Shape kept;         ///< With size 1 on each reduced axis.
  Shape result;       ///< As the caller asked for it.
  int64_t count = 1;  ///< Elements behind each result.
};

inline Attributes over(Axes axes, bool keepDims) { return {{"axes", std::move(axes)}, {"keep_dims", keepDims}}; }

/// Floats accumulate in double. Integers accumulate without sign, which wraps around where the sign would overflow.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;

/// The result of `function` on each chunk of [0, count), in parallel. The chunks do not depend on the threads.
template <class Function>
auto mapChunks(int64_t count, const Function& function) {
  constexpr int64_t kChunks = 16;
  std::array<decltype(function(Range{})), kChunks> results{};
  parallelFor(kChunks, count / kChunks, [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) results[chunk] = function(chunkOf(count, chunk, kChunks));
  });
  return results;
}

// The primitives. Their attribute "axes" is sorted, non-negative and not empty, and those axes stay with size 1.
extern const Op kReduceSum;
extern const Op kReduceProd;
extern const Op kReduceMin;
extern const Op kReduceMax;

}  // namespace dl4cpp::nd
