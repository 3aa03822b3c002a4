#pragma once

#include <functional>

#include "dl4cpp/nd/attributes.h"
#include "dl4cpp/nd/graph.h"

namespace dl4cpp::nd {

class Op;

/// An element fails when both of its errors are over their limits.
struct GradientCheckConfig {
  double epsilon = 1e-6;           ///< The step of the central difference.
  double maxRelativeError = 1e-5;  ///< Of |analytic - numeric| / (|analytic| + |numeric|).
  double minAbsoluteError = 1e-8;  ///< Smaller differences are put down to rounding.
  int64_t maxPerInput = 0;         ///< Checks only this many elements, spread over each input; 0 for all.
};

struct GradientCheck {
  struct Failure {
    int64_t input = 0;
    std::vector<int64_t> index;
    double analytic = 0;
    double numeric = 0;
    std::string name;  ///< In a graph, this names the value.
  };

  int64_t checked = 0;  ///< Number of elements.
  std::vector<Failure> failures;

  bool passed() const { return failures.empty(); }
};

/// A summary that names the elements that failed.
std::string toString(const GradientCheck& check);

/// Compares `gradients` of the scalar `function` with central differences at `inputs`, which are left unchanged.
/// Floating inputs must be float64. Integer, bool and absent ones are passed through and not checked.
[[nodiscard]] GradientCheck checkGradients(const std::function<Tensor(const Tensors&)>& function, const Tensors& inputs,
                                           const GradientCheckConfig& config = {});

/// Does the same for every floating output of `op`, on float64 copies of the floating inputs.
[[nodiscard]] GradientCheck checkGradients(const Op& op, Tensors inputs, const Attributes& attributes = {},
                                           const GradientCheckConfig& config = {});

/// Does the same for `graph.gradients(y, feeds, with)`, by default for every floating variable. The values that are
/// checked must be float64, and may be of any kind. The graph is left unchanged.
[[nodiscard]] GradientCheck checkGradients(const Graph& graph, const std::string& y, const NamedTensors& feeds = {},
                                           Graph::Names with = {}, const GradientCheckConfig& config = {});

/// Gives a scalar to which every floating element of `outputs` adds with a weight of its own. A plain sum would hide
/// a gradient that is right only in total.
[[nodiscard]] Tensor randomProjection(const Tensors& outputs);

}  // namespace dl4cpp::nd
