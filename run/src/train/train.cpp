#include "dl4cpp/run/train.h"

#include "config/files.h"
#include "config/relative_paths.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/nn/model_data.h"
#include "model/evaluation.h"
#include "observing.h"
#include "report/provenance.h"
#include "report/tensorboard.h"
#include "train/calibration.h"
#include "train/experiment.h"
#include "train/folds.h"
#include "train/frozen_features.h"
#include "train/learning_rate.h"
#include "train/listeners.h"
#include "train/ranks.h"
#include "train/refit.h"
#include "train/results.h"

namespace dl4cpp::run {
namespace {

/// What sets a fold or a refit apart from the run that it serves.
struct Inner {
  std::optional<Calibration> calibration;  ///< A refit keeps this, having nothing to fit it on.
  Folds* folds = nullptr;                  ///< The run is the next fold of these.
};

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

/// Trains until the run is finished or stopped, and leaves a checkpoint of all that was done. `folder` may be null.
/// With a `page`, the report there follows the run.
void fit(Run& run, const nn::Progress& start, const data::Splits& data, const RunFolder* folder,
         const TrainOptions& options, std::optional<eval::Report> page) {
  Observer& observer = orSilent(options.observer);
  nn::ComputationGraph& network = run.network;
  const auto reporter = std::make_shared<Reporter>(run, data.train, observer, options.stop);
  const auto checkpointer = folder != nullptr ? std::make_shared<Checkpointer>(run, start, *folder, observer) : nullptr;
  network.addListener(std::make_shared<Scorer>(run, data));
  if (run.earlyStopping) network.addListener(run.earlyStopping);
  if (checkpointer) network.addListener(checkpointer);
  if (folder != nullptr && run.config.tensorboard && !run.isFinished())
    network.addListener(std::make_shared<EventWriter>(run, folder->events()));
  if (folder != nullptr && page)
    network.addListener(std::make_shared<LiveReport>(run, std::move(*page), *folder / kReportFile));
  network.addListener(reporter);
  network.setAccumulation(run.config.accumulate);

  const nd::ExecutionConfig execution = executionFor(run.config.precision, observer);
  if (run.config.precision == nd::Precision::Mixed)
    observer.onNote(str("On this processor, mixed precision is ", toNode(execution.precision), '.'));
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

/// The classes that an embedding learnt from are not what it answers with.
data::Preprocessing asEmbedding(const nn::ComputationGraph& network) {
  data::Signature signature = network.preprocessing().value().signature();
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    const auto& layer =
        *std::ranges::find(network.layers(), network.config().model.outputs.at(i), &nn::LayerInfo::name);
    if (!layer.loss || !(*layer.loss)->embeds()) continue;
    signature.outputs[i] = {.name = signature.outputs[i].name,
                            .task = data::Task::Regression,
                            .size = layer.output.size,
                            .scaling = data::Scaling()};
  }
  return data::Preprocessing(std::move(signature));
}

TrainResult trainOnThisRank(const Config& config, const TrainOptions& options, const Inner& inner = {});

/// A fold or a refit has a run folder of its own among the checkpoints, and so resumes like any run. Only rank 0 is
/// given that `folder`.
TrainOptions innerOptions(const TrainOptions& outer, const std::optional<std::filesystem::path>& folder,
                          Observer& observer) {
  return {folder.value_or(outer.folder), outer.folder.empty() ? IfExists::Fail : IfExists::Resume, outer.stop,
          &observer};
}

TrainResult crossValidate(TrainResult result, Config config, const TrainOptions& options, const RunFolder* folder) {
  Observer& observer = orSilent(options.observer);
  InnerObserver progress(observer);
  config.train.refit = false;
  config.train.tensorboard = false;
  const int64_t count = config.data.value().folds.value();
  Folds folds;
  for (int64_t number = 1; number <= count; ++number) {
    observer.onNote(str("Fold ", number, " of ", count));
    const auto own = folder != nullptr ? std::optional(folder->fold(number)) : std::nullopt;
    if (TrainResult fold = trainOnThisRank(config, innerOptions(options, own, progress), {.folds = &folds});
        !fold.finished)
      return fold;
  }
  folds.moveTo(result, config, folder);
  return result;
}

TrainResult refit(TrainResult first, const Config& config, const TrainOptions& options, const Calibration& calibration,
                  const std::optional<std::filesystem::path>& folder) {
  Observer& observer = orSilent(options.observer);
  observer.onNote(
      str("Refitting on the rows that were held out too, for ", counted(config.train.epochs, "epoch"), '.'));
  InnerObserver progress(observer);
  TrainResult second = trainOnThisRank(config, innerOptions(options, folder, progress), {calibration});
  if (!second.finished) return second;
  return withRefit(std::move(first), std::move(second), progress.trainedOn);
}

Experiment::Opener openerFor(const Inner& inner, const std::optional<Version1Data>& earlier) {
  if (earlier) return *earlier;
  return [&](const data::DataConfig& data, data::OpenOptions options) {
    if (inner.folds != nullptr) options.fold = std::ssize(inner.folds->scores.examples);
    return data::open(data, options);
  };
}

TrainResult trainOnThisRank(const Config& config, const TrainOptions& options, const Inner& inner) {
  const Stopwatch clock;
  if (options.folder.empty() && options.ifExists == IfExists::Resume) throw InputError("resuming needs a folder.");
  const bool usesFolder = !options.folder.empty() && ranks::isFirst();
  if (usesFolder) RunFolder::requireUsable(options.folder, options.ifExists, config);

  Observer& observer = orSilent(options.observer);
  WarningLog log(&observer);
  const std::optional<Version1Data> earlier = version1DataOnAllRanks(options);
  Experiment experiment = Experiment::open(config, Experiment::Data::ShardOfRank, log, openerFor(inner, earlier));
  const data::Splits& data = experiment.data;
  requireSameOnAllRanks(experiment);
  experiment.requireTrainable();
  nn::requireLabelsInRange(experiment.network, *data.train.batches);
  const nn::Progress inherited = experiment.network.progress();
  startSchedule(experiment, log);
  const nn::Progress start = experiment.network.progress();
  RunState state{.version = earlier ? 1 : RunState::kVersion, .examples = data.train.examples};

  const Node fullConfig = experiment.fullConfig();
  std::optional<RunFolder> folder;
  if (usesFolder) {
    state.checksum = checksumOfFiles(config, state.version);
    RunFolder::requireUsable(options.folder, options.ifExists, config);  // Reading the data may have taken long.
    folder.emplace(options.folder);
    state.config = withPathsFrom(options.folder, fullConfig, config);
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
    observer.onNote(str("Pretraining each autoencoder for ", counted(*config.train.pretrainEpochs, "epoch")));
    pretrain(run.network, data.train, *config.train.pretrainEpochs, options.stop);
    if (options.stop.stop_requested()) return stopped();
    observer.onNote(str("The score of its last batch was ", significant(run.network.score(), 4), '.'));
    if (folder) run.save(*folder);
  }
  const bool outermost = !inner.calibration && inner.folds == nullptr;
  const RunFolder* own = folder ? &*folder : nullptr;
  eval::Report page(data.preprocessing);
  page.title = config.name;
  page.warnings = log.warnings;
  {
    const std::optional<data::Splits> cached = withFrozenFeatures(run, data, config, observer, options.stop);
    fit(run, run.state.version == 1 ? inherited : start, cached ? *cached : data, own, options,
        outermost ? std::optional(std::move(page)) : std::nullopt);
  }
  if (!run.isFinished()) return stopped();

  const Course course = run.course();
  if (course.bestEpoch)
    observer.onNote(str("The model is that of epoch ", *course.bestEpoch, ", the best on the validation set."));
  nn::ComputationGraph network = run.result();
  Calibration calibration;
  if (embeds(network)) {
    network.setPreprocessing(asEmbedding(network));
  } else {
    calibration = inner.calibration ? *inner.calibration : Calibration::fit(network, data, config.train, log);
  }
  const Model model = calibration.applyTo(std::move(network));
  if (inner.folds != nullptr) {
    inner.folds->add(model, wholeOf(data.test, config.train));
    return {.finished = true, .model = model, .report = eval::Report(data.preprocessing)};
  }
  if (folder && outermost) model.save(*folder / (refits(config) ? kBeforeRefitFile : kModelFile));
  TrainResult result = resultOf(model, config, course, data, observer);
  if (!outermost) return result;
  result.report.warnings = log.warnings;
  result.report.provenance = provenanceOf(config, fullConfig, data);

  experiment.data = {data::Preprocessing()};  // What follows reads the data anew, and both need not fit in memory.
  if (config.data.value().folds) result = crossValidate(std::move(result), config, options, own);
  if (result.finished && refits(config)) {
    result = refit(std::move(result), refitConfig(config, course.bestEpoch.value_or(config.train.epochs)), options,
                   calibration, folder ? std::optional(folder->refit(run.network.progress().iteration)) : std::nullopt);
    if (result.finished && folder) result.model.save(*folder / kModelFile);
  }
  if (result.finished) writeReport(result, clock.seconds(), own);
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
