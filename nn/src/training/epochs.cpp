#include "training/epochs.h"

namespace dl4cpp::nn {

void runEpochs(Progress& position, data::MultiDataSetIterator& batches, int64_t epochs, const EpochHooks& hooks) {
  if (epochs < 0) throw InputError(str("cannot train for ", epochs, " epochs."));
  const auto next = [&]() -> std::optional<data::MultiDataSet> {
    if (hooks.isStopped() || !batches.hasNext()) return std::nullopt;
    return batches.next();
  };
  for (int64_t done = 0; done < epochs && !hooks.isStopped(); ++done) {
    if (position.batch == 0) hooks.onEpochStart();
    batches.seek(position.epoch, position.batch);
    while (hooks.train(next())) {
    }
    if (hooks.isStopped() && (position.batch == 0 || hooks.hasBatchesLeft())) return;
    if (position.batch == 0) throw InputError("there are no examples to train on.");
    ++position.epoch;
    position.batch = 0;
    hooks.onEpochEnd();
  }
}

}  // namespace dl4cpp::nn
