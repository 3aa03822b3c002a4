#pragma once

#include <cmath>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nn/schedule.h"

namespace dl4cpp::nn {

/// Moves a running mean toward `value`.
inline nd::Tensor updateAverage(nd::Tensor& mean, const nd::Tensor& value, double decay) {
  return mean = mean * decay + value * (1 - decay);
}

/// Gives the share of its true value that a running mean has reached, having started at 0.
inline double biasCorrection(double decay, Clock clock) {
  return 1 - std::pow(decay, static_cast<double>(clock.iteration + 1));
}

}  // namespace dl4cpp::nn
