#include "dl4cpp/nd/execution.h"
#include "run/tables.h"
#include "tune/ensemble.h"
#include "tune/sampler.h"

namespace dl4cpp::run {
namespace {

using testing::HasSubstr;
using enum Trial::Status;

class Tuning : public Tables {
 protected:
  void SetUp() override {
    write(500, [&](double a, double b, double /*c*/) { return str(a * b + noise() / 10); });
  }

  static Node withoutTimes(std::vector<Trial> trials) {
    for (Trial& trial : trials) trial.seconds = 0;
    return toNode(trials);
  }

  static int64_t count(const TuneResult& result, Trial::Status status) {
    return std::ranges::count(result.trials, status, &Trial::status);
  }

  /// With more trials side by side, each knows less of the others.
  const nd::ExecutionScope twoAtATime{{.threads = 2}};
};

/// Calls a function whenever tuning reports.
struct Watcher : Observer {
  explicit Watcher(std::function<void(const TuningProgress&)> watch) : watch(std::move(watch)) {}
  void onTuning(const TuningProgress& progress) override { watch(progress); }

  std::function<void(const TuningProgress&)> watch;
};

TEST_F(Tuning, FindsTheRateThatLearnsAndWritesARunFolder) {
  const Config config = configOf("mse", {"tune.space={train.updater.learning_rate: {min: 0.00001, max: 0.1, log: "
                                         "true}, model.layers.0.n_out: {min: 4, max: 20}}"});
  // The data are read once, so they are not missed.
  const std::string rows = readFile(scratch / "t.csv");
  Watcher remover([&](const TuningProgress&) { std::filesystem::remove(scratch / "t.csv"); });
  const TuneResult result = tune(config, {.folder = scratch / "run", .observer = &remover, .trials = 30});
  scratch.write("t.csv", rows);

  EXPECT_EQ(result.trials.size(), 30);
  // The noise alone has an RMSE of 0.058, and a b one of 1/3.
  EXPECT_LT(result.run.report.outputs()[0].value(eval::Metric::Rmse), 0.12);
  EXPECT_EQ(Model::open(scratch / "run").evaluate(config).metrics().at("examples"), 200);
  EXPECT_THAT(readFile(scratch / "run/trials.csv"),
              testing::StartsWith("trial,status,in_model,rmse,epochs,seconds,train.updater.learning_rate,"));

  const TrainResult winner = train(Config::read(scratch / "run/config.yaml"));
  EXPECT_NEAR(winner.epochs.back().score, result.run.epochs.back().score, 1e-3);
}

TEST_F(Tuning, TrialsThatDoNotLearnStopEarly) {
  write(500, [&](double a, double b, double /*c*/) { return str(a - b); });
  const Config config = configOf("mse", {"tune.space={train.updater.learning_rate: [0.000001, 0.02], "
                                         "model.layers.0.n_out: {min: 8, max: 19}}"});
  const TuneResult result = tune(config, {.trials = 24});
  // The first few have no others to be held against.
  for (const Trial& trial : std::span(result.trials).subspan(12)) {
    const bool learns = trial.settings[0].second.asDouble() > 0.001;
    EXPECT_TRUE(learns || trial.status == Pruned) << trial.number;
  }
  EXPECT_GE(count(result, Pruned), 6);
}

TEST_F(Tuning, RepeatsExactlyWhateverIsStoppedAndResumed) {
  const Config config = configOf("mse", {"train.early_stopping=3", "train.refit=true", "tune.ensemble=3"});
  const TuneResult whole = tune(config, {.trials = 14});
  EXPECT_TRUE(whole.trials.at(0).settings.empty());

  TuneOptions options{.folder = scratch / "run", .ifExists = IfExists::Resume, .trials = 14};
  for (const int64_t trials : {3, 9, 14}) {
    std::stop_source stop;
    Watcher stopper([&](const TuningProgress& progress) {
      if (progress.trials >= trials && (trials < 14 || progress.refitting)) stop.request_stop();
    });
    TuneOptions stopping = options;
    stopping.stop = stop.get_token();
    stopping.observer = &stopper;
    EXPECT_FALSE(tune(config, stopping).run.finished);
    EXPECT_FALSE(std::filesystem::exists(scratch / "run" / kModelFile));
  }
  const TuneResult resumed = tune(config, options);
  EXPECT_EQ(withoutTimes(resumed.trials), withoutTimes(whole.trials));
  EXPECT_TRUE(resumed.run.model.network()->params().equals(whole.run.model.network()->params()));
  EXPECT_THAT(test::errorOf([&] { tune(configOf("mae"), options); }), HasSubstr("when this search began"));

  const std::string model = readFile(scratch / "run" / kModelFile);
  EXPECT_THAT(test::errorOf([&] { tune(config, options); }), HasSubstr("this search has ended"));
  EXPECT_TRUE(readFile(scratch / "run" / kModelFile) == model);
  options.trials = 15;
  EXPECT_EQ(tune(config, options).trials.size(), 15);
}

TEST_F(Tuning, SurvivesTrialsThatDivergeOrCannotBeBuiltAndEndsWhenAllAreTried) {
  const Config config = configOf(
      "mse",
      {"train.updater=sgd", "tune.space={train.updater.learning_rate: [0.1, 1e9], model.layers.1.n_out: [1, 2]}"});
  const TuneResult result = tune(config, {.seconds = 1000});
  EXPECT_EQ(result.trials.size(), 4);
  EXPECT_EQ(count(result, Finished), 1);
  EXPECT_EQ(count(result, Diverged), 1);
  EXPECT_EQ(count(result, Failed), 2);
  EXPECT_THAT(test::errorOf<NumericError>([&] {
                tune(configOf("mse", {"train.updater=sgd", "tune.space={train.updater.learning_rate: [1e9]}"}),
                     {.trials = 3});
              }),
              HasSubstr("no trial gave a model"));
}

TEST_F(Tuning, ReadsAnewForKeysOfTheData) {
  const TuneResult result =
      tune(configOf("mse", {"tune.space={data.train.ignore: [[a], [c]]}", "train.epochs=40"}), {.trials = 2});
  EXPECT_EQ(result.members.size(), 1);
  EXPECT_EQ(result.run.model.signature().inputs[0].columns[0].name, "a");
}

TEST_F(Tuning, ATrialMayNotWinByDroppingHardRows) {
  scratch.write(
      "t.csv", readFile(scratch / "t.csv") + [&] {
        std::string rows;
        for (int i = 0; i < 100; ++i) rows += str(',', noise(), ',', noise(), ',', 5 * noise(), '\n');
        return rows;
      }());
  const TuneResult result = tune(
      configOf("mse", {"data.train.missing=median", "tune.space={data.train.missing: [drop, median]}"}), {.trials = 2});
  EXPECT_EQ(count(result, Failed), 1);
  EXPECT_EQ(result.run.report.metrics().at("examples"), 240);
}

TEST_F(Tuning, TrialsDecideByTheThresholdThatTheModelGets) {
  // So few are positive that at a half the F1 would be near 0.
  write(2000, [&](double a, double /*b*/, double /*c*/) { return a > 0.6 && noise() > 0.3 ? "yes" : "no"; });
  const TuneResult result = tune(configOf("mcxent", {"tune.metric=f1", "train.threshold=f1"}), {.trials = 2});
  EXPECT_GT(result.trials[0].value, 0.4);
}

TEST_F(Tuning, ClaimsNothingOnNoiseEvenWithoutATestSet) {
  write(800, [&](auto...) { return noise() > 0 ? "yes" : "no"; });
  const TuneResult result = tune(configOf("mcxent", {"data.test=", "tune.metric=accuracy"}), {.trials = 24});
  EXPECT_EQ(result.run.evaluatedOn, HeldOut::Test);
  EXPECT_TRUE(result.run.report.assessment.value().has(eval::Assessment::Finding::NoBetterThanTrivial));
}

TEST_F(Tuning, RefusesARangeThatFitsNoKey) {
  const auto refusal = [&](const char* space) {
    return test::errorOf([&] { tune(configOf("mse", {str("tune.space=", space)}), {.trials = 1}); });
  };
  EXPECT_THAT(refusal("{train.epoch: [1, 2]}"), HasSubstr(R"(Did you mean "epochs")"));
  EXPECT_THAT(refusal("{train.batch_size: {min: 0, max: 9}}"), HasSubstr("at least 1"));
  EXPECT_THAT(refusal("{seed: [1, 2]}"), HasSubstr("same examples"));
  EXPECT_THAT(refusal("{train.epochs: {min: 3}}"), HasSubstr("`min` and `max`"));
}

TEST(Ensembles, AnswerWithTheMeanOfTheirMembers) {
  for (const char* name : {"penguins", "co2", "digit-scenes", "sentences", "characters"}) {
    SCOPED_TRACE(name);
    std::vector<nn::ComputationGraph> members;
    members.push_back(train(Config::read(str("configs/", name, ".yaml"), {"train.epochs=1", "train.refit=false"}))
                          .model.network()
                          ->clone());
    members.push_back(members[0].clone());
    members[1].setParams(members[0].params() * 0.5);
    const nd::Tensors x = data::open(Config::read(str("configs/", name, ".yaml")).data.value(),
                                     {.fitted = members[0].preprocessing(), .use = data::OpenOptions::Use::Resume})
                              .train.batches->next()
                              .features;
    const nd::Tensor mean = (members[0].output(x)[0] + members[1].output(x)[0]) / 2;
    const test::Scratch scratch;
    averageOf(std::move(members)).save(scratch / "model.h5");
    EXPECT_LT(nd::max(nd::abs(nn::ComputationGraph::load(scratch / "model.h5").output(x)[0] - mean)).item(), 1e-5);
  }
}

TEST(Sampler, DrawsMoreNearTheGoodPoints) {
  std::mt19937_64 random(1);
  const auto errorAt = [](const Point& point) {
    return std::abs(point[0] - 0.8) + (choiceAt(point[1], 4) == 1 ? 0 : 0.3);
  };
  std::vector<Point> ranked;
  double lateErrors = 0;
  for (int i = 0; i < 60; ++i) {
    ranked.push_back(propose({{0}, {4}}, ranked, random));
    if (i >= 30) lateErrors += errorAt(ranked.back()) / 30;
    std::ranges::sort(ranked, {}, errorAt);
  }
  // Even draws have a mean error of 0.34 + 0.225.
  EXPECT_LT(lateErrors, 0.565 / 2);
}

}  // namespace
}  // namespace dl4cpp::run
