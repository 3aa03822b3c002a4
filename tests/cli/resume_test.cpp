#include <random>
#include <thread>

#include "cli/program.h"
#include "dl4cpp/nn/computation_graph.h"
#include "support/untimed.h"

namespace dl4cpp::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// Has everything that makes one step depend on those before, and stops early well before its last epoch.
constexpr const char* kConfig = R"(
seed: 5
model:
  layers:
    - {type: conv2d, n_out: 4, kernel: 3}
    - {type: batch_norm, activation: relu}
    - {type: dense, n_out: 16, activation: relu, drop_rate: 0.2}
    - {type: output, drop_rate: 0.1}
data:
  validation: {split: 0.2}
  test: {split: 0.1}
  normalize: image
  augment: {flip: true, crop: 1}
train:
  updater: {type: adam, learning_rate: {type: exponential, initial: 0.02, gamma: 0.998}}
  batch_size: 8
  epochs: 100
  early_stopping: {patience: 6, min_improvement: 0.05}
  checkpoint: {every_iterations: 4}
)";

/// The oldest first.
std::vector<fs::path> checkpointsIn(const fs::path& run) {
  std::vector<fs::path> files;
  std::error_code notYet;
  for (const fs::path& file : fs::directory_iterator(run / "checkpoints", notYet)) {
    if (file.filename().string().starts_with("iteration-")) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

int64_t savedIterations(const fs::path& run) {
  const auto files = checkpointsIn(run);
  return files.empty() ? 0 : std::stoll(split(files.back().stem(), '-').back());
}

std::string bitsOf(const fs::path& model) {
  const nn::ComputationGraph net = nn::ComputationGraph::load(model);
  std::string bits;
  for (const nd::Tensor& values : {net.params(), net.updaterState()}) {
    bits.append(static_cast<const char*>(values.rawData()), values.size() * nd::sizeOf(values.dtype()));
  }
  return bits;
}

class Resume : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    shared = std::make_unique<Scratch>();
    shared->write("run.yaml", kConfig);
    succeed(train(*shared / "whole"));
    iterations = savedIterations(*shared / "whole");
  }
  static void TearDownTestSuite() { shared.reset(); }

  static Arguments train(const fs::path& run) {
    return {
        "train", *shared / "run.yaml", "--out", run, "--threads", "2", "--set", "data.train=configs/data/digit-images"};
  }
  Arguments resume() const { return train(run) + Arguments{"--resume"}; }

  /// Sends `signal` a moment after the run has saved `iteration`.
  Outcome interrupt(int signal, int64_t iteration, int microseconds = 0) const {
    Process process(resume());
    while (process.running() && savedIterations(run) < iteration)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    process.signal(signal);
    return process.wait();
  }

  /// Finishes the run, expects what an uninterrupted one gives, and returns what was said.
  std::string finish() const {
    std::string said = succeed(resume()).err;
    const fs::path whole = *shared / "whole";
    for (const char* name : {"history.csv", "epochs.csv", "evaluation.json", "config.yaml"}) {
      EXPECT_TRUE(untimed(readFile(run / name)) == untimed(readFile(whole / name))) << name;
    }
    EXPECT_TRUE(bitsOf(run / "model.h5") == bitsOf(whole / "model.h5"));
    EXPECT_TRUE(bitsOf(checkpointsIn(run).back()) == bitsOf(checkpointsIn(whole).back()));
    for (const fs::path& file : fs::recursive_directory_iterator(run)) EXPECT_NE(file.extension(), ".partial");
    return said;
  }

  static inline std::unique_ptr<Scratch> shared;
  static inline int64_t iterations = 0;
  Scratch folder;
  fs::path run = folder / "run";
};

TEST_F(Resume, EarlyStoppingKeepsTheBestEpoch) {
  const auto rows = split(readFile(*shared / "whole/epochs.csv"));
  ASSERT_LT(rows.size(), 50);
  const auto validationScore = [](const std::string& row) { return std::stod(split(row, ',')[2]); };
  const auto best = std::ranges::min_element(rows.begin() + 1, rows.end(), {}, validationScore);
  EXPECT_EQ(nn::ComputationGraph::load(*shared / "whole/model.h5").progress().epoch, best - rows.begin());
  EXPECT_EQ(checkpointsIn(*shared / "whole").size(), 2);
}

TEST_F(Resume, KilledAtRandomPointsGivesTheSameBits) {
  std::mt19937 random(1);
  int interruptions = 0;
  for (int round = 0; round < 2; ++round) {
    fs::remove_all(run);
    for (int64_t next = 1; next < iterations; next = savedIterations(run) + 1 + random() % (iterations / 5)) {
      const int signal = std::array{SIGKILL, SIGKILL, SIGTERM, SIGINT}[random() % 4];
      const Outcome outcome = interrupt(signal, next, static_cast<int>(random() % 3000));
      ASSERT_THAT(outcome.status, testing::AnyOf(0, 1, -signal)) << outcome.err;
      ASSERT_THAT(outcome.err, testing::Not(HasSubstr("warning")));
      if (outcome.status != 0) ++interruptions;
    }
    finish();
  }
  EXPECT_GE(interruptions, 4);
}

TEST_F(Resume, ATerminatedRunHasSavedEveryStep) {
  for (const int signal : {SIGTERM, SIGINT}) {
    const Outcome outcome = interrupt(signal, savedIterations(run) + 1);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("repeat the command with --resume"));
    EXPECT_EQ(split(readFile(run / "history.csv")).size(), savedIterations(run) + 1);
  }
  EXPECT_THAT(refusal({"summary", run}), HasSubstr("has not finished"));
  EXPECT_THAT(finish(), HasSubstr("Resuming after"));
}

TEST_F(Resume, AFullDiskLosesNothing) {
  // A limit on the size of files, in blocks of 512 bytes, fails a write half-way as a full disk does.
  const auto fill = [&](int blocks) {
    const int64_t before = savedIterations(run);
    const Outcome outcome = Process(resume(), str("ulimit -f ", blocks)).wait();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("error: cannot write"));
    EXPECT_EQ(savedIterations(run), before);
  };
  fill(16);
  EXPECT_THAT(interrupt(SIGKILL, iterations / 3).err, HasSubstr("training starts from the beginning"));
  for (const int blocks : {1, 8, 30}) fill(blocks);
  finish();
}

TEST_F(Resume, ADamagedCheckpointFallsBackToTheOneBefore) {
  interrupt(SIGTERM, iterations / 4);
  const fs::path cut = checkpointsIn(run).back();
  fs::resize_file(cut, fs::file_size(cut) / 2);
  EXPECT_THAT(interrupt(SIGTERM, savedIterations(run) + 8).err,
              HasSubstr(str("warning: the checkpoint ", cut, " is damaged")));

  // One bit of one weight.
  const fs::path flipped = checkpointsIn(run).back();
  std::string bytes = readFile(flipped);
  const nd::Tensor weights = nn::ComputationGraph::load(flipped).paramTable().begin()->second.dup();
  bytes.at(bytes.find(static_cast<const char*>(weights.rawData()), 0, 16)) ^= 1;
  writeFile(flipped, bytes);
  EXPECT_THAT(finish(), testing::AllOf(HasSubstr("is damaged"), HasSubstr("Resuming after")));

  for (const fs::path& file : checkpointsIn(run)) writeFile(file, "");
  EXPECT_THAT(refusal(resume()), HasSubstr("starting again would replace"));
  fs::remove(run / "model.h5");
  EXPECT_THAT(finish(), HasSubstr("training starts from the beginning"));
}

TEST_F(Resume, OnlyMoreEpochsMayChange) {
  succeed(train(run) + Arguments{"--set", "train.epochs=2"});
  const std::string config = readFile(run / "config.yaml");
  EXPECT_THAT(refusal(resume() + Arguments{"--set", "train.batch_size=9", "--set", "model.layers.2.n_out=7"}),
              testing::AllOf(HasSubstr("train.batch_size: was 8, now 9"), HasSubstr("layers.2.n_out: was 16, now 7")));
  EXPECT_THAT(refusal(resume() + Arguments{"--set", "train.epochs=1"}), HasSubstr("train.epochs: was 2, now 1"));
  EXPECT_THAT(refusal(train(run)), HasSubstr("already holds a run"));
  EXPECT_EQ(readFile(run / "config.yaml"), config);
  finish();
  finish();  // A finished run stays as it is.
}

TEST_F(Resume, AChangeDeepInAFileOfAFolderIsSeen) {
  const Scratch own;
  const std::string rows = "x\n" + join(Arguments(3000, "0.25"), "\n");
  own.write("set/a/0.csv", rows + "\n0.5\n");
  own.write("set/b/0.csv", rows + "\n0.7\n");
  const fs::path config = own.write("c.yaml", "model: {layers: [global_pool, output]}\ndata: {train: {path: set}}");
  succeed({"train", config, "--out", run});
  own.write("set/a/0.csv", rows + "\n9.5\n");
  EXPECT_THAT(refusal({"train", config, "--out", run, "--resume"}), HasSubstr("not those that this run began with"));
}

TEST_F(Resume, OneProcessAtATime) {
  Process first(resume());
  while (first.running() && savedIterations(run) == 0) std::this_thread::yield();
  first.signal(SIGSTOP);
  EXPECT_THAT(refusal(resume()), HasSubstr("another process is training"));
}

/// A run that the first release left in the middle of an epoch. Its README says how it was made.
class ResumeVersionOne : public testing::Test {
 protected:
  ResumeVersionOne() { fs::copy("tests/cli/format-1", folder.path(), fs::copy_options::recursive); }

  Arguments resume() const { return {"train", folder / "pumps.yaml", "--out", run, "--resume"}; }

  void editState(const std::function<void(Node&)>& edit) const {
    nn::ComputationGraph net = nn::ComputationGraph::load(checkpointsIn(run).back());
    edit(net.extras());
    net.save(checkpointsIn(run).back());
  }

  /// Numbers may differ as float32 does between processors and thread counts. Columns may be added at the end.
  void expectTable(const std::string& csv, const char* name) const {
    const auto rows = split(csv);
    const auto expected = split(readFile(folder / "expected" / name));
    ASSERT_EQ(rows.size(), expected.size()) << name;
    for (size_t row = 0; row < rows.size(); ++row) {
      SCOPED_TRACE(str(name, ':', row + 1));
      const auto cells = split(rows[row], ',');
      const auto wanted = split(expected[row], ',');
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (Node::scalar(wanted[i]).isNumber()) {
          EXPECT_NEAR(std::stod(cells.at(i)), std::stod(wanted[i]), 1e-4);
        } else {
          EXPECT_EQ(cells.at(i), wanted[i]);
        }
      }
    }
  }

  Scratch folder;
  fs::path run = folder / "run";
};

TEST_F(ResumeVersionOne, EndsAsIfItHadNeverStopped) {
  const std::string said = succeed(resume()).err;
  EXPECT_THAT(said, HasSubstr("Resuming after 22 iterations"));
  EXPECT_THAT(said, testing::Not(HasSubstr("warning")));
  for (const char* name : {"history.csv", "epochs.csv"}) expectTable(readFile(run / name), name);
  expectTable(succeed({"predict", run, folder / "pumps.csv"}).out, "predictions.csv");
}

TEST_F(ResumeVersionOne, KeysThatItDidNotKnowTakeTheirDefaults) {
  editState([](Node& state) {
    Node& config = *state.find("config");
    config.find("train")->erase("shuffle");
    config.find("model")->find("layers")->items().front().erase("weight_init");
  });
  EXPECT_THAT(succeed(resume()).err, HasSubstr("Resuming after 22 iterations"));
}

TEST_F(ResumeVersionOne, ANewerVersionIsRefusedAndKept) {
  editState([](Node& state) {
    state.set("version", 1000);
    state.set("a_later_key", true);
  });
  const fs::path newer = checkpointsIn(run).back();
  const std::string before = readFile(newer) + readFile(run / "history.csv");
  EXPECT_THAT(refusal(resume()), HasSubstr("the checkpoint has format version 1000, but this dl4cpp resumes up to"));
  EXPECT_TRUE(readFile(newer) + readFile(run / "history.csv") == before);

  // Nor does a run begin again over checkpoints whose config it cannot read.
  for (const fs::path& file : checkpointsIn(run)) writeFile(file, "unreadable");
  writeFile(run / "config.yaml", readFile(run / "config.yaml") + "a_later_key: true\n");
  EXPECT_THAT(refusal(resume()), HasSubstr("a_later_key"));
}

}  // namespace
}  // namespace dl4cpp::test
