#pragma once

#include "backend/kernel.h"

namespace dl4cpp::nd::cpu {

/// Copies between any two layouts and dtypes of one shape.
Kernel prepareCopy(const Argument& from, const Argument& to);

}  // namespace dl4cpp::nd::cpu
