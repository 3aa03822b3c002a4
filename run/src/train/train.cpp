#include "dl4cpp/run/train.h"

#include "config/files.h"
#include "config/relative_paths.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/nn/model_data.h"
#include "dl4cpp/run/error.h"
#include "observing.h"
#include "train/experiment.h"
#include "train/learning_rate.h"
#include "train/listeners.h"
#include "train/ranks.h"
#include "train/refit.h"
#include "train/results.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

void requireUsable(const Config& config, const TrainOptions& options) {
  const fs::path& folder = options.folder;
  if (RunFolder::isTaken(folder) && !holdsRun(folder)) {
    throw InputError({folder}, "this is not a run folder, and has files that a run would replace. Choose another.");
  }
  if (RunFolder::isTaken(folder) && options.ifExists == IfExists::Fail) {
    throw UsageError(UsageError::Remedy::ResumeOrOverwrite, {folder}, "this folder already holds a run.");
  }
  if (options.ifExists == IfExists::Overwrite && config.model.pretrained && fs::exists(folder) &&
      *fs::relative(config.model.pretrained->from, folder).begin() != "..") {
    config.fail("model.from", "overwriting the run would remove this model. Choose another folder.");
  }
}

void requireSameOnAllRanks(const Experiment& experiment) {
  if (ranks::count() == 1) return;
  const data::Splits& data = experiment.data;
  const std::array sizes{data.train.examples, data.validation.examples, data.test.examples};
  ranks::requireSame(Node::map({{"sizes", str(sizes)}, {"signature", toNode(data.preprocessing)}}), "data");
  ranks::requireSame(Node::map({{"seed", str(experiment.config.seed)},
                                {"train", toNode(experiment.config.train)},
                                {"network", toNode(experiment.network.config())}}),
                     "settings");
}

/// Gives every rank what rank 0 finds in its folder.
std::optional<Version1Data> version1DataOnAllRanks(const TrainOptions& options) {
  if (options.ifExists != IfExists::Resume) return std::nullopt;
  std::optional<Version1Data> found;
  if (ranks::isFirst() && holdsRun(options.folder)) found = version1Data(RunFolder(options.folder));
  if (!ranks::any(found.has_value())) return std::nullopt;
  return fromNode<Version1Data>(parseSavedJson(ranks::fromFirst(found ? toJsonLine(toNode(*found)) : "")));
}

/// Gives every rank the checkpoint of rank 0, which may have come from its folder.
void broadcast(Checkpoint& checkpoint) {
  if (ranks::count() == 1) return;
  checkpoint.state = fromNode<RunState>(parseSavedJson(ranks::fromFirst(toJsonLine(toNode(checkpoint.state)))));
  checkpoint.network.distribute(nn::Cluster::world());
  if (!checkpoint.state.bestIteration) return;
  if (!checkpoint.best) checkpoint.best = checkpoint.network.clone();
  checkpoint.best->distribute(nn::Cluster::world());
}

/// Pretrains each autoencoder. Training then counts its iterations and fills its updater state as if it came first.
/// Returns false if it was stopped.
bool pretrain(nn::ComputationGraph& network, const data::Part& examples, int64_t epochs, const TrainOptions& options) {
  struct Stopper : nn::TrainingListener {
    void iterationDone(nn::ComputationGraph& net, const nn::Step& /*step*/) override {
      if (stop.stop_requested()) net.stopFitting();
    }
    std::stop_token stop;
  };
  const auto stopper = std::make_shared<Stopper>();
  stopper->stop = options.stop;

  Observer& observer = orSilent(options.observer);
  observer.onNote(str("Pretraining each autoencoder for ", counted(epochs, "epoch")));
  const nn::Progress progress = network.progress();
  const nn::NamedTensors updaterState = network.updaterStateTable();
  network.addListener(stopper);
  network.pretrain(*examples.batches, epochs);
  network.clearListeners();
  network.setProgress(progress);
  network.setUpdaterStateTable(updaterState);
  if (options.stop.stop_requested()) return false;
  observer.onNote(str("The score of its last batch was ", significant(network.score(), 4), '.'));
  return true;
}

/// Trains until the run is finished or stopped, and leaves a checkpoint of all that was done. `folder` may be null.
void fit(Run& run, const nn::Progress& start, const data::Splits& data, const RunFolder* folder,
         const TrainOptions& options) {
  Observer& observer = orSilent(options.observer);
  nn::ComputationGraph& network = run.network;
  const auto reporter = std::make_shared<Reporter>(run, data.train, observer, options.stop);
  const auto checkpointer = folder != nullptr ? std::make_shared<Checkpointer>(run, start, *folder, observer) : nullptr;
  network.addListener(std::make_shared<Scorer>(run, data));
  if (run.earlyStopping) network.addListener(run.earlyStopping);
  if (checkpointer) network.addListener(checkpointer);
  network.addListener(reporter);
  network.setAccumulation(run.config.accumulate);

  const nd::ExecutionConfig execution = executionFor(run.config.precision, observer);
  observer.onTrainingStart(network, data.train.examples, reporter->progress());
  try {
    if (!ranks::any(options.stop.stop_requested())) {
      const nd::ExecutionScope scope(execution);
      network.fit(*data.train.batches, run.epochsLeft());
    }
    network.clearListeners();
    if (checkpointer) checkpointer->save();
  } catch (const NumericError& error) {
    const std::optional<int64_t> kept = checkpointer ? checkpointer->saveBest() : std::nullopt;
    if (!kept) throw;
    throw NumericError(error.place(), str(error.message(), "\nThe model of epoch ", *kept,
                                          ", the best until then, is saved as ", *folder / kModelFile, '.'));
  }
}

TrainResult trainOnThisRank(const Config& config, const TrainOptions& options, const Temperatures& temperatures = {});

/// The refit has a run folder of its own among the checkpoints, and so resumes like any run. `folder` may be null.
TrainResult refit(TrainResult first, const Config& config, const TrainOptions& options, const RunFolder* folder,
                  int64_t iteration) {
  Observer& observer = orSilent(options.observer);
  observer.onNote(
      str("Refitting on the rows that were held out too, for ", counted(config.train.epochs, "epoch"), '.'));
  RefitObserver progress(observer);
  Temperatures temperatures;
  for (const data::OutputSignature& output : first.model.signature().outputs)
    temperatures.push_back(output.temperature);
  const TrainOptions own{.folder = folder != nullptr ? folder->refit(iteration) : options.folder,
                         .ifExists = options.folder.empty() ? IfExists::Fail : IfExists::Resume,
                         .stop = options.stop,
                         .observer = &progress};
  TrainResult second = trainOnThisRank(config, own, temperatures);
  if (!second.finished) return second;
  return withRefit(std::move(first), std::move(second), progress.trainedOn);
}

TrainResult trainOnThisRank(const Config& config, const TrainOptions& options, const Temperatures& temperatures) {
  Observer& observer = orSilent(options.observer);
  if (options.folder.empty() && options.ifExists == IfExists::Resume) throw InputError("resuming needs a folder.");
  const bool usesFolder = !options.folder.empty() && ranks::isFirst();
  if (usesFolder) requireUsable(config, options);

  WarningLog log(&observer);
  const std::optional<Version1Data> earlier = version1DataOnAllRanks(options);
  Experiment experiment = Experiment::open(config, Experiment::Data::ShardOfRank, log, earlier);
  const data::Splits& data = experiment.data;
  requireSameOnAllRanks(experiment);
  experiment.requireTrainable();
  nn::requireLabelsInRange(experiment.network, *data.train.batches);
  const nn::Progress inherited = experiment.network.progress();
  startSchedule(experiment, log);
  const nn::Progress start = experiment.network.progress();
  RunState state{.version = earlier ? 1 : RunState::kVersion, .examples = data.train.examples};

  std::optional<RunFolder> folder;
  if (usesFolder) {
    state.checksum = checksumOfFiles(config, state.version);
    requireUsable(config, options);  // Reading the data may have taken long.
    folder.emplace(options.folder);
    state.config = withPathsFrom(options.folder, experiment.fullConfig(), config);
    if (options.ifExists == IfExists::Overwrite) folder->clear();
  }
  Checkpoint fresh{std::move(experiment.network), std::move(state)};
  std::optional<Checkpoint> latest;
  if (folder) {
    if (options.ifExists == IfExists::Resume) latest = checkpointToResume(fresh, *folder, observer);
    folder->markAs(config.name);
    writeFile(*folder / kConfigFile, toYaml(fresh.state.config));
  }
  Checkpoint& checkpoint = latest ? *latest : fresh;
  broadcast(checkpoint);
  Run run(std::move(checkpoint), config.train);
  const auto stopped = [&] {
    return TrainResult{
        .model = Model(std::move(run.network)), .epochs = run.state.epochs, .report = eval::Report(data.preprocessing)};
  };

  if (config.train.pretrainEpochs && !latest) {
    if (!pretrain(run.network, data.train, *config.train.pretrainEpochs, options)) return stopped();
    if (folder) run.save(*folder);
  }
  fit(run, run.state.version == 1 ? inherited : start, data, folder ? &*folder : nullptr, options);
  if (!run.isFinished()) return stopped();

  const int64_t iteration = run.network.progress().iteration;
  const Model model = takeModel(run, data, temperatures);
  if (folder) model.save(*folder / (refits(config) ? kBeforeRefitFile : kModelFile));
  TrainResult result = resultOf(model, run, data, {config.name, log.warnings}, observer);
  if (refits(config)) {
    experiment.data = {data::Preprocessing()};  // The refit reads the data anew, and both need not fit in memory.
    result = refit(std::move(result), refitConfig(config, run), options, folder ? &*folder : nullptr, iteration);
    if (!result.finished) return result;
    if (folder) result.model.save(*folder / kModelFile);
  }
  if (folder) writeReport(result, *folder);
  return result;
}

}  // namespace

TrainResult train(const Config& config, const TrainOptions& options) {
  validate(config);
  std::optional<TrainResult> result;
  ranks::together([&] { result = trainOnThisRank(config, options); });
  return std::move(*result);
}

}  // namespace dl4cpp::run
