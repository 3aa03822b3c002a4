#pragma once

#include <memory>

#include "dl4cpp/nd/function.h"

// These concern the innermost `Function` whose body this thread is running.
namespace dl4cpp::nd {

/// Returns null outside any body.
Tracer* activeTracer();

/// Has the body traced again once `token` has expired. Outside any body it does nothing.
void retraceAfter(std::weak_ptr<const void> token);

/// Tells whether the body computed `y` from any of `xs`.
bool dependsOn(const Tensor& y, const Tensors& xs);

}  // namespace dl4cpp::nd
