#pragma once

#include <limits>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nn {

/// Gives how many indices from 0 `dtype` can tell apart. From there on, it rounds several to one value.
inline int64_t exactIndices(nd::DataType dtype) {
  if (dtype == nd::DataType::BFloat16) return int64_t{1} << 8;
  if (dtype == nd::DataType::Float16) return int64_t{1} << 11;
  return dtype == nd::DataType::Float32 ? int64_t{1} << 24 : std::numeric_limits<int64_t>::max();
}

}  // namespace dl4cpp::nn
