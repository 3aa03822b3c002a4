#include "tune/workers.h"

#include <algorithm>
#include <future>
#include <list>
#include <semaphore>
#include <thread>

#include "observing.h"
#include "train/learning_rate.h"

namespace dl4cpp::run {
namespace {

constexpr size_t kMaxReadings = 4;
/// A step that needs more memory than this has work for several cores, and several such would fight over the cache.
constexpr int64_t kMaxSmallBytes = 24 << 20;
constexpr std::chrono::milliseconds kTick{50};

/// Lists all that a model has a say in when its data are read.
std::string describe(const data::ModelHints& hints) {
  std::string text = str(hints.indexInputs);
  for (const auto& [name, shape, layout] : hints.inputs) text += str(name, shape, toNode(layout));
  for (const data::ModelHints::Output& own : hints.outputs) {
    text += str(own.name, ' ', static_cast<int>(own.form), ' ', own.size, toNode(own.sequence), toNode(own.layout),
                own.logits, own.quantiles, toNode(own.season));
  }
  return text;
}

}  // namespace

Experiment SharedData::open(const Config& config) {
  Observer& observer = last_.empty() ? observer_ : orSilent(nullptr);
  Experiment experiment =
      Experiment::open(config, Experiment::Data::Whole, observer, std::bind_front(&SharedData::read, this));
  startSchedule(experiment, observer);
  return experiment;
}

data::Splits SharedData::read(data::DataConfig config, const data::OpenOptions& options) {
  const std::optional<data::Augment> augment = std::exchange(config.augment, std::nullopt);
  const std::string key = str(toJsonLine(toNode(config)), augment.has_value(), options.dtype, describe(options.model));
  config.augment = augment;
  if (!readings_.contains(key)) {
    if (readings_.size() == kMaxReadings) readings_.erase(readings_.begin());
    readings_.emplace(key, data::open(config, options));
  }
  last_ = key;
  const data::Splits& own = readings_.at(key);
  const auto heldOut = [&](const data::Part& part) {
    return part.batches ? part.rebatch({.batchSize = options.batching.batchSize}, {}) : data::Part();
  };
  return {own.preprocessing, own.train.rebatch(options.batching, augment), heldOut(own.validation), heldOut(own.test)};
}

Workers Workers::suiting(const Experiment& experiment) {
  const data::Splits& data = experiment.data;
  if (data.train.streamed || data.validation.streamed) return {};
  // The size is taken on one thread, so that it is the same on every machine.
  nd::ExecutionConfig execution = nd::executionConfig();
  const int threads = std::exchange(execution.threads, 1);
  const nd::ExecutionScope scope(execution);
  data.train.batches->seek(0, 0);
  if (experiment.network.workingBytes(data.train.batches->next()) > kMaxSmallBytes) return {};
  return {threads > 0 ? threads : nd::threadCount()};
}

void Workers::run(const std::function<Job()>& next, const std::function<void(Attempt)>& done,
                  const std::function<bool()>& tick) const {
  nd::ExecutionConfig execution = nd::executionConfig();
  if (count > 1) execution.threads = 1;

  /// Whatever ends the loop, the jobs are stopped before they are waited for.
  struct Running {
    Running() = default;
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { stop.request_stop(); }

    std::stop_source stop;
    std::counting_semaphore<> ended{0};
    std::list<std::pair<std::future<Attempt>, std::jthread>> jobs;
  } running;

  while (true) {
    if (!tick()) running.stop.request_stop();
    while (std::ssize(running.jobs) < count && !running.stop.stop_requested()) {
      Job job = next();
      if (!job) break;
      std::packaged_task<Attempt(const std::stop_token&)> task(std::move(job));
      std::future<Attempt> result = task.get_future();
      running.jobs.emplace_back(std::move(result), [&running, execution, task = std::move(task)]() mutable {
        const nd::ExecutionScope scope(execution);
        task(running.stop.get_token());
        running.ended.release();
      });
    }
    if (running.jobs.empty()) return;
    if (!running.ended.try_acquire_for(kTick)) continue;
    const auto ended = std::ranges::find_if(running.jobs, [](const auto& job) {
      return job.first.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    Attempt attempt = ended->first.get();
    running.jobs.erase(ended);
    done(std::move(attempt));
  }
}

}  // namespace dl4cpp::run
