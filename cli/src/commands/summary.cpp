#include <algorithm>

#include "commands/commands.h"
#include "model/experiment.h"
#include "model/fitting.h"
#include "model/model.h"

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
  const auto varies = [](const auto& input) { return input.second.elements() == nn::kUnknown; };
  const auto takesLabels = [](const nn::LayerInfo& layer) { return layer.loss.has_value(); };
  if (std::ranges::none_of(network.layers(), takesLabels)) return;
  const int64_t bytes = network.workingBytes(randomBatches(network.config(), config.train.batchSize, 1).front());
  const bool assumed = std::ranges::any_of(network.config().model.inputs, varies);
  console.out() << str("A training step on ", counted(config.train.batchSize, "example"), " needs ", byteSize(bytes),
                       " more", assumed ? str(", if each size that varies is ", kAssumedExtent) : "", '\n');
}

}  // namespace dl4cpp::cli
