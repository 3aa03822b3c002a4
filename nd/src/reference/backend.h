#pragma once

#include "backend/backend.h"

namespace dl4cpp::nd::reference {

/// Gives the backend that `ExecutionConfig::referenceKernels` selects. It expands every fused op and runs each
/// primitive by itself, so that other backends can be tested against it.
const Backend& backend();

}  // namespace dl4cpp::nd::reference
