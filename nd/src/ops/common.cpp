#include "ops/common.h"

#include <algorithm>

#include <numeric>

namespace dl4cpp::nd {

AroundAxis::AroundAxis(const Shape& shape, int64_t axis) {
  axis = checkedAxis(axis, std::ssize(shape));
  for (int64_t i = 0; i < std::ssize(shape); ++i) (i < axis ? outer : i == axis ? size : inner) *= shape[i];
}

void requireShape(std::string_view name, const Tensor& tensor, const Shape& shape) {
  if (!tensor.defined() || tensor.shape() == shape) return;
  const std::string wrong = str(name, " must have shape ", shape, ", not ", tensor.shape());
  require(tensor.rank() == std::ssize(shape), wrong);
  const int64_t axis = std::ranges::mismatch(shape, tensor.shape()).in1 - shape.begin();
  throw InputError(str(wrong, ": axis ", axis, " has size ", tensor.dim(axis), " instead of ", shape[axis]));
}

Tensor widened(const Tensor& x) {
  require(x.dtype() != DataType::String, "does not take strings");
  return x.castTo(computeType(x.dtype()));
}

Tensor positionsAlong(int64_t axis, int64_t rank, int64_t size, DataType dtype) {
  Shape shape(rank, 1);
  shape[axis] = size;
  const Tensor positions = empty(shape, DataType::Int64);
  std::iota(positions.data<int64_t>(), positions.data<int64_t>() + size, int64_t{0});
  return positions.castTo(dtype);
}

bool countsTo(DataType dtype, int64_t value) {
  using enum DataType;
  if (isFloating(dtype)) {
    const int digits = dtype == BFloat16 ? 8 : dtype == Float16 ? 11 : dtype == Float32 ? 24 : 53;
    return value <= int64_t{1} << digits;
  }
  if (!isInteger(dtype)) return false;
  return sizeOf(dtype) == 8 || value < int64_t{1} << (8 * sizeOf(dtype) - (isUnsigned(dtype) ? 0 : 1));
}

Tensor asIndexType(const Tensor& indices, DataType dtype, int64_t largest) {
  require(countsTo(dtype, largest), dtype, " cannot hold values up to ", largest, ". Choose a wider integer dtype.");
  return indices.castTo(dtype);
}

Tensor fillValue(const Tensor& value, DataType dtype) {
  require(value.size() == 1, "the fill value must be a single element, not ", specOf(value));
  if (dtype == DataType::String && value.dtype() != dtype) return empty({}, dtype);
  return value.castTo(dtype).reshape({});
}

}  // namespace dl4cpp::nd
