#pragma once

#include <functional>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd {

/// Whether the config in force profiles, logs or checks ops.
bool isObserved();

/// Runs `work`, which computes `outputs`, and does for it what the config in force asks. Ops that `work` applies are
/// not reported separately.
void observe(std::string_view op, std::string_view kernel, const Tensors& inputs, const Tensors& outputs,
             const std::function<void()>& work);

}  // namespace dl4cpp::nd
