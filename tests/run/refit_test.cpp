#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "dl4cpp/run/run.h"
#include "support/scratch.h"

namespace dl4cpp::run {
namespace {

constexpr const char* kRefitConfig = R"(
seed: 3
model: {defaults: {ema_decay: 0.9}, layers: [{type: ensemble_output, members: 2, hidden: [8], hidden_drop_rate: 0.2}]}
data: {train: {path: configs/data/iris.csv, label: species}, validation: 0.2, test: 0.2, normalize: standardize}
train: {updater: {learning_rate: {type: one_cycle, max: 0.05}}, batch_size: 16, epochs: 6, refit: true, calibrate: true})";

TEST(Refit, IsARunOnAllRowsThatKeepsTheHeldOutScores) {
  const test::Scratch scratch;
  const TrainResult refitted = train(Config::parse(kRefitConfig), {.folder = scratch / "run"});
  const TrainResult first = train(Config::parse(kRefitConfig, {"train.refit=false"}));
  const TrainResult whole =
      train(Config::parse(kRefitConfig, {"data.test=", "data.validation=", "train.calibrate=false"}));

  const Model saved = Model::open(scratch / "run");
  EXPECT_TRUE(saved.network()->params().equals(whole.model.network()->params()));
  EXPECT_EQ(saved.signature().outputs[0].temperature.value(), first.model.signature().outputs[0].temperature.value());
  EXPECT_EQ(refitted.report.metrics(), first.report.metrics());
  EXPECT_EQ(Model::open(Model::beforeRefit(scratch / "run")).evaluate(Config::parse(kRefitConfig)).metrics(),
            first.report.metrics());
}

TEST(Refit, ResumesExactlyFromEitherRun) {
  struct Stopper : Observer {
    void onStep(const nn::Step& /*step*/, const Progress& /*progress*/) override {
      if (--stepsLeft == 0) stop.request_stop();
    }
    int64_t stepsLeft = 0;
    std::stop_source stop;
  };
  const Config config = Config::parse(kRefitConfig);
  const nd::Tensor expected = train(config).model.network()->params();
  for (const int64_t steps : {10, 50}) {
    const test::Scratch scratch;
    Stopper stopper;
    stopper.stepsLeft = steps;
    EXPECT_FALSE(
        train(config, {.folder = scratch.path(), .stop = stopper.stop.get_token(), .observer = &stopper}).finished);
    EXPECT_FALSE(std::filesystem::exists(scratch / kModelFile));
    EXPECT_TRUE(train(config, {.folder = scratch.path(), .ifExists = IfExists::Resume})
                    .model.network()
                    ->params()
                    .equals(expected));
  }
}

TEST(Calibration, UndoesLabelSmoothing) {
  // The second class has a probability of 0.9 or 0.1, which smoothing by a half would make 0.7 or 0.3.
  const test::Scratch scratch;
  std::mt19937 random(1);
  std::string rows = "x,noise,y\n";
  for (int i = 0; i < 4000; ++i)
    rows += str(i % 2, ',', random() % 1000, ',', (random() % 10 == 0) == (i % 2 == 0) ? 1 : 0, '\n');
  const Config config =
      Config::parse(str("{model: {layers: [{type: output, loss: {type: mean, loss: mcxent, label_smoothing: 0.5}}]}, "
                        "data: {train: {path: ",
                        scratch.write("t.csv", rows), ", label: y}, validation: 0.5, normalize: standardize},",
                        "train: {updater: {learning_rate: 0.01}, batch_size: 100, epochs: 15, calibrate: true}}"));
  const TrainResult result = train(config);
  EXPECT_NEAR(result.model.predict(data::Rows{{{"x", 1}, {"noise", 500}}})[0].probabilities[1], 0.9, 0.03);
  const double entropy = -0.9 * std::log(0.9) - 0.1 * std::log(0.1);
  EXPECT_NEAR(result.report.metrics().at("calibration").at("log_loss").asDouble(), entropy, 0.03);
}

}  // namespace
}  // namespace dl4cpp::run
