#pragma once

#include "compiler/plan.h"

namespace dl4cpp::nd {

struct CompileOptions {
  bool optimize = true;
  bool stateIsConstant = false;  ///< State that is not updated counts as constant until its revision changes.
  bool isLoopBody = false;       ///< The plan is for `Plan::iterate`, whose outputs overlap nothing that it reads.
  std::vector<int> invariants;   ///< These inputs of a loop's body stay the same, so work on them alone is done once.
  compiler::ConstantCache* cache = nullptr;  ///< Without a cache, every run does all the work.
};

/// Makes the plan that computes `outputs` and the trace's updates from `inputs`. The passes add ops to the trace.
Plan compile(Trace& trace, std::vector<int> inputs, std::vector<int> outputs, const Backend& backend,
             const CompileOptions& options);

}  // namespace dl4cpp::nd
