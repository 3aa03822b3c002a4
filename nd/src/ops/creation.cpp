#include <cmath>

#include "ops/common.h"

namespace dl4cpp::nd {
namespace {

const Op kFullLike({
    .name = "full_like",
    .inputs = 2,
    .expand = [](const Tensors& inputs, const Attributes&) -> Tensors {
      return {fillValue(inputs[1], inputs[0].dtype()).broadcastTo(inputs[0].shape()).dup()};
    },
});

/// Returns `count` values that start at `first` and rise by `step`, in float64.
Tensor progression(double first, double step, int64_t count) {
  Tensor result = empty({count}, DataType::Float64);
  double* values = result.data<double>();
  for (int64_t i = 0; i < count; ++i) values[i] = first + static_cast<double>(i) * step;
  return result;
}

}  // namespace

Tensor fullLike(const Tensor& like, const Operand& value) { return kFullLike({like, value}); }
Tensor zerosLike(const Tensor& like) { return fullLike(like, 0); }
Tensor onesLike(const Tensor& like) { return fullLike(like, 1); }

Tensor linspace(double first, double last, int64_t count, DataType dtype) {
  require(count >= 0, "linspace: cannot make ", count, " values");
  const Tensor values = progression(first, count > 1 ? (last - first) / static_cast<double>(count - 1) : 0, count);
  if (count > 1) values.set({count - 1}, last);
  return values.castTo(dtype);
}

Tensor arange(double start, double stop, double step, DataType dtype) {
  const double count = std::ceil((stop - start) / step);
  require(step != 0 && count < 0x1p62, "arange: cannot count from ", start, " to ", stop, " in steps of ", step);
  return progression(start, step, count > 0 ? static_cast<int64_t>(count) : 0).castTo(dtype);
}

Tensor eye(int64_t size, DataType dtype) { return eye(size, size, dtype); }

Tensor eye(int64_t rows, int64_t columns, DataType dtype) {
  Tensor result = zeros({rows, columns}, dtype);
  if (result.size() == 0) return result;
  result.reshape({-1}).slice(0, 0, std::min(rows, columns) * columns, columns + 1).assign(1);
  return result;
}

}  // namespace dl4cpp::nd
