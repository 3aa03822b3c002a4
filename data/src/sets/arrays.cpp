#include "sets/arrays.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "dl4cpp/core/text.h"

namespace dl4cpp::data {

nd::Shape withExamples(const nd::Tensor& x, int64_t count) {
  nd::Shape shape = x.shape();
  shape.at(0) = count;
  return shape;
}

nd::Shape exampleShape(const nd::Tensor& x) { return {x.shape().begin() + 1, x.shape().end()}; }

nd::Tensor gatherRows(const nd::Tensor& x, std::span<const int64_t> rows) {
  const int64_t available = x.dim(0);
  const nd::Tensor result = nd::empty(withExamples(x, std::ssize(rows)), x.dtype());
  const bool plainBytes = x.isContiguous() && x.dtype() != nd::DataType::String;
  const int64_t bytes = nd::elementCount(exampleShape(x)) * nd::sizeOf(x.dtype());
  const auto* from = static_cast<const char*>(x.rawData());
  auto* to = static_cast<char*>(result.rawData());
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] < 0 || rows[i] >= available) {
      throw InputError(str("there is no example ", rows[i], " in a set of ", available, "."));
    }
    if (!plainBytes) {
      result[i].assign(x[rows[i]]);
    } else if (bytes > 0) {
      std::memcpy(to + i * bytes, from + rows[i] * bytes, bytes);
    }
  }
  return result;
}

nd::Tensor visibleElements(const nd::Tensor& x, const nd::Tensor& mask) {
  if (!mask.defined() || mask.rank() > x.rank()) return {};
  nd::Tensor visible = mask.castTo(nd::DataType::Bool);
  while (visible.rank() < x.rank()) visible = visible.expandDims(1);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (visible.dim(axis) != 1 && visible.dim(axis) != x.dim(axis)) return {};
  }
  return visible.broadcastTo(x.shape()).contiguous();
}

std::vector<int64_t> classNumbers(const nd::Tensor& labels) {
  if (labels.rank() > 2) return {};
  const std::vector<double> values = labels.toVector();
  const int64_t width = labels.rank() == 2 ? labels.dim(1) : 1;
  std::vector<int64_t> classes;
  for (auto row = values.begin(); row != values.end(); row += width) {
    classes.push_back(width == 1 ? std::llround(*row) : std::max_element(row, row + width) - row);
  }
  return classes;
}

}  // namespace dl4cpp::data
