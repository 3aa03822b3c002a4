#pragma once

#include <array>

#include "ops/common.h"
#include "threads/parallel.h"

namespace dl4cpp::nd {

/// This holds the axes that an op reduces, read from its attributes and checked against a shape.
struct Reduction {
  Reduction(const Shape& shape, const Attributes& attributes);

  /// These flatten the reduced axes of `x` into a last one, and undo that.
  Tensor toRows(const Tensor& x) const;
  Tensor fromRows(const Tensor& rows) const;

  Axes axes;          ///< They are sorted and counted from the front.
  Axes order;         ///< This lists the other axes, then the reduced ones.
  Shape input;        ///< This is the shape that is reduced.
  Shape kept;         ///< This shape has size 1 on each reduced axis.
  Shape result;       ///< This is the shape that the caller asked for.
  int64_t count = 1;  ///< Each result comes from this many elements.
};

inline Attributes over(Axes axes, bool keepDims) { return {{"axes", std::move(axes)}, {"keep_dims", keepDims}}; }

/// Floats accumulate in double. Integers accumulate without sign, which wraps around where the sign would overflow.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;

/// Returns the result of `function` on each chunk of [0, count), in parallel. The chunks do not depend on the threads.
template <class Function>
auto mapChunks(int64_t count, const Function& function) {
  constexpr int64_t kChunks = 16;
  std::array<decltype(function(Range{})), kChunks> results{};
  parallelFor(kChunks, count / kChunks, [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) results[chunk] = function(chunkOf(count, chunk, kChunks));
  });
  return results;
}

// These are the primitives. Their attribute "axes" is sorted, non-negative and not empty, and those axes stay with size
// 1.
extern const Op kReduceSum;
extern const Op kReduceProd;
extern const Op kReduceMin;
extern const Op kReduceMax;

}  // namespace dl4cpp::nd
