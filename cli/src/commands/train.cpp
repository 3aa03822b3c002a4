#include "dl4cpp/run/train.h"

#include "commands/commands.h"
#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/run/folder.h"
#include "dl4cpp/run/tune.h"
#include "progress.h"
#include "stop_signals.h"

namespace dl4cpp::cli {
namespace {

/// Shows the run's progress, and turns signals into a request to stop once there is work to lose.
class TrainingDisplay : public run::Observer {
 public:
  TrainingDisplay(Console& console, std::filesystem::path folder) : console_(console), folder_(std::move(folder)) {}

  std::stop_token stopToken() const { return stop_.get_token(); }
  bool hasStarted() const { return signals_.has_value(); }

  void onNote(const std::string& message) override { console_.onNote(message); }
  void onWarning(const std::string& message) override { console_.onWarning(message); }

  void onTrainingStart(const nn::ComputationGraph& network, int64_t examples, const run::Progress& progress) override {
    signals_.emplace();
    display_.emplace(console_, progress);
    console_.note(str("Training ", counted(network.numParams(), "parameter"), " on ", counted(examples, "example"),
                      " with ", workers(), ", into ", folder_));
  }
  void onStep(const nn::Step& step, const run::Progress& progress) override {
    if (step.endsBatch) display_->batchDone(progress, step.examples);
    if (StopSignals::received()) stop_.request_stop();
  }
  void onEpochEnd(const run::EpochResult& result, const run::Progress& progress, bool last) override {
    display_->epochDone(progress, result, last);
    if (StopSignals::received()) stop_.request_stop();
  }
  void onTuning(const run::TuningProgress& progress) override {
    if (!signals_) signals_.emplace();
    if (StopSignals::received()) stop_.request_stop();
    if (!console_.isLive()) return;
    console_.status(str(counted(progress.trials, "trial"), " in ", duration(progress.seconds),
                        progress.refitting ? ", refitting the best" : ""));
  }

 private:
  Console& console_;
  std::filesystem::path folder_;
  std::stop_source stop_;
  std::optional<StopSignals> signals_;
  std::optional<ProgressDisplay> display_;
};

/// The folder of a run without `--out`. It is made at once, so that runs which start together get one each, and is
/// removed again if the run fails before it writes anything.
struct DefaultFolder {
  DefaultFolder(const std::string& name, bool last) {
    if (name.empty()) return;
    const auto used = last ? run::lastFolder(kRunsFolder, name) : std::nullopt;
    // The other ranks only need to know that the run has a folder.
    const bool first = nn::Cluster::world().rank() == 0;
    path = used ? *used : first ? run::makeNextFolder(kRunsFolder, name) : kRunsFolder;
    made = first && !used;
  }
  ~DefaultFolder() {
    std::error_code notEmpty;
    if (made) std::filesystem::remove(path, notEmpty);
  }
  DefaultFolder(const DefaultFolder&) = delete;
  DefaultFolder& operator=(const DefaultFolder&) = delete;

  std::filesystem::path path;
  bool made = false;
};

}  // namespace

void TrainCommand::run(Console& console) const {
  const Stopwatch clock;
  const run::Config given = withModelFetched(run::Config::read(config, overridesOf(settings, encoding)), console);
  const DefaultFolder defaultFolder(out.empty() ? given.name : "", resume || overwrite);
  run::TrainOptions options{.folder = out.empty() ? defaultFolder.path : out};
  if (resume) options.ifExists = run::IfExists::Resume;
  if (overwrite) options.ifExists = run::IfExists::Overwrite;
  TrainingDisplay display(console, options.folder);
  options.observer = &display;
  options.stop = display.stopToken();

  const run::TrainResult result = [&] {
    try {
      if (!seconds && !trials) return run::train(given, options);
      return run::tune(given, {options.folder, options.ifExists, options.stop, &display, seconds, trials}).run;
    } catch (const IoError& error) {
      if (!display.hasStarted()) throw;
      throw IoError(
          str(error.what(), "\nEarlier checkpoints are intact. Fix this and repeat the command with --resume."));
    }
  }();
  if (!result.finished) {
    throw Error(str("stopped after ",
                    seconds || trials ? "the trials that had ended"
                                      : counted(result.model.network()->progress().iteration, "iteration"),
                    ", all saved in ", options.folder, ".\nTo go on, repeat the command with --resume."));
  }
  if (result.evaluatedOn != run::HeldOut::None) {
    const char* set = result.evaluatedOn == run::HeldOut::Test ? "test" : "validation";
    console.print(str("On the ", set, " set:\n", result.report.stats()));
  }
  console.print(result.report.conclusion());
  console.note(str("Done in ", duration(clock.seconds()), ". The model is ", options.folder / run::kModelFile,
                   " and the report ", options.folder / run::kReportFile));
}

}  // namespace dl4cpp::cli
