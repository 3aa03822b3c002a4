#pragma once

#include "tensor/convert.h"

namespace dl4cpp::nd::cpu {

/// Gives the same conversion as `converter`, with SIMD loops where the compiler's own are slow.
Convert simdConverter(DataType from, DataType to);

}  // namespace dl4cpp::nd::cpu
