#include "model/reports.h"

#include "console.h"
#include "model/layout.h"

namespace dl4cpp::cli {

eval::Report reportOn(const nn::ComputationGraph& network, const data::Preprocessing& preprocessing,
                      const data::Part& examples) {
  eval::Report report(preprocessing);
  report.modelSummary = network.summary();
  report.facts = {{"Parameters", grouped(network.numParams())}};
  if (!examples.batches) return report;
  for (examples.batches->seek(0, 0); examples.batches->hasNext();) {
    const auto [batch, outputs] = answer(network, preprocessing, examples.batches->next());
    report.eval(batch, outputs);
  }
  return report;
}

}  // namespace dl4cpp::cli
