#include "dl4cpp/run/benchmark.h"

#include <algorithm>
#include <tuple>

#include "bench/input_shapes.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/stopwatch.h"
#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/nn/model_data.h"
#include "dl4cpp/run/error.h"
#include "model/engine.h"
#include "observing.h"
#include "train/experiment.h"
#include "train/ranks.h"

namespace dl4cpp::run {
namespace {

constexpr int64_t kBatches = 32;
constexpr size_t kMinSteps = 5;
/// Warming up and profiling each take this fraction of the time that measuring does.
constexpr double kWarmUpFraction = 0.2;

/// This rank's shard of a batch, which may be empty.
data::MultiDataSet shardOf(const data::MultiDataSet& batch) {
  if (ranks::count() == 1) return batch;
  data::ListMultiDataSetIterator shards(
      batch, {.batchSize = batch.numExamples(), .rank = nn::Cluster::world().rank(), .ranks = ranks::count()});
  return shards.hasNext() ? shards.next() : data::MultiDataSet();
}

/// Trains on the batches in turn, or only runs them forward.
class Stepper {
 public:
  Stepper(nn::ComputationGraph& network, std::vector<data::MultiDataSet> batches, bool inference)
      : network_(network), batches_(std::move(batches)), inference_(inference) {
    for (data::MultiDataSet& batch : batches_) batch = shardOf(batch);
  }

  /// Returns the milliseconds that the step took.
  double step() {
    const data::MultiDataSet& batch = batches_[next_++ % batches_.size()];
    const Stopwatch clock;
    if (inference_) {
      std::ignore = network_.output(batch.features);
    } else {
      network_.fit(batch);
    }
    return 1000 * clock.seconds();
  }

  /// Returns the milliseconds that each step took, sorted.
  std::vector<double> stepFor(double seconds) {
    std::vector<double> times;
    for (const Stopwatch clock; ranks::any(times.size() < kMinSteps || clock.seconds() < seconds);) {
      times.push_back(step());
    }
    std::ranges::sort(times);
    return times;
  }

  std::optional<double> lastScore() const { return inference_ ? std::nullopt : std::optional(network_.score()); }

 private:
  nn::ComputationGraph& network_;
  std::vector<data::MultiDataSet> batches_;
  bool inference_;
  size_t next_ = 0;
};

/// Assumes the sizes that are still open, and says so.
nn::GraphConfig shapedForTiming(const nn::GraphConfig& config, Observer& observer) {
  nn::GraphConfig shaped = withAssumedShapes(config);
  std::vector<std::string> assumptions;
  for (size_t i = 0; i < config.model.inputs.size(); ++i) {
    const auto& [name, type] = config.model.inputs[i];
    if (!isOpen(type)) continue;
    assumptions.push_back(
        str("The input ", quote(name), " is ", type, ", and is taken to be ", shaped.model.inputs[i].second, '.'));
  }
  try {
    shaped.describe();
  } catch (const InputError& error) {
    throw UsageError(UsageError::Remedy::GiveInputShape, error.place(),
                     str(error.message(), '\n', join(assumptions, "\n")));
  }
  for (const std::string& assumption : assumptions) observer.onNote(assumption);
  return shaped;
}

BenchmarkResult benchmarkOnThisRank(const Config& config, const BenchmarkOptions& options) {
  Observer& observer = orSilent(options.observer);
  nd::ExecutionConfig execution = executionFor(config.train.precision, observer);
  const nd::ExecutionScope scope(execution);
  nn::ComputationGraph network = Experiment::open(config, Experiment::Data::IfNeeded, observer).network;
  const nn::GraphConfig shaped = shapedForTiming(withInputShapes(network.config(), options.inputShapes), observer);
  network.setAccumulation(config.train.accumulate);
  network.distribute(nn::Cluster::world());

  Stepper stepper(network, nn::randomBatches(shaped, config.train.batchSize, kBatches), options.inference);
  BenchmarkResult result{
      .firstMilliseconds = stepper.step(), .firstScore = stepper.lastScore(), .precision = execution.precision};
  stepper.stepFor(kWarmUpFraction * options.seconds);
  result.milliseconds = stepper.stepFor(options.seconds);
  result.lastScore = stepper.lastScore();
  if (!options.profile) return result;

  nd::Profiler profiler;
  execution.profiler = &profiler;
  const nd::ExecutionScope profiling(execution);
  stepper.step();
  profiler.reset();
  result.profiledSteps = std::ssize(stepper.stepFor(kWarmUpFraction * options.seconds));
  result.profile = std::move(profiler);
  return result;
}

std::string trainingMemory(const nn::ComputationGraph& network, int64_t batchSize) {
  const auto takesLabels = [](const nn::LayerInfo& layer) { return layer.loss.has_value(); };
  if (std::ranges::none_of(network.layers(), takesLabels)) return {};
  const nn::GraphConfig shaped = withAssumedShapes(network.config());
  const bool assumed = shaped.model.inputs != network.config().model.inputs;
  try {
    shaped.describe();
  } catch (const InputError&) {
    return "What a training step needs depends on the sizes that the inputs leave open\n";
  }
  const int64_t bytes = network.workingBytes(nn::randomBatches(shaped, batchSize, 1).front());
  return str("A training step on ", counted(batchSize, "example"), " needs ", byteSize(static_cast<double>(bytes)),
             " more", assumed ? str(", if each size that varies is ", kAssumedExtent) : "", '\n');
}

}  // namespace

double BenchmarkResult::quantile(double fraction) const {
  const auto index = static_cast<size_t>(fraction * static_cast<double>(milliseconds.size()));
  return milliseconds.at(std::min(index, milliseconds.size() - 1));
}

BenchmarkResult benchmark(const Config& config, const BenchmarkOptions& options) {
  BenchmarkResult result;
  ranks::together([&] { result = benchmarkOnThisRank(config, options); });
  return result;
}

std::string summary(const Config& config, Observer* observer) {
  const Model model(Experiment::open(config, Experiment::Data::IfNeeded, orSilent(observer)).network);
  return model.engine().summary() + trainingMemory(*model.network(), config.train.batchSize);
}

}  // namespace dl4cpp::run
