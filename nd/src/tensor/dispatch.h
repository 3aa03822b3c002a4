#pragma once

#include <type_traits>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/dtype.h"

namespace dl4cpp::nd {

/// Calls `action(std::type_identity<T>{})` with the T among `Types` that stores `dtype`.
template <class T, class... Types, class Action>
decltype(auto) dispatch(DataType dtype, Action&& action) {
  if (dtype == dataTypeOf<T>()) return action(std::type_identity<T>{});
  if constexpr (sizeof...(Types) > 0) {
    return dispatch<Types...>(dtype, action);
  } else {
    throw InputError(str("does not take ", dtype));
  }
}

/// The narrowest of float32, float64, int64 and uint64 that computes on `dtype` without loss. Kernels that are written
/// for these four alone keep builds quick.
constexpr DataType computeType(DataType dtype) {
  if (isHalf(dtype)) return DataType::Float32;
  return dtype == DataType::Bool || (isInteger(dtype) && dtype != DataType::UInt64) ? DataType::Int64 : dtype;
}

template <class Action>
decltype(auto) dispatchCompute(DataType dtype, Action&& action) {
  return dispatch<float, double, int64_t, uint64_t>(dtype, action);
}

}  // namespace dl4cpp::nd
