#include "train/frozen_features.h"

#include <unordered_map>

#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/internal/tracing.h"
#include "model/evaluation.h"

namespace dl4cpp::run {
namespace {

using Body = std::function<nd::Tensor(const data::MultiDataSet&)>;

/// Examples are known by where they came from. They go through the body in their own order, so that a resumed run gets
/// the same bits. Returns no batches if two have one origin, the features would not fit in memory, or it is stopped.
data::Part cached(const data::Part& part, const Body& body, const TrainConfig& config, const std::stop_token& stop) {
  const auto features = std::make_shared<std::unordered_map<std::string, nd::Tensor>>();
  for (const data::Part whole = wholeOf(part, config); whole.batches->hasNext();) {
    const data::MultiDataSet batch = whole.batches->next();
    const nd::Tensor values = body(batch);
    const int64_t bytesEach = values.size() / values.dim(0) * nd::sizeOf(values.dtype());
    if (stop.stop_requested() || batch.metadata.size() != values.dim(0) ||
        whole.examples > memoryLimit() / 4 / bytesEach)
      return {};
    for (int64_t i = 0; i < values.dim(0); ++i) {
      if (!features->emplace(toString(batch.metadata[i]), values[i]).second) return {};
    }
  }
  const auto append = [features](data::MultiDataSet batch) {
    nd::Tensors own;
    for (int64_t i = 0; i < batch.metadata.size(); ++i) own.push_back(features->at(toString(batch.metadata[i])));
    batch.features.push_back(nd::stack(own));
    return batch;
  };
  return {std::make_unique<data::MappedIterator<data::MultiDataSet>>(*part.batches, append), part.examples,
          part.trainedOn};
}

}  // namespace

std::optional<data::Splits> withFrozenFeatures(const Run& run, const data::Splits& data, const Config& config,
                                               Observer& observer, const std::stop_token& stop) {
  const Body body = nn::frozenFeaturesOf(run.network);
  if (!body || config.data.value().augment || data.train.streamed || config.train.epochs < 2 || run.isFinished())
    return std::nullopt;
  observer.onNote("Running the frozen layers on each example, once.");
  data::Splits splits{data.preprocessing, cached(data.train, body, config.train, stop)};
  if (data.validation.batches) splits.validation = cached(data.validation, body, config.train, stop);
  const bool isWhole = splits.train.batches && (splits.validation.batches || !data.validation.batches);
  return isWhole ? std::optional(std::move(splits)) : std::nullopt;
}

}  // namespace dl4cpp::run
