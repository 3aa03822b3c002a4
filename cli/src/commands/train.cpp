#include "commands/commands.h"
#include "config/files.h"
#include "dl4cpp/core/file.h"
#include "model/experiment.h"
#include "model/reports.h"
#include "train/ranks.h"
#include "train/trainer.h"

namespace dl4cpp::cli {
namespace {

namespace fs = std::filesystem;

void requireFree(const fs::path& folder, const TrainCommand& command) {
  if (!RunFolder::isTaken(folder) || (RunFolder::holdsRun(folder) && (command.resume || command.overwrite))) return;
  if (RunFolder::holdsRun(folder)) {
    throw InputError(str(folder, " already holds a run.\n",
                         "Add --resume to go on with it or --overwrite to replace it, or choose another --out."));
  }
  throw InputError(str(folder, " is not a run folder, and has files that a run would replace. Choose another --out."));
}

/// Where the run in `folder` had come to, once it is sure to be the same run as `fresh`.
std::optional<Checkpoint> resumed(const Checkpoint& fresh, const RunFolder& folder, Console& console) {
  std::optional<Checkpoint> latest = Checkpoint::loadLatest(folder, console);
  if (!latest) {
    // What looks like damage may be a key that only a newer program knows, and then the config has it too.
    const bool hasResults = fs::exists(folder / RunFolder::kModel) || !folder.checkpoints().empty();
    if (hasResults && fs::exists(folder / RunFolder::kConfig)) {
      requireResumable(readYaml(folder / RunFolder::kConfig), fresh.state.config);
    }
    console.note(str("There is no checkpoint in ", folder.path(), ", so training starts from the beginning."));
    return std::nullopt;
  }
  requireResumable(latest->state.config, parseJson(toJsonLine(fresh.state.config)));
  requireSameStart(*latest, fresh);
  latest->state.config = fresh.state.config;
  console.note(str("Resuming after ", counted(latest->network.progress().iteration, "iteration"), '.'));
  return latest;
}

/// Training then counts its iterations and fills its updater state as if it came first.
void pretrain(nn::ComputationGraph& network, const data::Part& examples, int64_t epochs, Console& console) {
  console.note(str("Pretraining each autoencoder for ", counted(epochs, "epoch")));
  const nn::Progress progress = network.progress();
  const nn::NamedTensors updaterState = network.updaterStateTable();
  network.pretrain(*examples.batches, epochs);
  console.note(str("The score of its last batch was ", significant(network.score(), 4), '.'));
  network.setProgress(progress);
  network.setUpdaterStateTable(updaterState);
}

std::vector<eval::Curves> curvesOf(const std::vector<EpochResult>& epochs, const RunFolder& folder) {
  const auto line = [&](const char* name, auto member) {
    eval::Curves::Line result{.name = name};
    for (size_t i = 0; i < epochs.size(); ++i) {
      if (const std::optional<double> value = epochs[i].*member) {
        result.x.push_back(static_cast<double>(i + 1));
        result.y.push_back(*value);
      }
    }
    return result;
  };
  std::vector<eval::Curves> curves = {
      {"Score", "epoch", {line("training", &EpochResult::score), line("validation", &EpochResult::validationScore)}},
      {"Accuracy", "epoch", {line("validation", &EpochResult::validationAccuracy)}},
      {"Score", "iteration", {History::read(folder / RunFolder::kHistory)}},
  };
  for (eval::Curves& plot : curves) std::erase_if(plot.lines, [](const auto& one) { return one.x.empty(); });
  std::erase_if(curves, [](const eval::Curves& plot) { return plot.lines.empty(); });
  return curves;
}

void writeResults(Checkpoint& run, const data::Splits& data, const std::string& title, const RunFolder& folder,
                  Console& console) {
  nn::ComputationGraph& model = run.best ? *run.best : run.network;
  model.save(folder / RunFolder::kModel);

  const data::Part& heldOut = data.test.batches ? data.test : data.validation;
  const std::string part = data.test.batches ? "test" : "validation";
  ranks::share(model);
  ranks::ask(ranks::Task::Report);
  eval::Report report = reportOn(model, data.preprocessing, heldOut);
  ranks::gatherInto(report);
  report.title = title;
  report.curves = curvesOf(run.state.epochs, folder);
  report.facts.emplace_back("Trained on", counted(data.train.examples, "example"));
  report.facts.emplace_back("Epochs", grouped(std::ssize(run.state.epochs)));
  if (run.best) {
    const int64_t epoch = run.state.earlyStopping.bestEpoch - run.state.epochs.front().epoch + 1;
    report.facts.emplace_back("Best epoch", grouped(epoch));
    console.note(str("The model is that of epoch ", epoch, ", the best on the validation set."));
  }
  if (!heldOut.batches) {
    writeFile(folder / RunFolder::kReport, report.html());
    console.note("Nothing was held out to evaluate on. To do so, add `test: {split: 0.2}` to `data`.");
    return;
  }
  report.facts.emplace_back("Evaluated on", counted(heldOut.examples, part + " example"));
  report.write(folder.path());
  console.out() << "On the " << part << " set:\n" << report.stats() << std::flush;
}

}  // namespace

void TrainCommand::run(Console& console) const {
  const Stopwatch clock;
  const RunConfig given = RunConfig::read(config, settings);
  if (!ranks::isFirst()) return ranks::follow(Experiment::open(given, Experiment::Data::Always, console), console);
  const fs::path path = out.empty() ? RunFolder::defaultFor(config.stem().string(), resume || overwrite) : out;
  requireFree(path, *this);
  Experiment experiment = Experiment::open(given, Experiment::Data::Always, console);
  ranks::requireAlike(experiment);
  data::Splits& data = experiment.data;
  const std::optional<EarlyStoppingConfig>& stopping = given.train.earlyStopping;
  if (stopping && stopping->monitor == Monitor::Accuracy &&
      data.preprocessing.outputs().front().task != data::Task::Classification) {
    given.fail("train.early_stopping.monitor",
               "accuracy needs a first output that is one class. Use `monitor: score`.");
  }
  if (overwrite && given.model.pretrained && fs::exists(path)) {
    const fs::path from = fs::relative(given.model.pretrained->from, path);
    if (*from.begin() != "..") given.fail("model.from", "--overwrite would remove this model. Choose another --out.");
  }

  if (given.train.pretrainEpochs && ranks::count() > 1) {
    given.fail("train.pretrain_epochs", "pretraining takes one process. Run this config without mpirun.");
  }
  experiment.requireTrainable();
  requireFree(path, *this);  // Reading the data may have taken long.
  const RunFolder folder(path);
  const nn::Progress start = experiment.network.progress();
  RunState state{
      .config = experiment.fullConfig(), .examples = data.train.examples, .checksum = checksumOfFiles(given)};
  Checkpoint run{std::move(experiment.network), std::move(state)};
  if (overwrite) folder.clear();
  std::optional<Checkpoint> latest = resume ? resumed(run, folder, console) : std::nullopt;
  if (latest) run = std::move(*latest);
  folder.markAs(config.stem().string());
  writeFile(folder / RunFolder::kConfig, toYaml(run.state.config));
  if (given.train.pretrainEpochs && !latest) {
    pretrain(run.network, data.train, *given.train.pretrainEpochs, console);
    run.save(folder);
  }

  console.note(str("Training ", counted(run.network.numParams(), "parameter"), " on ",
                   counted(data.train.examples, "example"), " with ", ranks::description(), ", into ", path));
  try {
    if (!Trainer(run, start, given.train, data, folder, console).train()) {
      throw Error(str("stopped after ", counted(run.network.progress().iteration, "iteration"), ", all saved in ", path,
                      ".\nTo go on, repeat the command with --resume."));
    }
    writeResults(run, data, config.stem().string(), folder, console);
  } catch (const IoError& error) {
    throw IoError(
        str(error.what(), "\nEarlier checkpoints are intact. Mend this and repeat the command with --resume."));
  }
  console.note(str("Done in ", duration(clock.seconds()), ". The model is ", folder / RunFolder::kModel,
                   " and the report ", folder / RunFolder::kReport));
}

}  // namespace dl4cpp::cli
