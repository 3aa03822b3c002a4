#include <algorithm>

#include "commands/commands.h"
#include "dl4cpp/core/internal/display.h"
#include "model/experiment.h"
#include "model/fitting.h"
#include "model/model.h"
#include "model/open_shapes.h"

namespace dl4cpp::cli {

void SummaryCommand::run(Console& console) const {
  if (isModel(file)) {
    if (!settings.empty()) throw InputError(str("--set changes a config, but ", file, " is a model."));
    console.out() << openModel(file)->summary();
    return;
  }
  const RunConfig config = RunConfig::read(file, settings);
  const auto model = asModel(Experiment::open(config, Experiment::Data::IfNeeded, console).network);
  console.out() << model->summary();

  const nn::ComputationGraph& network = *model->network();
  const auto takesLabels = [](const nn::LayerInfo& layer) { return layer.loss.has_value(); };
  if (std::ranges::none_of(network.layers(), takesLabels)) return;
  const nn::GraphConfig shaped = withAssumedShapes(network.config());
  const bool assumed = shaped.model.inputs != network.config().model.inputs;
  try {
    shaped.describe();
  } catch (const InputError&) {
    console.out() << "What a training step needs depends on the sizes that the inputs leave open\n";
    return;
  }
  const int64_t bytes = network.workingBytes(randomBatches(shaped, config.train.batchSize, 1).front());
  console.out() << str("A training step on ", counted(config.train.batchSize, "example"), " needs ",
                       byteSize(static_cast<double>(bytes)), " more",
                       assumed ? str(", if each size that varies is ", kAssumedExtent) : "", '\n');
}

}  // namespace dl4cpp::cli
