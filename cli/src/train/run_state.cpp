#include "train/run_state.h"

#include "config/key_paths.h"
#include "model/experiment.h"
#include "model/fitting.h"

namespace dl4cpp::cli {
namespace {

constexpr size_t kMaxDifferencesShown = 12;

Checkpoint load(const std::filesystem::path& file, const RunFolder& folder) {
  Checkpoint checkpoint{nn::ComputationGraph::load(file)};
  const Node state = std::exchange(checkpoint.network.extras(), {});
  if (const int64_t version = state.at("version").asInt(); version > RunState::kVersion) {
    throw UnsupportedError(str(file, ": the checkpoint has format version ", version,
                               ", but this dl4cpp resumes up to ", RunState::kVersion, ". Use a newer dl4cpp."));
  }
  checkpoint.state = fromNode<RunState>(state);
  if (checkpoint.state.bestIteration) {
    checkpoint.best = nn::ComputationGraph::load(folder.best(*checkpoint.state.bestIteration));
    checkpoint.bestIsSaved = true;
  }
  return checkpoint;
}

bool isAllowed(const Difference& change) {
  // Files may move, since the checksum tells whether they are the same.
  const auto isPath = [](const Node& value) { return value.isString() && value.asString().starts_with('/'); };
  const bool namesFile = change.path.starts_with("data.") || change.path == "model.from";
  if (namesFile && isPath(change.before) && isPath(change.after)) return true;
  if (change.path == "train.epochs") return change.after.asInt() > change.before.asInt();
  return change.path == "train.accumulate" || change.path.starts_with("train.checkpoint.");
}

}  // namespace

void EpochResult::fields(Fields& f) {
  f("epoch", epoch, "Its number, from 0.");
  f("score", score, "The mean over its steps, weighted by their examples.");
  f("validation_score", validationScore, "At its end.");
  f("validation_accuracy", validationAccuracy, "Of the first output, if that is a class.");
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

std::optional<Checkpoint> Checkpoint::loadLatest(const RunFolder& folder, Console& console) {
  for (const std::filesystem::path& file : folder.checkpoints()) {
    try {
      return load(file, folder);
    } catch (const UnsupportedError&) {
      throw;  // It is sound but needs another version of the program, so it must not be replaced.
    } catch (const Error& error) {
      console.warn(str("the checkpoint ", file, " is damaged, so the one before it is tried.\n", error.what()));
    }
  }
  return std::nullopt;
}

void Checkpoint::save(const RunFolder& folder) {
  if (best && !bestIsSaved) best->save(folder.best(best->progress().iteration));
  bestIsSaved = true;
  network.extras() = toNode(state);
  network.save(folder.checkpoint(network.progress().iteration));
  network.extras() = {};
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
  throw InputError(
      message + "\nOnly more epochs, `accumulate` and `checkpoint` may differ. Undo the change, or start a new run.");
}

void requireSameStart(const Checkpoint& before, const Checkpoint& after) {
  if (before.state.checksum == after.state.checksum && before.state.examples == after.state.examples &&
      learntAlike(before.network.preprocessing(), after.network.preprocessing())) {
    return;
  }
  throw InputError(
      "the data, or the model in `from`, are not those that this run began with. Restore them, or start a new run.");
}

}  // namespace dl4cpp::cli
