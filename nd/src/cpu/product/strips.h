#pragma once

#include "cpu/guest.h"
#include "cpu/product/shape.h"

// Products whose b is packed whole and stays in the second-level cache. Threads take strips of a, and finish each strip
// of c before they start the next, so a sequel can follow.
namespace dl4cpp::nd::cpu {

bool suitsStrips(const ProductShape& shape);

/// a and b are the call's first two inputs, and the rest are its epilogue's.
Kernel stripProduct(const Call& call, const ProductShape& shape, Guest sequel = {});

}  // namespace dl4cpp::nd::cpu
