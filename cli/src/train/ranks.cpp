#include "train/ranks.h"

#include <algorithm>

#include "dl4cpp/nn/cluster.h"
#include "model/reports.h"
#include "train/stop_signals.h"

namespace dl4cpp::cli::ranks {
namespace {

constexpr std::string_view kStopPlease = "stop";

nn::Cluster& world() { return nn::Cluster::world(); }

/// A request to stop ends the epoch on all ranks, and reaches rank 0 with the next task.
class StopOnSignal : public nn::TrainingListener {
  void iterationDone(nn::ComputationGraph& net, const nn::Step& /*step*/) override {
    if (StopSignals::received()) net.stopFitting();
  }
};

Task nextTask() { return static_cast<Task>(world().gather(StopSignals::received() ? kStopPlease : "")[0].at(0)); }

void requireSame(const Node& own, const char* what) {
  const std::vector<std::string> hashes = world().gather(str(std::hash<std::string>()(toJsonLine(own))));
  const auto odd = std::ranges::find_if(hashes, [&](const std::string& hash) { return hash != hashes[0]; });
  if (odd == hashes.end() || !isFirst()) return;
  throw InputError(str("rank ", odd - hashes.begin(), " has other ", what,
                       " than rank 0. Every machine needs the same config and the whole of the same data."));
}

}  // namespace

void together(Console& console, const std::function<void(Console&)>& command) {
  if (isFirst()) {
    world().guard([&] {
      command(console);
      world().gather("");  // Throws if another rank failed after the last thing that they did together.
    });
    return;
  }
  std::ostream nowhere(nullptr);
  Console silent(nowhere, nowhere);
  try {
    world().guard([&] {
      command(silent);
      world().gather("");
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): rank 0 has it too, and sets the exit status.
  }
}

bool isFirst() { return world().rank() == 0; }

int64_t count() { return world().size(); }

std::string description() {
  return str(count() > 1 ? counted(count(), "rank") + " of " : "", counted(nd::threadCount(), "thread"));
}

void requireAlike(const Experiment& experiment) {
  if (count() == 1) return;
  const data::Splits& data = experiment.data;
  requireSame(Node::map({{"sizes", str(std::array{data.train.examples, data.validation.examples, data.test.examples})},
                         {"learnt", toNode(data.preprocessing)}}),
              "data");
  requireSame(Node::map({{"seed", str(experiment.config.seed)},
                         {"train", toNode(experiment.config.train)},
                         {"network", toNode(experiment.network.config())}}),
              "settings");
}

void ask(Task task) {
  const std::vector<std::string> answers = world().gather(std::string(1, static_cast<char>(task)));
  if (task == Task::Fit && !StopSignals::received() && std::ranges::count(answers, kStopPlease) > 0) {
    std::ignore = std::raise(SIGTERM);
  }
}

void share(nn::ComputationGraph& network) {
  ask(Task::Adopt);
  network.distribute(world());
}

void follow(Experiment experiment, Console& console) {
  requireAlike(experiment);
  const StopSignals signals;
  nn::ComputationGraph& network = experiment.network;
  const data::Splits& data = experiment.data;
  network.setAccumulation(experiment.config.train.accumulate);
  network.addListener(std::make_shared<StopOnSignal>());
  for (Task task = nextTask(); task != Task::Report; task = nextTask()) {
    if (task == Task::Adopt) network.distribute(world());
    if (task == Task::Score) network.score(*data.validation.batches);
    if (task == Task::Evaluate) network.evaluate(*data.validation.batches);
    if (task == Task::Fit) {
      const nd::ExecutionScope scope(executionFor(experiment.config.train.precision, console));
      network.fit(*data.train.batches);
    }
  }
  eval::Report report = reportOn(network, data.preprocessing, data.test.batches ? data.test : data.validation);
  gatherInto(report);
}

void gatherInto(eval::Report& report) {
  const std::vector<std::string> counts = world().gather(isFirst() ? "" : report.counts());
  for (size_t rank = 1; isFirst() && rank < counts.size(); ++rank) report.merge(counts[rank]);
}

data::MultiDataSet shareOf(const data::MultiDataSet& batch) {
  if (count() == 1) return batch;
  data::ListMultiDataSetIterator shares(batch,
                                        {.batchSize = batch.numExamples(), .rank = world().rank(), .ranks = count()});
  return shares.hasNext() ? shares.next() : data::MultiDataSet();
}

bool agreed(bool own) { return count() == 1 ? own : !world().gather(own ? "yes" : "")[0].empty(); }

}  // namespace dl4cpp::cli::ranks
