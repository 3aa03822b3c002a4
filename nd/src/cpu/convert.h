#pragma once

#include "dl4cpp/nd/dtype.h"

namespace dl4cpp::nd::cpu {

/// Converts `count` elements. Strides are in elements.
using Convert = void (*)(const void* from, int64_t fromStride, void* to, int64_t toStride, int64_t count);

/// Throws for a string and a number.
Convert converter(DataType from, DataType to);

}  // namespace dl4cpp::nd::cpu
