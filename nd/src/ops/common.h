#pragma once

#include <span>

#include "dl4cpp/nd/op.h"
#include "tensor/dispatch.h"

// The files of ops share these helpers.
namespace dl4cpp::nd {

/// This sees a shape as three axes: all before one axis, that axis, and all after it.
struct AroundAxis {
  AroundAxis(const Shape& shape, int64_t axis);

  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
};

/// Returns `x` in the dtype that kernels compute it in.
Tensor widened(const Tensor& x);

/// Returns the positions 0, 1, ..., size - 1 along `axis`, shaped to broadcast against a tensor of `rank`.
Tensor positionsAlong(int64_t axis, int64_t rank, int64_t size, DataType dtype = DataType::Int64);

/// Returns whether `dtype` holds every whole number from 0 to `value`.
bool countsTo(DataType dtype, int64_t value);

/// Casts positions or counts, none over `largest`, to the dtype that the user chose. Throws if they may not fit.
Tensor asIndexType(const Tensor& indices, DataType dtype, int64_t largest);

/// Returns a single `value` as a scalar of `dtype`. For strings, a number stands for the empty string.
Tensor fillValue(const Tensor& value, DataType dtype);

/// Reads an enum attribute and checks it, since it may come from a file.
template <class Enum>
Enum choiceUpTo(const Attributes& attributes, std::string_view name, Enum last) {
  const int64_t value = attributes.integer(name);
  require(value >= 0 && value <= static_cast<int64_t>(last), name, " ", value, " is not known");
  return static_cast<Enum>(value);
}

/// Returns the elements of a contiguous array.
template <class T>
std::span<T> elementsOf(const Tensor& tensor) {
  return {tensor.data<T>(), static_cast<size_t>(tensor.size())};
}

/// This is the order in which extremes are picked: NaN beats every number, and nothing beats NaN.
template <class T>
bool isAbove(T a, T b) {
  return !(a <= b) && b == b;  // NOLINT(misc-redundant-expression)
}
template <class T>
bool isBelow(T a, T b) {
  return !(a >= b) && b == b;  // NOLINT(misc-redundant-expression)
}

}  // namespace dl4cpp::nd
