#include "train/checkpoint.h"

#include <algorithm>
#include <array>

#include "config/key_paths.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/run/error.h"
#include "model/signature.h"
#include "train/learning_rate.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxDifferencesShown = 12;

Checkpoint load(const fs::path& file) {
  Checkpoint checkpoint{nn::ComputationGraph::load(file)};
  const Node state = std::exchange(checkpoint.network.extras(), {});
  if (const int64_t version = state.at("version").asInt(); version > RunState::kVersion) {
    throw UnsupportedError({file},
                           str("the checkpoint has format version ", version, ", but this dl4cpp resumes up to ",
                               RunState::kVersion, ". Use a newer dl4cpp."));
  }
  checkpoint.state = fromNode<RunState>(state);
  return checkpoint;
}

/// The model of a finished run is its best one too, so it stands in for a file that was deleted to save room.
nn::ComputationGraph loadBest(int64_t iteration, const RunFolder& folder) {
  const fs::path model = folder / (fs::exists(folder / kBeforeRefitFile) ? kBeforeRefitFile : kModelFile);
  if (!fs::exists(folder.best(iteration)) && fs::exists(model)) {
    nn::ComputationGraph finished = nn::ComputationGraph::load(model);
    if (finished.progress().iteration == iteration) {
      finished.save(folder.best(iteration));
      return finished;
    }
  }
  return nn::ComputationGraph::load(folder.best(iteration));
}

bool isAllowed(const Difference& change) {
  // Files may move, since the checksum tells whether they are the same.
  const auto isPath = [](const Node& value) { return value.isString() && value.asString().starts_with('/'); };
  const bool namesFile = change.path.starts_with("data.") || change.path == "model.from";
  if (namesFile && isPath(change.before) && isPath(change.after)) return true;
  if (change.path == "train.epochs") return change.after.asInt() > change.before.asInt();
  // These leave the parameters as they would be.
  static constexpr std::array kFree{"train.accumulate", "train.checkpoint.", "train.tensorboard", "train.threshold",
                                    "tune"};
  return std::ranges::any_of(kFree, [&](const char* start) { return change.path.starts_with(start); });
}

/// Sets `skipped` if it passes over a checkpoint.
std::optional<Checkpoint> loadLatest(const RunFolder& folder, Observer& observer, bool& skipped) {
  for (const fs::path& file : folder.checkpoints()) {
    requireFile(file);  // One that may not be read is not damaged.
    const char* fault = " is damaged";
    try {
      Checkpoint checkpoint = load(file);
      fault = " has lost its best model";
      if (checkpoint.state.bestIteration) checkpoint.best = loadBest(*checkpoint.state.bestIteration, folder);
      return checkpoint;
    } catch (const UnsupportedError&) {
      throw;  // It is sound but needs another version of the program, so it must not be replaced.
    } catch (const InputError& error) {
      observer.onWarning(str("the checkpoint ", file, fault, ", so the one before it is tried.\n", error.what()));
      skipped = true;
    }
  }
  return std::nullopt;
}

void requireResumable(const Node& before, const Node& after) {
  std::vector<Difference> changes = differences(withNewDefaults(before), withNewDefaults(after));
  std::erase_if(changes, isAllowed);
  if (changes.empty()) return;

  std::string message = "the config is not the one that this run began with:";
  const auto shown = [](const Node& value) { return value.isNull() ? "absent" : toString(value); };
  for (size_t i = 0; i < std::min(changes.size(), kMaxDifferencesShown); ++i) {
    message += str("\n  ", changes[i].path, ": was ", shown(changes[i].before), ", now ", shown(changes[i].after));
  }
  if (changes.size() > kMaxDifferencesShown) message += str("\n  and ", changes.size() - kMaxDifferencesShown, " more");
  throw InputError(message +
                   "\nOnly more epochs, `accumulate`, `checkpoint`, `tensorboard` and `threshold` may differ. Undo the "
                   "change, or start a new run.");
}

void requireSameStart(const Checkpoint& before, const Checkpoint& after) {
  if (before.state.checksum == after.state.checksum && before.state.examples == after.state.examples &&
      nearlyEqual(signatureOf(before.network), signatureOf(after.network))) {
    return;
  }
  throw InputError(
      "the data, or the model in `from`, are not those that this run began with. Restore them, or start a new run.");
}

}  // namespace

void EpochResult::fields(Fields& f) {
  f("epoch", epoch, "Its number, from 0.");
  f("score", score, "The mean over its steps, weighted by their examples.");
  f("validation_score", validationScore, "At its end.");
  f("validation_accuracy", validationAccuracy, "Of the first output, if that is a class.");
  f("validation_metric", validationMetric, "Any other metric that early stopping follows.");
}

void RunState::fields(Fields& f) {
  f("version", version, "Of this format.").atLeast(1);
  f("config", config, "The run's config, with every default.").required();
  f("examples", examples, "In the training set.");
  f("checksum", checksum, "Of the files that training reads.");
  f("epochs", epochs, "Those that have ended.");
  f("score_sum", scoreSum, "Over the examples of the present epoch.");
  f("scored_examples", scoredExamples, "How many those are.");
  f("early_stopping", earlyStopping, "What the rule has seen.");
  f("best_iteration", bestIteration, "Names the file of the best model.");
}

bool isRunState(const Node& extras) {
  return extras.find("config") != nullptr && extras.find("checksum") != nullptr && extras.find("score_sum") != nullptr;
}

void Version1Data::fields(Fields& f) {
  f("signature", signature, "That of the run's latest checkpoint.");
  f("examples", examples, "In the training set.");
}

data::Splits Version1Data::operator()(const data::DataConfig& config, data::OpenOptions options) const {
  options.fitted.emplace(signature);
  options.use = data::OpenOptions::Use::Resume;
  options.trainingExamples = examples;
  return data::open(config, options);
}

std::optional<Version1Data> version1Data(const RunFolder& folder) {
  for (const fs::path& file : folder.checkpoints()) {
    try {
      const Checkpoint checkpoint = load(file);
      if (checkpoint.state.version > 1) break;
      return Version1Data{signatureOf(checkpoint.network), checkpoint.state.examples};
    } catch (const InputError&) {
      continue;  // Resuming says what is wrong with it.
    }
  }
  return std::nullopt;
}

std::optional<Checkpoint> checkpointToResume(const Checkpoint& fresh, const RunFolder& folder, Observer& observer) {
  bool skipped = false;
  std::optional<Checkpoint> latest = loadLatest(folder, observer, skipped);
  const bool finished = fs::exists(folder / kModelFile);
  // What looks like damage may be a key that only a newer program knows, and then the config has it too.
  if ((skipped || (finished && !latest)) && fs::exists(folder / kConfigFile)) {
    requireResumable(readYaml(folder / kConfigFile), fresh.state.config);
  }
  if (!latest && finished) {
    throw UsageError(UsageError::Remedy::Overwrite, {folder.path()},
                     "there is no checkpoint to resume from, and starting again would replace this run's model. "
                     "To train that model further, name it under `model.from`.");
  }
  if (!latest) {
    observer.onNote(str("There is no checkpoint in ", folder.path(), ", so training starts from the beginning."));
    return std::nullopt;
  }
  requireResumable(latest->state.config, parseSavedJson(toJsonLine(fresh.state.config)));
  requireSameStart(*latest, fresh);
  requireScheduleLeft(*latest, fresh.state.config);
  latest->state.config = fresh.state.config;
  if (latest->state.version == 1) {
    // From here on its files record the training examples too.
    latest->network.setPreprocessing(fresh.network.preprocessing());
    if (latest->best) latest->best->setPreprocessing(fresh.network.preprocessing());
  }
  observer.onNote(str("Resuming after ", counted(latest->network.progress().iteration, "iteration"), '.'));
  return latest;
}

}  // namespace dl4cpp::run
