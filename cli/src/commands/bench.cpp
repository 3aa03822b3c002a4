#include <algorithm>
#include <cmath>

#include "commands/commands.h"
#include "dl4cpp/nn/cluster.h"
#include "model/experiment.h"
#include "model/fitting.h"
#include "model/model.h"
#include "model/open_shapes.h"
#include "train/ranks.h"

namespace dl4cpp::cli {
namespace {

constexpr int64_t kBatches = 32;
constexpr size_t kFewestSteps = 5;
/// Warming up and profiling each take this share of the time that measuring does.
constexpr double kSideShare = 0.2;

/// Trains on the batches in turn, or only answers for them.
class Stepper {
 public:
  Stepper(nn::ComputationGraph& network, std::vector<data::MultiDataSet> batches, bool inference)
      : network_(network), batches_(std::move(batches)), inference_(inference) {
    for (data::MultiDataSet& batch : batches_) batch = ranks::shareOf(batch);
  }

  void step() {
    const data::MultiDataSet& batch = batches_[next_++ % batches_.size()];
    if (inference_) {
      network_.output(batch.features);
    } else {
      network_.fit(batch);
    }
  }

  /// Of the last step, if that trained.
  Node score() const { return inference_ ? Node() : Node(network_.score()); }

  /// The milliseconds that each step took, sorted.
  std::vector<double> time(double seconds) {
    std::vector<double> times;
    for (const Stopwatch all; ranks::agreed(times.size() < kFewestSteps || all.seconds() < seconds);) {
      const Stopwatch one;
      step();
      times.push_back(1000 * one.seconds());
    }
    std::ranges::sort(times);
    return times;
  }

 private:
  nn::ComputationGraph& network_;
  std::vector<data::MultiDataSet> batches_;
  bool inference_;
  size_t next_ = 0;
};

/// Assumes what is still open, and says so.
nn::GraphConfig shapedForTiming(const nn::GraphConfig& config, Console& console) {
  nn::GraphConfig shaped = withAssumedShapes(config);
  std::vector<std::string> assumptions;
  for (size_t i = 0; i < config.model.inputs.size(); ++i) {
    const auto& [name, type] = config.model.inputs[i];
    if (!isOpen(type)) continue;
    assumptions.push_back(str("The input ", quote(name), " is ", type, ", and is taken to be ",
                              shaped.model.inputs[i].second, ". Give its shape in that form with --input-shape."));
  }
  try {
    shaped.describe();
  } catch (const InputError& error) {
    assumptions.insert(assumptions.begin(), error.what());
    throw InputError(join(assumptions, "\n"));
  }
  for (const std::string& assumption : assumptions) console.note(assumption);
  return shaped;
}

Node profileNode(const nd::Profiler& profiler, double steps) {
  Node ops = Node::list();
  for (const nd::Profiler::Entry& entry : profiler.entries()) {
    ops.push(Node::map({{"op", entry.op},
                        {"kernel", entry.kernel},
                        {"calls_per_step", static_cast<double>(entry.calls) / steps},
                        {"ms_per_step", 1000 * entry.seconds / steps}}));
  }
  return ops;
}

}  // namespace

void BenchCommand::run(Console& console) const {
  RunConfig given = RunConfig::read(
      isModel(config) ? Node::map({{"model", Node::map({{"from", config.string()}})}}) : readYaml(config), settings);
  if (!precision.empty()) given.train.precision = fromNode<nd::Precision>(Node().set("precision", precision));
  nd::ExecutionConfig execution = executionFor(given.train.precision, console);
  const nd::ExecutionScope scope(execution);
  nn::ComputationGraph network = Experiment::open(given, Experiment::Data::IfNeeded, console).network;
  const nn::GraphConfig shaped = shapedForTiming(withInputShapes(network.config(), inputShapes), console);

  network.setAccumulation(given.train.accumulate);
  network.distribute(nn::Cluster::world());
  Stepper stepper(network, randomBatches(shaped, given.train.batchSize, kBatches), inference);
  const Stopwatch compiling;
  stepper.step();
  const double firstStep = 1000 * compiling.seconds();
  const Node firstScore = stepper.score();
  stepper.time(kSideShare * seconds);
  const std::vector<double> times = stepper.time(seconds);
  const double median = times[times.size() / 2];
  const double speed = 1000 * static_cast<double>(given.train.batchSize) / median;
  Node result = Node::map({{"step_ms", median},
                           {"first_score", firstScore},
                           {"last_score", stepper.score()},
                           {"steps", times.size()},
                           {"first_step_ms", firstStep},
                           {"examples_per_second", speed},
                           {"batch_size", given.train.batchSize},
                           {"threads", nd::threadCount()},
                           {"ranks", ranks::count()},
                           {"precision", toNode(execution.precision)}});
  std::string text = str(significant(median, 4), " ms a step, ", grouped(std::llround(speed)), " examples/s (batch of ",
                         given.train.batchSize, ", ", ranks::description(), ", ", toNode(execution.precision),
                         ")\nThe median of ", counted(std::ssize(times), "step"), "; 80% took ",
                         significant(times[times.size() / 10], 4), " to ", significant(times[times.size() * 9 / 10], 4),
                         " ms. The first, which compiles, took ", fixed(firstStep, 0), " ms.\n");
  if (!inference) {
    text += str("The score went from ", significant(firstScore.asDouble(), 4), " to ", significant(network.score(), 4),
                ".\n");
  }

  if (profile) {
    nd::Profiler profiler;
    execution.profiler = &profiler;
    const nd::ExecutionScope profiling(execution);
    stepper.step();
    profiler.reset();
    const auto steps = std::ssize(stepper.time(kSideShare * seconds));
    result.set("profile", profileNode(profiler, static_cast<double>(steps)));
    text += str("\nOver ", counted(steps, "more step"), ":\n", profiler.report());
  }
  console.out() << (json ? toJsonLine(result) + '\n' : text);
}

}  // namespace dl4cpp::cli
