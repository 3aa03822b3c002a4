#include <sys/wait.h>

#include <csignal>
#include <future>
#include <thread>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nn/cluster.h"
#include "nn/networks.h"
#include "support/scratch.h"

// Jobs on this host, which reach one another through shared memory or the loopback interface.
namespace dl4cpp::nn::testbed {
namespace {

namespace fs = std::filesystem;

struct Outcome {
  int status = 0;
  std::string text;
};

Outcome shell(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE* pipe = ::popen(str("timeout 100 ", command, " 2>&1 </dev/null").c_str(), "r");
  Outcome outcome;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) outcome.text += static_cast<char>(c);
  const int status = ::pclose(pipe);
  outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return outcome;
}

std::string mpirun(int ranks, const std::string& between = "sm") {
  return str("'" DL4CPP_MPIRUN "' --allow-run-as-root --oversubscribe --bind-to none -np ", ranks,
             " --mca btl_tcp_if_include lo --mca mpi_yield_when_idle 1",
             " --mca pml ob1 --mca osc sm --mca coll basic,libnbc,tuned --mca btl self,", between, ' ');
}

int64_t occurrences(const std::string& text, const std::string& part) {
  int64_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Library, PassesItsTestsOnTwoRanksOverTcpAndOnThree) {
  for (const auto& [ranks, between] : {std::pair{2, "tcp"}, {3, "sm"}}) {
    const Outcome job = shell(str(mpirun(ranks, between), '\'', fs::read_symlink("/proc/self/exe"),
                                  "' --gtest_color=no '--gtest_filter=OnRanks.*'"));
    EXPECT_EQ(job.status, 0) << job.text;
    EXPECT_EQ(occurrences(job.text, "OK ] OnRanks.TrainingMatchesOneProcess"), ranks) << job.text;
  }
}

TEST(Library, DoesNotLoadMpiWithoutALauncher) {
  EXPECT_EQ(Cluster::world().size(), 1);
  EXPECT_EQ(shell(str("grep -c libmpi /proc/", ::getpid(), "/maps")).text, "0\n");
}

/// Each rank reads a folder of its own, as on machines that share no disk.
class Command : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const char* rank : {"0", "1", "2"}) {
      folder.write(fs::path(rank) / "iris.csv", readFile("configs/data/iris.csv"));
      folder.write(fs::path(rank) / "run.yaml", R"(
model: {layers: [{type: dense, n_out: 16, activation: tanh}, {type: output}]}
data:
  train: {format: csv, path: iris.csv, label: species}
  validation: {split: 0.2}
  test: {split: 0.2}
  normalize: standardize
train: {updater: {type: nesterovs, learning_rate: 0.02}, batch_size: 11, epochs: 4, checkpoint: {every_epochs: 20}}
)");
    }
  }

  Outcome train(int ranks, const std::string& arguments, const std::string& between = "sm",
                const char* command = "train") const {
    return shell(str(ranks > 1 ? mpirun(ranks, between) : "", "sh -c 'cd \"", folder.path(),
                     "/${OMPI_COMM_WORLD_RANK:-0}\" && echo $$ >pid && exec \"" DL4CPP_PROGRAM "\" ", command,
                     " run.yaml ", arguments, '\''));
  }

  void expectSameRuns(const fs::path& one, const fs::path& other) const {
    const ComputationGraph a = ComputationGraph::load(folder / "0" / one / "model.h5");
    const ComputationGraph b = ComputationGraph::load(folder / "0" / other / "model.h5");
    EXPECT_LT(distance(a.params(), b.params()), 1e-5);
    EXPECT_EQ(a.progress(), b.progress());
    const auto read = [&](const fs::path& run, const char* file) { return readFile(folder / "0" / run / file); };
    EXPECT_EQ(occurrences(read(one, "history.csv"), "\n"), occurrences(read(other, "history.csv"), "\n"));
    EXPECT_EQ(parseJson(read(one, "evaluation.json")).at("confusion_matrix"),
              parseJson(read(other, "evaluation.json")).at("confusion_matrix"));
  }

  /// Sends a signal to rank 1 once there is a checkpoint.
  Outcome interrupt(const std::string& run, const std::string& arguments, int signal) const {
    auto job = std::async(std::launch::async, [&] { return train(2, str("--out ", run, ' ', arguments)); });
    // It is written just before each checkpoint, so the second time there is one.
    const fs::path epochs = folder / "0" / run / "epochs.csv";
    while (job.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
      if (!fs::exists(epochs) || occurrences(readFile(epochs), "\n") <= 40) continue;
      ::kill(std::stoi(readFile(folder / "1" / "pid")), signal);
      break;
    }
    return job.get();
  }

  test::Scratch folder;
};

TEST_F(Command, RanksShareOutTrialsAndFolds) {
  const std::string options = " --threads 1 --set train.refit=true --set data.folds=2";
  for (const int ranks : {1, 2}) {
    const Outcome tuned = train(ranks, str("--trials 10 --out tuned", ranks, options), "sm", "tune");
    ASSERT_EQ(tuned.status, 0) << tuned.text;
    const Outcome folded = train(ranks, str("--out folded", ranks, options));
    ASSERT_EQ(folded.status, 0) << folded.text;
  }
  expectSameRuns("tuned1", "tuned2");
  const auto foldsOf = [&](const char* run) {
    return readJson(folder / "0" / run / "evaluation.json").at("cross_validation").at("accuracy");
  };
  EXPECT_EQ(foldsOf("folded1"), foldsOf("folded2"));
  EXPECT_FALSE(fs::exists(folder / "1" / "tuned2"));
}

TEST_F(Command, RanksAndAccumulationMatchOneProcess) {
  const std::string stopping =
      " --set train.epochs=50 --set train.early_stopping.min_improvement=0.05"
      " --set train.early_stopping.patience=2";
  ASSERT_EQ(train(1, "--out alone" + stopping).status, 0);
  for (const auto& [ranks, pieces, between] : {std::tuple{1, 3, ""}, {2, 1, "tcp"}, {3, 2, "sm"}}) {
    const Outcome job = train(ranks, str("--out on", ranks, " --set train.accumulate=", pieces, stopping), between);
    ASSERT_EQ(job.status, 0) << job.text;
    expectSameRuns("alone", str("on", ranks));
    EXPECT_EQ(occurrences(job.text, "On the test set"), 1) << job.text;
    if (ranks == 1) continue;
    EXPECT_THAT(job.text, HasSubstr(str(ranks, " ranks of ", std::max(1, nd::threadCount() / ranks), " thread")));
    EXPECT_FALSE(fs::exists(folder / "1" / str("on", ranks)));
  }
}

TEST_F(Command, AKilledRankIsSurvivedByResumingOnOtherRanks) {
  const std::string longer = " --set train.epochs=300 --set dtype=float64";
  ASSERT_EQ(train(1, "--out alone" + longer).status, 0);

  const Outcome killed = interrupt("killed", longer, SIGKILL);
  EXPECT_EQ(killed.status, 128 + SIGKILL) << killed.text;
  EXPECT_THAT(killed.text, HasSubstr("rank 1"));
  EXPECT_THAT(train(3, "--out killed --resume" + longer).text, HasSubstr("Resuming after"));
  expectSameRuns("alone", "killed");

  const Outcome stopped = interrupt("stopped", longer, SIGTERM);
  EXPECT_EQ(stopped.status, 1) << stopped.text;
  EXPECT_THAT(stopped.text, HasSubstr("all saved in"));
  EXPECT_THAT(train(1, "--out stopped --resume --set train.accumulate=2" + longer).text, HasSubstr("Resuming after"));
  expectSameRuns("alone", "stopped");
}

TEST_F(Command, BadDataOnOneRankEndsTheJobWithTheCause) {
  const std::string rows = readFile("configs/data/iris.csv");
  const std::vector<std::pair<std::string, std::string>> cases{
      {rows + "1,2,3,4,setosa,6,7\n", str("error: ", folder / "1/iris.csv", ":152:6: rank 1: ")},
      {rows + "1,2,3,4,setosa\n", "error: rank 1 has other data than rank 0"},
  };
  for (const auto& [content, message] : cases) {
    folder.write("1/iris.csv", content);
    const Outcome job = train(3, "--out bad");
    EXPECT_EQ(job.status, 2) << job.text;
    EXPECT_THAT(job.text, HasSubstr(message));
    EXPECT_EQ(occurrences(job.text, "error:"), 1) << job.text;
  }
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
