#pragma once

#include "cpu/chained_kernel.h"

namespace dl4cpp::nd::cpu {

/// Lays the outputs out like the inputs.
void arrangeProgram(Call& call);

/// Runs a call's elementwise program tile by tile, so that what passes between its ops never leaves the cache.
Kernel prepareProgram(const Call& call);

/// Prepares the same program to be chained to the producer of one of its inputs.
TiledKernel tiledProgram(const Call& call);

}  // namespace dl4cpp::nd::cpu
