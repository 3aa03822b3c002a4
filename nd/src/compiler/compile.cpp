#include "compiler/compile.h"

namespace dl4cpp::nd {

Plan compile(Trace& trace, std::vector<int> inputs, std::vector<int> outputs, const Backend& backend,
             const CompileOptions& options) {
  compiler::Dataflow flow{.trace = trace,
                          .inputs = std::move(inputs),
                          .outputs = std::move(outputs),
                          .updates = trace.updates(),
                          .invariants = {options.invariants.begin(), options.invariants.end()}};
  for (int value = 0; options.stateIsConstant && value < std::ssize(flow.values); ++value) {
    if (flow.values[value].source == Trace::Source::State) flow.invariants.insert(value);
  }
  for (const Trace::Update& update : flow.updates) flow.invariants.erase(update.state);
  for (const Trace::Node& node : trace.nodes()) flow.nodes.push_back({node});

  prune(flow);
  pruneScans(flow);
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
    if (options.isLoopBody) writeOutputsInPlace(schedule);
  }
  prepareKernels(schedule, backend);
  if (options.optimize && options.cache) foldConstants(schedule, backend, *options.cache);
  if (options.isLoopBody) hoistConstants(schedule);
  planArena(schedule, backend);
  return {std::move(schedule), backend, options.cache};
}

}  // namespace dl4cpp::nd
