#pragma once

#include "dl4cpp/nd/function.h"
#include "dl4cpp/nn/schedule.h"

// A step is one compiled function that updates its state in place. The score is known after the forward pass, and nd
// writes no state before a tap, so a tap on the score can abandon a diverged step while all is as it was.
namespace dl4cpp::nn {

/// Marks the score in the trace of a step, which must return the result. Call it before tracing the gradients, or the
/// updates will have to wait for it.
nd::Tensor checkScore(const nd::Tensor& score);

/// Runs such a step and gives its score. If that is not finite, it throws a NumericError and no state has changed.
double runStep(const nd::Function& step, const nd::Tensors& inputs, nd::Tensors& outputs, Clock clock);

/// Reads a scalar of a compute dtype without allocating.
double scalarOf(const nd::Tensor& value);

/// Gives `score`, or throws that same NumericError.
double requireFinite(double score, Clock clock);

}  // namespace dl4cpp::nn
