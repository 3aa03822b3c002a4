#pragma once

#include "optimizer/optimizer.h"

// Both limit the gradients of `parameters` in place, and pass over those that are absent.
namespace dl4cpp::nn {

/// Applies DL4J's kinds of `GradientNormalization`, which act on the gradient of the losses alone.
void normalizeGradients(const std::vector<OptimizedParameter>& parameters, nd::Tensors& gradients);

/// Applies the other kinds, once the gradients include those of the penalties.
void clipGradients(const std::vector<OptimizedParameter>& parameters, nd::Tensors& gradients);

}  // namespace dl4cpp::nn
