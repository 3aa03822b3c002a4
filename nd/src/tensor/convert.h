#pragma once

#include "dl4cpp/nd/dtype.h"

namespace dl4cpp::nd {

/// Converts `count` elements of host memory. Strides are in elements.
using Convert = void (*)(const void* from, int64_t fromStride, void* to, int64_t toStride, int64_t count);

/// Gives the conversion between two dtypes. Throws if one is a string and the other a number.
Convert converter(DataType from, DataType to);

}  // namespace dl4cpp::nd
