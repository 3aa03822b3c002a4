#pragma once

#include "dl4cpp/nd/gradient_check.h"
#include "dl4cpp/nn/layer.h"

// These compare gradients with central differences, in float64 and on seeded random values.
namespace dl4cpp::nn {

/// Checks those of a layer's inputs and parameters, as in inference. The inputs' sizes must be known.
[[nodiscard]] nd::GradientCheck checkGradients(const AnyLayer& layer, const InputTypes& inputs,
                                               const nd::GradientCheckConfig& config = {});

[[nodiscard]] nd::GradientCheck checkGradients(const Activation& activation,
                                               const nd::GradientCheckConfig& config = {});

}  // namespace dl4cpp::nn
