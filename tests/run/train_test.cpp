#include "dl4cpp/run/train.h"

#include <gmock/gmock.h>

#include <csignal>

#include "dl4cpp/run/run.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/untimed.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;
using test::errorOf;
using test::untimed;
using testing::HasSubstr;

/// Has shuffling, dropout and early stopping, so each step depends on all before it. An epoch has 6 steps.
constexpr const char* kConfig = R"(
seed: 3
model: {layers: [{type: dense, n_out: 8, activation: relu}, {type: output, drop_rate: 0.2}]}
data: {train: {path: configs/data/iris.csv, label: species}, validation: 0.2, test: 0.2, normalize: standardize}
train:
  updater: {learning_rate: 0.05}
  batch_size: 16
  epochs: 40
  early_stopping: {patience: 2, min_improvement: 0.05})";

/// Keeps what it hears, and asks for a stop in one step or at the end of one epoch.
struct Recorder : Observer {
  void onNote(const std::string& message) override { notes.push_back(message); }
  void onStep(const nn::Step& step, const Progress& /*progress*/) override {
    steps.push_back(step.iteration);
    if (step.iteration == stopInStep) stop.request_stop();
  }
  void onEpochEnd(const EpochResult& result, const Progress& progress, bool last) override {
    EXPECT_EQ(progress.epochsDone, result.epoch + 1);
    lasts.push_back(last);
    if (result.epoch == stopAfterEpoch) stop.request_stop();
  }

  int64_t stopInStep = -1;
  int64_t stopAfterEpoch = -1;
  std::stop_source stop;
  std::vector<std::string> notes;
  std::vector<int64_t> steps;
  std::vector<bool> lasts;
};

std::vector<double> stateOf(const Model& model) {
  std::vector<double> state = model.network()->params().toVector();
  std::ranges::copy(model.network()->updaterState().toVector(), std::back_inserter(state));
  return state;
}

class Train : public testing::Test {
 protected:
  TrainResult resume(Recorder& recorder) const {
    return train(config, {folder, IfExists::Resume, recorder.stop.get_token(), &recorder});
  }

  Config config = Config::parse(kConfig);
  test::Scratch scratch;
  fs::path folder = scratch / "run";
};

TEST_F(Train, GivesTheSameWithAndWithoutAFolder) {
  const TrainResult kept = train(config, {.folder = folder});
  const fs::path root = fs::current_path();
  const test::Scratch empty;
  fs::current_path(empty.path());
  const TrainResult bare = train(config);
  fs::current_path(root);
  EXPECT_TRUE(fs::is_empty(empty.path()));

  EXPECT_TRUE(bare.finished);
  EXPECT_EQ(bare.evaluatedOn, HeldOut::Test);
  EXPECT_LT(bare.epochs.size(), 40);
  EXPECT_EQ(stateOf(bare.model), stateOf(Model::open(folder)));
  bare.report.write(empty.path());
  for (const char* file : {kEvaluationFile, kReportFile}) {
    EXPECT_EQ(untimed(readFile(empty / file)), untimed(readFile(folder / file))) << file;
  }
  EXPECT_EQ(kept.model.evaluate(config).metrics(), kept.report.metrics());
}

TEST_F(Train, ResumesToTheSameBitsFromAnyStop) {
  Recorder whole;
  const TrainResult expected = train(config, {.folder = scratch / "whole", .observer = &whole});
  EXPECT_EQ(std::ranges::count(whole.lasts, true), 1);
  EXPECT_TRUE(whole.lasts.back());

  // The stops come before any step, within an epoch, in an epoch's last step, and at an epoch's end.
  std::array<Recorder, 5> parts;
  parts[0].stop.request_stop();
  parts[1].stopInStep = 2;
  parts[2].stopInStep = 11;
  parts[3].stopAfterEpoch = 2;
  for (size_t i = 0; i < 4; ++i) EXPECT_FALSE(resume(parts[i]).finished) << i;
  EXPECT_THAT(parts[0].steps, testing::IsEmpty());
  EXPECT_EQ(parts[3].steps.back(), 17);
  const TrainResult result = resume(parts[4]);

  std::vector<int64_t> steps;
  size_t epochs = 0;
  for (const Recorder& part : parts) {
    steps.insert(steps.end(), part.steps.begin(), part.steps.end());
    epochs += part.lasts.size();
  }
  EXPECT_EQ(steps, whole.steps);
  EXPECT_EQ(epochs, expected.epochs.size());
  EXPECT_EQ(stateOf(result.model), stateOf(expected.model));
  for (const char* file : {kHistoryFile, kEpochsFile, kEvaluationFile}) {
    EXPECT_EQ(untimed(readFile(folder / file)), untimed(readFile(scratch / "whole" / file))) << file;
  }
}

TEST_F(Train, StoppedPretrainingLeavesNoCheckpoint) {
  config =
      Config::parse(kConfig, {"model.layers.0={type: autoencoder, n_out: 3, loss: mse}", "train.pretrain_epochs=3"});
  Recorder stopped;
  stopped.stop.request_stop();
  EXPECT_FALSE(resume(stopped).finished);
  Recorder again;
  EXPECT_EQ(stateOf(resume(again).model), stateOf(train(config).model));
}

TEST_F(Train, PrintsNothingAndLeavesSignalsAlone) {
  struct Watcher : Observer {
    void onStep(const nn::Step& /*step*/, const Progress& /*progress*/) override {
      struct sigaction action{};
      ::sigaction(SIGTERM, nullptr, &action);
      EXPECT_EQ(action.sa_handler, SIG_DFL);
    }
  } watcher;
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  train(config, {.folder = folder, .observer = &watcher}).model.predict("configs/data/iris.csv");
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
}

TEST_F(Train, ErrorsHaveFieldsAndNameNoFlag) {
  train(config, {.folder = folder});
  try {
    train(config, {.folder = folder});
    ADD_FAILURE();
  } catch (const UsageError& error) {
    EXPECT_EQ(error.remedy(), UsageError::Remedy::ResumeOrOverwrite);
    EXPECT_EQ(error.place().file, folder);
    EXPECT_THAT(error.message(), testing::Not(HasSubstr("--")));
  }
  try {
    train(Config::parse(kConfig, {"model.layers.0.n_out=3", "model.layers.1.n_out=7"}));
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::Input);
    EXPECT_EQ(error.place().file.filename(), "iris.csv");
  }
  EXPECT_THAT(errorOf([] { Config::parse(kConfig, {"train.epoch=3"}); }),
              testing::StartsWith("train.epoch=3: unknown key"));
  EXPECT_THAT(errorOf([&] { train(config, {.ifExists = IfExists::Resume}); }), HasSubstr("needs a folder"));
  config.train.batchSize = 0;
  EXPECT_THAT(errorOf([&] { train(config); }), HasSubstr("batch_size"));
}

TEST_F(Train, AnObserversExceptionLosesNoCheckpoint) {
  struct Thrower : Observer {
    void onStep(const nn::Step& step, const Progress& /*progress*/) override {
      if (step.iteration == 8) throw std::logic_error("mine");
    }
  } thrower;
  config.train.checkpoint.everyEpochs = 1;
  EXPECT_THROW(train(config, {.folder = folder, .observer = &thrower}), std::logic_error);
  Recorder recorder;
  EXPECT_EQ(stateOf(resume(recorder).model), stateOf(train(config).model));
  EXPECT_THAT(recorder.notes, testing::Contains("Resuming after 6 iterations."));
}

}  // namespace
}  // namespace dl4cpp::run
