#include "dl4cpp/run/tune.h"

#include <algorithm>
#include <cmath>

#include "config/files.h"
#include "config/relative_paths.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nn/model_data.h"
#include "model/evaluation.h"
#include "observing.h"
#include "report/provenance.h"
#include "train/calibration.h"
#include "train/history.h"
#include "train/ranks.h"
#include "train/refit.h"
#include "train/results.h"
#include "train/run.h"
#include "tune/ensemble.h"
#include "tune/search.h"

namespace dl4cpp::run {
namespace {

constexpr double kHeldOutShare = 0.15;
constexpr size_t kTrialsShown = 20;

/// The set that chose the best of many trials flatters it, so tuning needs both held-out sets.
Config withHeldOutSets(Config config, Observer& observer) {
  if (!config.data) return config;
  for (const auto& [source, name] : {std::pair(&config.data->validation, "validation"), {&config.data->test, "test"}}) {
    if (*source) continue;
    *source = std::make_shared<data::SplitSource>(kHeldOutShare);
    config.train.refit = true;
    observer.onNote(
        str("The config has no ", name, " set, so 15% of the training examples are one until the model is scored."));
  }
  if (std::exchange(config.data->folds, std::nullopt))
    observer.onNote("Tuning goes by the validation set, and passes over `folds`.");
  config.train.tensorboard = false;
  // A trial keeps the epoch that is best by the metric that ranks it.
  if (config.tune && config.tune->metric && config.train.earlyStopping)
    config.train.earlyStopping->monitor.metric = config.tune->metric;
  return config;
}

/// Scores cannot rank trials, since those may differ in their loss.
eval::Metric metricOf(const Config& config, const data::Preprocessing& preprocessing) {
  if (config.tune && config.tune->metric) return *config.tune->metric;
  if (config.train.earlyStopping && config.train.earlyStopping->monitor.metric)
    return *config.train.earlyStopping->monitor.metric;
  const data::OutputInfo& output = preprocessing.outputs().at(0);
  if (output.task != data::Task::Regression) return eval::Metric::LogLoss;
  return preprocessing.signature().window || !output.quantiles.empty() ? eval::Metric::Mae : eval::Metric::Rmse;
}

std::vector<nn::Step> stepsOf(const Attempt& attempt) {
  const std::vector<double> values = attempt.steps.toVector();
  std::vector<nn::Step> steps;
  for (size_t i = 0; i + 2 < values.size(); i += 3) {
    steps.push_back(
        {.iteration = std::llround(values[i]), .epoch = std::llround(values[i + 1]), .score = values[i + 2]});
  }
  return steps;
}

Course courseOf(const Attempt& attempt, const Experiment& experiment) {
  Course course{attempt.epochs,
                monitoredBy(experiment.config.train, experiment.data.preprocessing),
                attempt.bestEpoch,
                {"training"}};
  for (const nn::Step& step : stepsOf(attempt)) {
    course.steps.x.push_back(static_cast<double>(step.iteration));
    course.steps.y.push_back(step.score);
  }
  return course;
}

class Tuner {
 public:
  Tuner(const Config& config, const TuneOptions& options)
      : options_(options),
        observer_(orSilent(options.observer)),
        config_(withHeldOutSets(config, observer_)),
        space_(config_) {}

  TuneResult run() {
    const bool usesFolder = !options_.folder.empty() && ranks::isFirst();
    if (usesFolder) RunFolder::requireUsable(options_.folder, options_.ifExists, config_);
    Experiment first = data_.open(config_);
    first.requireTrainable();
    if (embeds(first.network)) first.config.fail("model", "an embedding has no metrics to tune it by.");
    nn::requireLabelsInRange(first.network, *first.data.train.batches);
    const eval::Metric metric = metricOf(config_, first.data.preprocessing);
    first.requireMetric(metric, "tune.metric");
    ranks::requireSame(toNode(first.data.preprocessing), "data");

    Study study(metric, canAverage(first.network) ? ensembleLimit() : 1);
    if (usesFolder) openFolder(first, study);
    study.broadcast();
    if (!study.all().empty()) observer_.onNote(str("Resuming after ", counted(std::ssize(study.all()), "trial"), '.'));
    Search search(space_, first, metric, options_, clock_, data_, study);
    TuneResult result{
        {.model = Model(std::move(first.network)), .report = eval::Report(first.data.preprocessing)}, config_, metric};
    first.data = {data::Preprocessing()};
    const bool ended = search.run();
    if (ended && ranks::any(study.isFinished())) {
      throw InputError(
          {options_.folder},
          "this search has ended, and its limit leaves no room for another trial. Raise the limit to extend it.");
    }
    if (ended) finish(result, search, study);
    for (const auto& entry : study.all()) result.trials.push_back(entry.second.trial);
    return result;
  }

 private:
  int64_t ensembleLimit() const { return config_.tune.value_or(TuneConfig()).ensemble; }

  void openFolder(const Experiment& first, Study& study) {
    Node start = withPathsFrom({}, first.fullConfig(), config_);
    start.set("checksum", checksumOfFiles(config_, RunState::kVersion));
    RunFolder::requireUsable(options_.folder, options_.ifExists, config_);  // Reading the data may have taken long.
    const RunFolder& folder = folder_.emplace(options_.folder);
    if (options_.ifExists == IfExists::Overwrite) folder.clear();
    study.saveTo(folder, std::move(start), options_.ifExists == IfExists::Resume);
    folder.markAs(config_.name);
    study.save(study.earlierSeconds(), /*due=*/true);
  }

  nn::ComputationGraph networkOf(const Config& config, const Attempt& attempt) {
    nn::ComputationGraph network = std::move(data_.open(config).network);
    network.setParams(attempt.parameters);
    return network;
  }

  Config configOf(const Attempt& attempt) const { return space_.configWith(attempt.trial.settings); }

  /// Returns the networks of the `attempts` that read their data as the first does, and leaves only those in the list.
  std::vector<nn::ComputationGraph> networksOf(std::vector<const Attempt*>& attempts) {
    std::vector<nn::ComputationGraph> networks;
    std::string reading;
    for (const Attempt* attempt : std::exchange(attempts, {})) {
      nn::ComputationGraph network = networkOf(configOf(*attempt), *attempt);
      if (networks.empty()) reading = data_.lastReading();
      if (data_.lastReading() != reading || (!networks.empty() && !(canAverage(network) && canAverage(networks[0]))))
        continue;
      networks.push_back(std::move(network));
      attempts.push_back(attempt);
    }
    return networks;
  }

  /// Members take turns, each time with a new seed, until the ensemble is full. The list is empty if none had time to
  /// end.
  std::optional<std::vector<nn::ComputationGraph>> refitted(const std::vector<const Attempt*>& members, Search& search,
                                                            int64_t count) {
    std::vector<Config> configs;
    std::vector<double> seconds;
    for (int64_t i = 0; i < count; ++i) {
      const Attempt& member = *members[i % members.size()];
      configs.push_back(refitConfig(configOf(member), member.epochsKept()));
      configs.back().seed += i;
      seconds.push_back(search.refitSeconds(member));
    }
    const std::optional<std::vector<Attempt>> attempts = search.refit(configs, seconds);
    if (!attempts) return std::nullopt;
    std::vector<nn::ComputationGraph> networks;
    for (const Attempt& attempt : *attempts) networks.push_back(networkOf(configs[attempt.trial.number], attempt));
    return networks;
  }

  void save(const Model& model, const char* name) const {
    if (folder_) model.network()->save(*folder_ / name, /*withUpdaterState=*/false);
  }

  void finish(TuneResult& result, Search& search, Study& study) {
    std::vector<const Attempt*> members = study.best();
    if (members.empty()) {
      const Trial& first = study.all().begin()->second.trial;
      const std::string message = str("no trial gave a model. The first ended so: ", first.error);
      if (first.status == Trial::Status::Diverged) throw NumericError(message);
      throw InputError(message);
    }
    Experiment best = data_.open(configOf(*members[0]));
    const Config& config = result.config = best.config;
    const Course course = courseOf(*members[0], best);
    const Node fullConfig = best.fullConfig();
    const Node provenance = provenanceOf(config, fullConfig, best.data);

    std::vector<nn::ComputationGraph> networks = networksOf(members);
    members.resize(ensembleSize(networks, wholeOf(best.data.validation, config.train), result.metric));
    networks.erase(networks.begin() + std::ssize(members), networks.end());
    for (const Attempt* member : members) result.members.push_back(member->trial.number);
    observer_.onNote(str("Of ", counted(std::ssize(study.all()), "trial"), ", the model ",
                         members.size() == 1 ? "is the best" : str("averages the best ", members.size()), '.'));
    nn::ComputationGraph network = averageOf(std::move(networks));
    const Calibration calibration = Calibration::fit(network, best.data, config.train, log_);
    Model model = calibration.applyTo(std::move(network));

    // A test set that was split off is scored before a refit learns from it, and a file after.
    const bool scoresFirst = !refits(config) || isSplit(config.data.value().test);
    std::optional<TrainResult> scored;
    if (scoresFirst) scored = resultOf(model, config, course, best.data, observer_);
    if (refits(config)) {
      auto refit = refitted(members, search, canAverage(best.network) ? ensembleLimit() : 1);
      if (!refit) return;
      save(model, kBeforeRefitFile);
      if (refit->empty()) {
        log_.onWarning(
            "no time was left to refit on all rows, so the model has not learnt from those that were held out.");
      } else {
        model = calibration.applyTo(averageOf(std::move(*refit)));
        best = data_.open(refitConfig(config, 1));
        if (scored) scored->report.facts.emplace_back("Then refitted on", counted(best.data.train.examples, "example"));
      }
    }
    save(model, kModelFile);
    result.run = scored ? std::move(*scored) : resultOf(model, config, course, best.data, observer_);
    result.run.model = model;

    eval::Report& report = result.run.report;
    report.warnings = log_.warnings;
    report.provenance = provenance;
    report.trials = study.table(result.members, kTrialsShown);
    report.facts.emplace_back("Trials", grouped(std::ssize(study.all())));
    if (folder_) {
      writeFile(*folder_ / kConfigFile, toYaml(withPathsFrom(folder_->path(), fullConfig, config)));
      writeFile(*folder_ / kTrialsFile, study.csv(result.members));
      writeFile(*folder_ / kEpochsFile, course.csv());
      History history(*folder_ / kHistoryFile, 0);
      for (const nn::Step& step : stepsOf(*members[0])) history.add(step);
      history.sync();
    }
    writeReport(result.run, search.elapsed(), folder_ ? &*folder_ : nullptr);
    study.finish(search.elapsed());
  }

  const Stopwatch clock_;
  const TuneOptions& options_;
  Observer& observer_;
  WarningLog log_{&observer_};
  const Config config_;
  const Space space_;
  SharedData data_{log_};
  std::optional<RunFolder> folder_;
};

}  // namespace

TuneResult tune(const Config& config, const TuneOptions& options) {
  validate(config);
  if (!options.seconds && !options.trials) throw InputError("tuning needs a limit: a number of seconds, or of trials.");
  if (!(options.seconds.value_or(1) > 0) || options.trials.value_or(1) < 1)
    throw InputError("the limits of tuning must be above 0.");
  if (options.folder.empty() && options.ifExists == IfExists::Resume) throw InputError("resuming needs a folder.");
  std::optional<TuneResult> result;
  ranks::together([&] { result = Tuner(config, options).run(); });
  return std::move(result.value());
}

}  // namespace dl4cpp::run
