#include "model/evaluation.h"

#include "dl4cpp/core/internal/display.h"
#include "model/engine.h"

namespace dl4cpp::run {

eval::Report reportOn(const Model& model, const data::Preprocessing& preprocessing, const data::Part& examples) {
  eval::Report report(preprocessing);
  const nn::ComputationGraph* network = model.network();
  report.modelSummary = network != nullptr ? network->summary() : model.graph()->summary();
  if (network != nullptr) report.facts = {{"Parameters", grouped(network->numParams())}};
  if (!examples.batches) return report;
  report.trainedOn = examples.trainedOn;
  if (examples.trainedOn > 0) report.facts.emplace_back("Not held out", counted(examples.trainedOn, "example"));
  for (examples.batches->seek(0, 0); examples.batches->hasNext();) {
    const data::MultiDataSet batch = examples.batches->next();
    report.eval(preprocessing.forEvaluation(batch, model.engine().forward(batch)));
  }
  return report;
}

}  // namespace dl4cpp::run
