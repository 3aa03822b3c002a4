#include "tune/search.h"

#include <algorithm>
#include <cmath>

#include "config/files.h"
#include "dl4cpp/nn/cluster.h"
#include "model/evaluation.h"
#include "observing.h"
#include "train/ranks.h"
#include "train/refit.h"
#include "tune/sampler.h"

namespace dl4cpp::run {
namespace {

constexpr int64_t kAll = std::numeric_limits<int64_t>::max();
/// A rung prunes once so many trials have reached it.
constexpr size_t kMinAtRung = 3;
/// After so many draws of values that have been tried, there are taken to be no others.
constexpr int kMaxDraws = 200;
/// Each trial that is drawn near the best ones fits the noise of the validation set a little more, and the model gets
/// worse for it. So there is one such trial for so many of its examples, and the rest take no lead from it.
constexpr int64_t kExamplesPerGuidedTrial = 25;
constexpr int64_t kMinGuidedTrials = 32;
/// At most this share of the time is left for refits.
constexpr double kMaxRefitShare = 0.4;
/// Writing the report takes about so long, apart from running the model.
constexpr double kReportSeconds = 0.3;

bool isOurs(int64_t number) { return number % ranks::count() == nn::Cluster::world().rank(); }

/// Returns a sum of hashes of where the held-out examples came from.
size_t heldOutRowsOf(const Experiment& experiment) {
  size_t sum = 0;
  for (const data::Part* part : {&experiment.data.validation, &experiment.data.test}) {
    const data::Part whole = wholeOf(*part, experiment.config.train);
    for (sum = sum * 31 + whole.examples; whole.batches && whole.batches->hasNext();) {
      const data::Metadata origins = whole.batches->next().metadata;
      for (int64_t i = 0; i < origins.size(); ++i) sum += std::hash<std::string>()(toString(origins[i]));
    }
  }
  return sum;
}

bool tunesData(const Named<Node>& settings) {
  return std::ranges::any_of(settings, [](const auto& setting) { return setting.first.starts_with("data."); });
}

}  // namespace

Search::Search(const Space& space, const Experiment& first, eval::Metric metric, const TuneOptions& options,
               const Stopwatch& clock, SharedData& data, Study& study)
    : space_(space),
      config_(first.config),
      metric_(metric),
      options_(options),
      clock_(clock),
      data_(data),
      study_(study),
      workers_(Workers::suiting(first)),
      readingSeconds_(clock.seconds()),
      guidedTrials_(std::max(kMinGuidedTrials, first.data.validation.examples / kExamplesPerGuidedTrial)) {
  const auto train = static_cast<double>(first.data.train.examples);
  const auto validation = static_cast<double>(first.data.validation.examples);
  const auto test = static_cast<double>(first.data.test.examples);
  const data::DataConfig& sources = config_.data.value();
  if (refits(config_))
    refitGrowth_ = 1 + ((isSplit(sources.validation) ? validation : 0) + (isSplit(sources.test) ? test : 0)) / train;
  if (tunesData(space.settingsAt(Point(space.dimensions().size())))) heldOutRows_ = heldOutRowsOf(first);
  finalPasses_ = 3 + 2 * test / validation;
  for (const auto& [number, attempt] : study.all()) proposed_[number] = attempt.trial.settings;
  reserve_ = reserve();
}

double Search::refitSeconds(const Attempt& attempt) const {
  const auto epochs = static_cast<double>(std::max<int64_t>(1, attempt.trial.epochs));
  return refitGrowth_ * attempt.trial.seconds * static_cast<double>(attempt.epochsKept()) / epochs;
}

double Search::reserve() const {
  double refits = 0;
  double longest = 0;
  double scoring = kReportSeconds + (refitGrowth_ > 0 ? readingSeconds_ : 0);
  for (const Attempt* attempt : study_.best()) {
    if (longest == 0) longest = refitSeconds(*attempt);
    refits += refitSeconds(*attempt) / static_cast<double>(workers_.count * ranks::count());
    scoring += finalPasses_ * attempt->scoringSeconds / static_cast<double>(workers_.count);
  }
  return scoring + std::max(longest, std::min(refits, kMaxRefitShare * options_.seconds.value_or(0)));
}

bool Search::tick(bool refitting, double deadline) {
  orSilent(options_.observer).onTuning({std::ssize(study_.all()), elapsed(), refitting});
  return !options_.stop.stop_requested() && elapsed() < deadline;
}

std::optional<Attempt> Search::proposal(int64_t number, int64_t seen) const {
  if (number == 0 && space_.isImplied()) return Attempt();
  std::vector<Point> ranked;
  for (const Attempt* attempt : study_.ranked(seen)) {
    if (!attempt->point.empty() && number < guidedTrials_) ranked.push_back(attempt->point);
  }
  std::seed_seq seeds{config_.seed, config_.seed >> 32, static_cast<uint64_t>(number)};
  std::mt19937_64 random(seeds);
  for (int draw = 0; draw < kMaxDraws; ++draw) {
    if (draw == kMaxDraws / 20) ranked.clear();  // The good regions are used up.
    Point point = propose(space_.dimensions(), ranked, random);
    Named<Node> settings = space_.settingsAt(point);
    const auto isSame = [&](const auto& earlier) { return earlier.first < number && earlier.second == settings; };
    if (std::ranges::none_of(proposed_, isSame)) return Attempt{{number, std::move(settings)}, std::move(point)};
  }
  return std::nullopt;
}

Workers::Job Search::jobFor(Attempt attempt, int64_t seen) {
  const auto objective = std::make_shared<Objective>(Objective{metric_});
  for (size_t rung = 0; rung < kRungs; ++rung) {
    std::vector<double> errors;
    for (const auto& [number, earlier] : study_.all()) {
      if (number < seen && rung < earlier.rungs.size()) errors.push_back(earlier.rungs[rung]);
    }
    std::ranges::sort(errors);
    if (errors.size() >= kMinAtRung) objective->bars.at(rung) = errors[errors.size() / 2];
  }
  try {
    const auto experiment = std::make_shared<Experiment>(data_.open(space_.configWith(attempt.trial.settings)));
    if (heldOutRows_ && heldOutRowsOf(*experiment) != *heldOutRows_) {
      throw InputError(
          "with these values other examples are held out than with the config's own, so the scores cannot be "
          "compared.");
    }
    objective->validation = wholeOf(experiment->data.validation, experiment->config.train);
    return [=](const std::stop_token& stop) { return runAttempt(attempt, *experiment, *objective, stop); };
  } catch (const InputError& error) {
    attempt.trial.status = Trial::Status::Failed;
    attempt.trial.error = error.message();
    return [=](const std::stop_token& /*stop*/) { return attempt; };
  }
}

Workers::Job Search::nextJob(int64_t end) {
  // To repeat exactly, a trial goes by those that lie some way before it, whichever others have ended by then.
  const int64_t lag = std::max<int64_t>(4, 2 * workers_.count * ranks::count()) - 1;
  for (; next_ < end && !exhausted_; ++next_) {
    if (study_.all().contains(next_)) continue;
    const int64_t seen = options_.seconds ? kAll : std::max<int64_t>(0, next_ - lag);
    if (seen != kAll && std::distance(study_.all().begin(), study_.all().lower_bound(seen)) < seen) return {};
    std::optional<Attempt> attempt = proposal(next_, seen);
    exhausted_ = !attempt;
    if (!attempt) return {};
    proposed_[next_] = attempt->trial.settings;
    if (!isOurs(next_)) continue;
    ++next_;
    return jobFor(std::move(*attempt), seen);
  }
  return {};
}

void Search::record(Attempt attempt) {
  const Trial trial = attempt.trial;
  study_.add(std::move(attempt));
  reserve_ = reserve();
  study_.save(elapsed(), /*due=*/false);
  if (!trial.value || study_.ranked()[0]->trial.number != trial.number) return;
  orSilent(options_.observer)
      .onNote(str("Trial ", trial.number, trial.settings.empty() ? ", the config as it is," : "", " has the best ",
                  titleOf(metric_), " so far: ", textOf(metric_, *trial.value)));
}

bool Search::run() {
  const int64_t limit = options_.trials.value_or(kAll);
  // Ranks learn of each other's trials between rounds. A single process has one round.
  const int64_t round = ranks::count() > 1 ? 2 * workers_.count * ranks::count() : limit;
  const auto goesOn = [&] {
    // There must be some model, so the first trial gets half of the time even if that leaves too little.
    const double seconds = options_.seconds.value_or(HUGE_VAL);
    return tick(false, next_ == 0 && study_.all().empty() ? HUGE_VAL : std::max(seconds / 2, seconds - reserve_));
  };
  for (bool over = false; !over;) {
    const int64_t end = next_ + std::min(round, limit - next_);
    std::vector<Attempt> fresh;
    const auto done = [&](Attempt attempt) {
      if (attempt.trial.status == Trial::Status::OutOfTime && options_.stop.stop_requested()) return;
      ranks::count() == 1 ? record(std::move(attempt)) : fresh.push_back(std::move(attempt));
    };
    workers_.run([&] { return nextJob(end); }, done, goesOn);
    for (Attempt& attempt : gathered(std::move(fresh))) record(std::move(attempt));
    next_ = end;
    over = ranks::any(end == limit || exhausted_ || !goesOn());
  }
  if (!study_.isFinished()) study_.save(elapsed(), /*due=*/true);
  return !ranks::any(options_.stop.stop_requested());
}

std::optional<std::vector<Attempt>> Search::refit(const std::vector<Config>& configs,
                                                  const std::vector<double>& seconds) {
  // An estimate may be a little off, and a refit that is cut short is lost.
  constexpr double kGrace = 1.06;
  const double budget = options_.seconds.value_or(HUGE_VAL);
  int64_t number = 0;
  const auto next = [&]() -> Workers::Job {
    while (number < std::ssize(configs) && !(isOurs(number) && (number == 0 || elapsed() + seconds[number] < budget)))
      ++number;
    if (number == std::ssize(configs)) return {};
    const auto experiment = std::make_shared<Experiment>(data_.open(configs[number]));
    return [=, this, attempt = Attempt{{number++}}](const std::stop_token& stop) {
      return runAttempt(attempt, *experiment, {metric_}, stop);
    };
  };
  std::vector<Attempt> ended;
  const auto done = [&](Attempt attempt) {
    if (attempt.trial.status == Trial::Status::Finished) ended.push_back(std::move(attempt));
  };
  workers_.run(next, done, [&] { return tick(true, kGrace * budget); });
  if (ranks::any(options_.stop.stop_requested())) return std::nullopt;
  ended = gathered(std::move(ended));
  std::ranges::sort(ended, {}, [](const Attempt& attempt) { return attempt.trial.number; });
  return ended;
}

}  // namespace dl4cpp::run
