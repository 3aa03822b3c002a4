#include <set>

#include "run/tables.h"

namespace dl4cpp::run {
namespace {

using testing::HasSubstr;
using Kind = eval::Assessment::Baseline::Kind;
using enum eval::Assessment::Finding;

class Verdicts : public Tables {
 protected:
  eval::Assessment assess(const char* loss, const std::vector<Override>& overrides = {}) const {
    return train(configOf(loss, overrides)).report.assessment.value();
  }

  static double valueOf(const eval::Assessment& assessment, Kind kind) {
    return std::ranges::find(assessment.baselines, kind, &eval::Assessment::Baseline::kind)->values.at(0);
  }
};

TEST_F(Verdicts, ALinearRuleGivesItsFormulasBaselinesAndImportance) {
  // Each even variable has a variance of 1/3.
  write(4000, [&](double a, double b, double /*c*/) { return str(3 * a - b + noise()); });
  const eval::Assessment found = assess("mse");
  EXPECT_NEAR(valueOf(found, Kind::Mean), std::sqrt(11.0 / 3), 0.08);
  EXPECT_NEAR(valueOf(found, Kind::Linear), std::sqrt(1.0 / 3), 0.02);
  EXPECT_THAT(found.findings, testing::ElementsAre(NoBetterThanLinear));
  EXPECT_THAT(found.slices, testing::IsEmpty());

  // Shuffling a column of weight w adds 2 w^2 / 3 to the squared error.
  ASSERT_EQ(found.importance.size(), 3);
  for (const auto& [rank, column, weight] : {std::tuple(0, "a", 3), {1, "b", 1}, {2, "c", 0}}) {
    EXPECT_EQ(found.importance[rank].column, column);
    EXPECT_NEAR(found.importance[rank].increase, std::sqrt((1 + 2.0 * weight * weight) / 3) - std::sqrt(1.0 / 3), 0.08);
  }
}

TEST_F(Verdicts, ARuleThatNoLineFitsBeatsBothAndItsNoisyQuarterIsNamed) {
  write(4000, [&](double a, double b, double c) { return (c > 0.5 ? noise() : a * b) > 0 ? "yes" : "no"; });
  const eval::Assessment found = assess("mcxent", {"train.epochs=40", "train.early_stopping=3"});
  EXPECT_NEAR(valueOf(found, Kind::Linear), 0.5, 0.1);
  EXPECT_THAT(found.findings, testing::IsEmpty());
  EXPECT_THAT(found.verdict.at(1), HasSubstr("and than a linear model"));
  ASSERT_FALSE(found.slices.empty());
  EXPECT_EQ(found.slices[0].column, "c");
  // On coin flips no model's log loss is below ln 2, and a confident one's is above.
  EXPECT_THAT(found.slices[0].error, testing::AllOf(testing::Gt(std::log(2) - 0.02), testing::Lt(1)));
}

TEST_F(Verdicts, NoiseIsNoBetterThanTheBaselineAndMemorisingItIsOverfitting) {
  write(300, [&](auto...) { return noise() > 0 ? "yes" : "no"; });
  const eval::Assessment found = assess("mcxent", {"train.epochs=600", "model.layers.0.n_out=64"});
  EXPECT_THAT(found.findings, testing::ElementsAre(NoBetterThanTrivial, Overfitted));
}

TEST_F(Verdicts, AShortRunAndASmallTestSetAreNamed) {
  write(200, [&](double a, double b, double /*c*/) { return str(a - b); });
  const eval::Assessment found = assess("mse", {"train.epochs=3", "train.updater.learning_rate=0.01"});
  EXPECT_TRUE(found.has(Unfinished));
  EXPECT_TRUE(found.has(FewExamples));
}

TEST_F(Verdicts, AForecastMustBeatTheLastSeason) {
  const eval::Report report = train(Config::read("configs/co2.yaml", {"train.epochs=5", "train.refit=false"})).report;
  const eval::Assessment& found = report.assessment.value();
  EXPECT_NEAR(valueOf(found, Kind::SeasonalNaive), report.forecasts().at(0).figures().seasonalError, 1e-9);
  ASSERT_FALSE(found.forecasts.empty());
  const eval::Assessment::Forecast& first = found.forecasts[0];
  const std::string line = data::readLines(first.source.file, {first.source.line})[0];
  EXPECT_NEAR(first.history.back(), std::stod(line.substr(line.find(',') + 1)), 1e-3);
  EXPECT_EQ(first.high.size(), 12);
}

using Decisions = Tables;

TEST_F(Decisions, AThresholdIsChosenSavedAndUsed) {
  // The probability of a yes is (a + 1) / 2, so when a miss costs four false alarms, the best threshold is 1/5.
  write(6000, [&](double a, auto...) { return noise() < a ? "yes" : "no"; });
  for (const char* loss : {"mcxent", "xent"}) {
    const Config config =
        configOf(loss, {"train.threshold.costs=[[0, 1], [4, 0]]", "train.epochs=4", "train.refit=true"});
    train(config, {.folder = scratch / loss});
    const Model model = Model::open(scratch / loss);
    EXPECT_NEAR(model.signature().outputs[0].threshold.value(), 0.2, 0.1);
    EXPECT_EQ(model.predict(data::Rows{{{"a", -0.25}, {"b", 0}, {"c", 0}}})[0].label, "yes");
  }
  EXPECT_THAT(
      test::errorOf([] { train(Config::read("configs/digits.yaml", {"train.threshold=f1", "data.validation=0.1"})); }),
      HasSubstr("two classes"));
}

TEST_F(Decisions, EarlyStoppingFollowsAnyMetric) {
  write(500, [&](double a, auto...) { return noise() < a ? "yes" : "no"; });
  const Config config = configOf("mcxent", {"train.early_stopping={patience: 4, monitor: auc}", "data.test="});
  const TrainResult result = train(config, {.folder = scratch / "run"});
  EXPECT_EQ(std::ranges::max(result.epochs, {}, &EpochResult::validationMetric).validationMetric,
            result.report.outputs()[0].value(eval::Metric::Auc));
  EXPECT_THAT(readFile(scratch / "run/epochs.csv"), HasSubstr("validation_accuracy,validation_auc\n"));
  EXPECT_THAT(test::errorOf([&] { train(configOf("mcxent", {"train.early_stopping.monitor=rmse"})); }),
              HasSubstr("RMSE needs"));
}

using Reports = Tables;

TEST_F(Reports, CrossValidationScoresEachRowByAModelThatHasNotSeenIt) {
  write(150, [&](auto...) { return noise() > 0 ? "yes" : "no"; });
  const Config config = configOf("mcxent", {"data.folds=3", "data.test=", "data.validation=", "train.epochs=300"});
  const TrainResult result = train(config, {.folder = scratch / "run"});
  std::set<int64_t> lines;
  double right = 0;
  for (const data::Prediction& answer : result.outOfFold) {
    lines.insert(answer.origin.line);
    right += data::readLines(answer.origin.file, {answer.origin.line})[0].ends_with(answer.label) ? 1 : 0;
  }
  EXPECT_EQ(lines.size(), 150);
  EXPECT_NEAR(right / 150, 0.5, 0.13);

  const Node accuracy = readJson(scratch / "run/evaluation.json").at("cross_validation").at("accuracy");
  const auto folds = fromNode<std::vector<double>>(accuracy.at("folds"));
  EXPECT_NEAR(accuracy.at("mean").asDouble(), right / 150, 1e-12);
  double squares = 0;
  for (const double fold : folds) squares += std::pow(fold - right / 150, 2);
  EXPECT_NEAR(accuracy.at("deviation").asDouble(), std::sqrt(squares / 2), 1e-12);
  EXPECT_THAT(readFile(scratch / "run/out-of-fold.csv"),
              testing::StartsWith("fold,source,prediction,probability_no,probability_yes\n1,t.csv:"));
}

TEST_F(Reports, FollowTrainingAndSayWhatTheyCameFrom) {
  struct Reader : Observer {
    void onEpochEnd(const EpochResult& result, const Progress& /*progress*/, bool /*last*/) override {
      if (result.epoch == 0) page = readFile(file);
    }
    std::filesystem::path file;
    std::string page;
  } reader;
  reader.file = scratch / "run/report.html";
  train(Config::read("configs/iris.yaml", {"train.epochs=2", "train.tensorboard=true"}),
        {.folder = scratch / "run", .observer = &reader});
  EXPECT_THAT(reader.page, testing::AllOf(HasSubstr("1 of 2"), HasSubstr("http-equiv=refresh")));
  EXPECT_THAT(readFile(reader.file), testing::Not(HasSubstr("http-equiv=refresh")));

  const Node provenance = readJson(scratch / "run/evaluation.json").at("provenance");
  EXPECT_EQ(provenance.at("data"), parseYaml("[{file: iris.csv, crc32: '4cacf40b'}]"));
  EXPECT_EQ(provenance.at("split").at("test"), 45);
  EXPECT_EQ(provenance.at("config").at("data").at("train").at("path"), "iris.csv");

  // TensorBoard's own writer frames a record of 26 bytes so.
  const std::string events = readFile(*std::filesystem::directory_iterator(scratch / "run/tensorboard"));
  EXPECT_EQ(events.substr(0, 12), std::string("\x1a\x00\x00\x00\x00\x00\x00\x00\x12\x9b\xd8\x2d", 12));
  EXPECT_THAT(events, testing::AllOf(HasSubstr("brain.Event:2"), HasSubstr("\x0a\x0btrain/score\x15")));
}

TEST_F(Reports, AComparisonTellsARealDifferenceFromNoiseAndFromOtherRows) {
  write(1500, [&](double a, double b, double /*c*/) { return str(a * b + noise() / 4); });
  const auto runOf = [&](const char* name, const std::vector<Override>& overrides) {
    train(configOf("mse", overrides), {.folder = scratch / name});
    return scratch / name;
  };
  const eval::Comparison comparison =
      compare({runOf("line", {"model.layers.0.activation=identity"}), runOf("curve", {}),
               runOf("twin", {"train.checkpoint.keep=3"}), runOf("other", {"seed=5"})});
  EXPECT_EQ(comparison.best(), 1);
  EXPECT_THAT(comparison.verdict(), testing::ElementsAre(HasSubstr("curve has the best RMSE"),
                                                         HasSubstr("line is worse than curve by more than noise"),
                                                         HasSubstr("has the same RMSE"),
                                                         HasSubstr("other was not scored on the same rows as curve")));
  EXPECT_THAT(comparison.stats(), testing::ContainsRegex("model.layers.0.activation +identity +tanh +tanh +tanh"));
  EXPECT_THAT(comparison.html(), testing::Not(HasSubstr(scratch.path().string())));
  EXPECT_THAT(test::errorOf([&] { compare({scratch / "line", scratch.path()}); }),
              HasSubstr("not the folder of a run"));
}

TEST_F(Reports, AComparisonDependsOnNoOrderAndCrownsNoRunThatSawItsTest) {
  write(600, [&](double a, double /*b*/, double /*c*/) { return a + noise() > 0 ? "yes" : "no"; });
  const auto runOf = [&](const char* name, const std::vector<Override>& overrides) {
    train(configOf("mcxent", overrides), {.folder = scratch / name});
    return scratch / name;
  };
  const auto plain = runOf("plain", {});
  const auto wary = runOf("wary", {"train.threshold={costs: [[0, 1], [5, 0]]}"});
  EXPECT_EQ(compare({plain, wary}).verdict(), compare({wary, plain}).verdict());

  const auto folded = runOf("folded", {"data.test=", "data.validation=", "data.folds=3"});
  EXPECT_THAT(compare({plain, folded}).stats(), testing::ContainsRegex("folded +3 folds +[67][0-9.]+%"));

  Model::open(plain).evaluate(scratch / "t.csv").write(scratch / "seen");
  EXPECT_THAT(compare({scratch / "seen", wary}).verdict(),
              testing::ElementsAre(HasSubstr("seen was trained on"), HasSubstr("do not show")));
}

TEST_F(Verdicts, TheLinearModelOfATextIsNotLedAstrayByRareWords) {
  // One word tells the class nine times in ten, which no model can beat.
  std::string text = "text,y\n";
  for (int i = 0; i < 4000; ++i) {
    for (int word = 0; word < 8; ++word) text += str('w', random() % 2000 * 7919, ' ');
    text += str((i % 2 == 0) == (random() % 10 > 0) ? "good," : "poor,", i % 2 == 0 ? "yes\n" : "no\n");
  }
  scratch.write("t.csv", text);
  const eval::Assessment found =
      assess("mcxent", {"data.train.text=[text]", "data.train.inputs={text: [text]}",
                        "data.normalize=", "model.layers.0={type: embedding_bag, n_out: 2}", "train.epochs=1"});
  EXPECT_NEAR(valueOf(found, Kind::Linear), 0.9, 0.03);
}

TEST_F(Verdicts, TheLinearModelOfASequenceIgnoresItsPadding) {
  // The labels are noise, so many answers are close calls that any weight on the padding would turn.
  std::string text = "text,y\n";
  for (int i = 0; i < 4000; ++i) {
    for (auto left = 1 + random() % 30; left > 0; --left) text += str('w', random() % 50, ' ');
    text += random() % 2 == 0 ? ",yes\n" : ",no\n";
  }
  scratch.write("t.csv", text);
  const auto inBatchesOf = [&](int size) {
    return valueOf(assess("mcxent", {"data.train.text=[text]", "data.train.inputs={text: [text]}",
                                     "data.train.tokenizer={sequence: true}",
                                     "data.normalize=", "model.layers.0={type: embedding_bag, n_out: 2}",
                                     "train.epochs=1", str("train.batch_size=", size)}),
                   Kind::Linear);
  };
  EXPECT_EQ(inBatchesOf(2), inBatchesOf(256));
}

}  // namespace
}  // namespace dl4cpp::run
