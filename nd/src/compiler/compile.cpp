#include "compiler/compile.h"

namespace dl4cpp::nd {

Plan compile(Trace& trace, std::vector<int> inputs, std::vector<int> outputs, const Backend& backend,
             const CompileOptions& options) {
  compiler::Dataflow flow{.trace = trace,
                          .inputs = std::move(inputs),
                          .outputs = std::move(outputs),
                          .updates = trace.updates(),
                          .stateIsConstant = options.stateIsConstant};
  for (const Trace::Node& node : trace.nodes()) flow.nodes.push_back({node});

  prune(flow);
  expandUnsupported(flow, backend);
  if (options.optimize) {
    eliminateCommonSubexpressions(flow);
    sinkPermutations(flow);
    foldIntoWeights(flow);
    backend.optimizeDataflow(flow);
  }
  fuseElementwise(flow, options.optimize ? backend.properties().maxFusedOps : 1);
  hoistTaps(flow);

  compiler::Schedule schedule = assignLayouts(flow, backend);
  if (options.optimize) {
    updateInPlace(schedule, backend);
    reuseInputs(schedule);
    backend.optimizeSchedule(schedule);
    overwriteInputs(schedule, backend);
  }
  prepareKernels(schedule, backend);
  if (options.optimize && options.cache) foldConstants(schedule, backend, *options.cache);
  planArena(schedule, backend);
  return {std::move(schedule), backend, options.cache};
}

}  // namespace dl4cpp::nd
