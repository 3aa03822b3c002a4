#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd::test {

using Values = std::vector<double>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

inline const std::vector<DataType> kNumericTypes{
    DataType::Bool,     DataType::Int8,    DataType::Int16,  DataType::Int32,  DataType::Int64,
    DataType::UInt8,    DataType::UInt16,  DataType::UInt32, DataType::UInt64, DataType::Float16,
    DataType::BFloat16, DataType::Float32, DataType::Float64};

/// 0, 1, 2, ... in row-major order.
inline Tensor counting(const Shape& shape, DataType dtype = DataType::Float32) {
  return arange(0, elementCount(shape), 1, dtype).reshape(shape);
}

inline Tensor vectorOf(const Values& values, DataType dtype = DataType::Float64) { return array(values).castTo(dtype); }

inline const std::vector<std::string> kLayouts{"c", "f", "permuted", "offset", "stepped", "reversed"};

/// A copy of `x` that lies in memory in one of `kLayouts`.
inline Tensor inLayout(const Tensor& x, std::string_view layout) {
  if (layout == "c" || x.rank() == 0) return x.dup();
  if (layout == "f") return x.dup(Order::F);
  if (layout == "permuted") return x.moveAxis(x.rank() > 2 ? 1 : 0, -1).dup().moveAxis(-1, x.rank() > 2 ? 1 : 0);
  const int64_t step = layout == "offset" ? 1 : layout == "stepped" ? 2 : -1;
  Shape larger = x.shape();
  for (int64_t& size : larger) size = size * std::abs(step) + 1;
  Tensor view = zeros(larger, x.dtype());
  for (int64_t axis = 0; axis < x.rank(); ++axis) view = view.slice(axis, step > 0 ? 1 : -1, step > 0 ? kEnd : 0, step);
  return view.assign(x);
}

inline Tensors inLayout(Tensors tensors, std::string_view layout) {
  for (Tensor& tensor : tensors) tensor = inLayout(tensor, layout);
  return tensors;
}

/// Whether the shapes match and each element is within `tolerance`, relative to the largest expected one or to 1.
inline testing::AssertionResult areClose(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.shape() != expected.shape()) {
    return testing::AssertionFailure() << str("shape ", actual.shape(), " should be ", expected.shape());
  }
  const std::vector<double> found = actual.toVector();
  const std::vector<double> wanted = expected.toVector();
  double scale = 1;
  for (const double value : wanted) scale = std::isfinite(value) && std::abs(value) > scale ? std::abs(value) : scale;
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] == wanted[i] || std::abs(found[i] - wanted[i]) <= tolerance * scale) continue;
    if (std::isnan(found[i]) && std::isnan(wanted[i])) continue;
    return testing::AssertionFailure() << str("element ", i, " of ", actual.shape(), " is ", found[i], ", not ",
                                              wanted[i]);
  }
  return testing::AssertionSuccess();
}

}  // namespace dl4cpp::nd::test
