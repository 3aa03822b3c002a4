#pragma once

#include "ops/common.h"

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

// The primitives. Their attribute "axes" is sorted, non-negative and not empty, and those axes stay with size 1.
extern const Op kReduceSum;
extern const Op kReduceProd;
extern const Op kReduceMin;
extern const Op kReduceMax;

}  // namespace dl4cpp::nd
