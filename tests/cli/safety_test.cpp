#include <cmath>

#include "cli/program.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/computation_graph.h"

// Nothing is lost, and nothing leaks.
namespace dl4cpp::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Safety : public testing::Test {
 protected:
  Safety() {
    std::string rows = "secret,a,b,y\n";
    for (int i = 0; i < 200; ++i) {
      const double a = std::sin(i * 1.7);
      rows += str("ssn-", i, ',', a, ',', i % 7, ',', (a > 0) != (i % 10 == 0) ? "yes" : "no", '\n');
    }
    folder.write("t.csv", rows);
    folder.write("c.yaml", R"(
model: {layers: [{type: dense, name: hidden, n_out: 4, activation: tanh}, {type: output}]}
data: {train: {path: t.csv, label: y, ignore: [secret]}, validation: 0.25, normalize: standardize}
train: {epochs: 4, batch_size: 50, updater: {type: sgd, learning_rate: 0.5}})");
  }

  Arguments train(const Arguments& settings = {}) const {
    Arguments arguments{"train", folder / "c.yaml", "--out", run};
    for (const std::string& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
    return arguments;
  }

  Scratch folder;
  fs::path run = folder / "run";
};

TEST_F(Safety, FilesToHandOnHoldNoIgnoredColumnAndNoAbsolutePath) {
  succeed(train());
  succeed({"evaluate", run, folder / "t.csv", "--out", folder / "again"});
  succeed({"convert", run / "checkpoints/iteration-000000012.h5", folder / "converted.h5"});
  for (const char* file : {"run/report.html", "run/evaluation.json", "run/config.yaml", "run/model.h5", "converted.h5",
                           "again/report.html", "again/evaluation.json"}) {
    EXPECT_THAT(readFile(folder / file), AllOf(Not(HasSubstr("ssn-")), Not(HasSubstr(folder.path().string())))) << file;
  }
  // Row 10 has the wrong label, and sin(17) is -0.961397.
  EXPECT_THAT(readFile(folder / "again/report.html"), HasSubstr("<code>a: -0.961397, b: 3</code>"));

  succeed({"train", run / "config.yaml", "--out", folder / "repeated"});
  EXPECT_EQ(readFile(folder / "repeated/history.csv"), readFile(run / "history.csv"));
}

TEST_F(Safety, ARunThatDivergesKeepsItsBestModel) {
  const std::string diverging = "train.updater.learning_rate={type: map, per: epoch, values: {0: 0.5, 2: 1e39}}";
  succeed(train({"train.epochs=2"}));
  const nd::Tensor expected = nn::ComputationGraph::load(run / "model.h5").params();
  for (const char* stopping : {"train.early_stopping=", "train.early_stopping={patience: 9}"}) {
    fs::remove_all(run);
    const Outcome outcome = call(train({diverging, stopping}));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("The model of epoch 2, the best until then, is saved"));
    EXPECT_EQ(nn::ComputationGraph::load(run / "model.h5").params().toVector(), expected.toVector());
    EXPECT_EQ(split(readFile(run / "epochs.csv")).size(), 3);
  }
}

TEST_F(Safety, AnUpdateThatSpoilsTheParametersIsNoSuccessEvenAsTheLast) {
  const Outcome outcome = call(train(
      {"train.updater.learning_rate={type: map, values: {0: 0.5, 3: 1e39}}", "train.epochs=1", "data.validation="}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the parameters are not finite after iteration 3"));
  EXPECT_FALSE(fs::exists(run / "model.h5"));
}

TEST_F(Safety, NoCommandGivesNanAsAnAnswer) {
  succeed(train());
  nn::ComputationGraph network = nn::ComputationGraph::load(run / "model.h5");
  network.setParams(network.params() * 1e6);
  network.save(folder / "large.h5");
  EXPECT_THAT(refusal({"convert", folder / "large.h5", folder / "half.h5", "--dtype", "float16"}),
              HasSubstr("too large for float16"));

  network.setParams(network.params() * NAN);
  network.save(folder / "spoiled.h5");
  const Outcome predicted = call({"predict", folder / "spoiled.h5", folder / "t.csv", "--out", folder / "p.csv"});
  EXPECT_EQ(predicted.status, 1);
  EXPECT_THAT(predicted.err, HasSubstr("t.csv:2: the model's output is not a finite number"));
  EXPECT_FALSE(fs::exists(folder / "p.csv"));
  nd::writeNpy(folder / "x.npy", nd::ones({1, 2}));
  EXPECT_EQ(call({"run", folder / "spoiled.h5", "--input", folder / "x.npy", "--output", folder / "y.npy"}).status, 1);
}

TEST_F(Safety, ResumeNeverReplacesAFinishedModel) {
  const Arguments command = train({"train.early_stopping={patience: 9}"});
  succeed(command);
  const nd::Tensor finished = nn::ComputationGraph::load(run / "model.h5").params();
  for (const fs::path& file : fs::directory_iterator(run / "checkpoints")) {
    if (file.filename().string().starts_with("best-")) fs::remove(file);
  }
  EXPECT_THAT(succeed(command + Arguments{"--resume"}).err,
              AllOf(HasSubstr("Resuming after 12"), Not(HasSubstr("damaged"))));
  fs::remove_all(run / "checkpoints");
  EXPECT_THAT(refusal(command + Arguments{"--resume"}), HasSubstr("--overwrite"));
  EXPECT_EQ(nn::ComputationGraph::load(run / "model.h5").params().toVector(), finished.toVector());
}

TEST_F(Safety, WhatWasSavedOpensBeyondTheLimitsOfAConfig) {
  succeed(train());
  nn::ComputationGraph network = nn::ComputationGraph::load(run / "model.h5");
  network.extras() = Node::list(std::vector<Node>(kMaxNodes + 1));
  network.save(folder / "long.h5");
  EXPECT_EQ(nn::ComputationGraph::load(folder / "long.h5").extras().size(), kMaxNodes + 1);
}

TEST_F(Safety, ConvertWritesNoFormatUnderTheNameOfAnother) {
  succeed(train());
  for (const char* name : {"m.keras", "m.KERAS", "m.safetensors"}) {
    EXPECT_THAT(refusal({"convert", run, folder / name}), HasSubstr("end the name in .h5"));
    EXPECT_FALSE(fs::exists(folder / name));
  }
}

TEST_F(Safety, ABareExportSaysThatItLeavesTheCalibrationOut) {
  succeed(train({"train.calibrate=true", "data.validation={split: 0.2}"}));
  EXPECT_THAT(succeed({"convert", run, folder / "bare.onnx", "--bare"}).err, HasSubstr("is not calibrated"));
  EXPECT_THAT(succeed({"convert", run, folder / "whole.onnx"}).err, testing::Not(HasSubstr("calibrated")));
}

TEST_F(Safety, ARunSaysWhatMixedPrecisionStandsFor) {
  const Outcome outcome = succeed(train({"train.precision=mixed"}));
  EXPECT_THAT(outcome.err, HasSubstr(str("mixed precision is ", toNode(nd::usedPrecision(nd::Precision::Mixed)))));
}

TEST_F(Safety, PredictGivesTheValuesOfAnInnerLayer) {
  succeed(train({"data.normalize=none"}));
  const nn::ComputationGraph network = nn::ComputationGraph::load(run / "model.h5");
  const std::vector<double> weights = network.getParam("hidden_W").toVector();
  const std::vector<double> biases = network.getParam("hidden_b").toVector();
  const fs::path rows = folder.write("new.csv", "b,a\n2,0.5\n");
  const std::vector<std::string> cells =
      split(split(succeed({"predict", run, rows, "--layer", "hidden"}).out).at(1), ',');
  ASSERT_EQ(cells.size(), 4);
  for (size_t i = 0; i < 4; ++i)
    EXPECT_NEAR(std::stod(cells[i]), std::tanh(0.5 * weights[i] + 2 * weights[4 + i] + biases[i]), 1e-6);
  EXPECT_THAT(refusal({"predict", run, rows, "--layer", "hiden"}), HasSubstr("Did you mean \"hidden\""));

  folder.write("images.yaml",
               str("model: {layers: [{type: conv2d, name: maps, n_out: 2, kernel: 3}, {type: output}]}\n",
                   "data: {train: ", fs::absolute("configs/data/digit-images"), "}\ntrain: {epochs: 1}"));
  succeed({"train", folder / "images.yaml", "--out", folder / "images"});
  const std::string maps = succeed({"predict", folder / "images", "configs/data/digit-images", "--layer", "maps"}).out;
  EXPECT_EQ(split(split(maps).at(1), ',').size(), 1 + 2 * 6 * 6);
}

TEST_F(Safety, AmountsFarFromZeroKeepTheirFractions) {
  std::string rows = "x,y\n";
  for (int i = 0; i < 64; ++i) rows += str(i / 64.0, ',', 1.7e12 + i / 64.0, '\n');
  folder.write("t.csv", rows);
  succeed(train({"model.layers=[{type: output, loss: mse}]", "data.train.ignore=", "train.epochs=60",
                 "train.updater.learning_rate=0.2"}));
  EXPECT_NEAR(std::stod(split(succeed({"predict", run, folder / "t.csv"}).out).at(17)), 1.7e12 + 0.25, 1e-3);
}

TEST_F(Safety, ControlCharactersNeverReachTheTerminal) {
  const std::string hostile = "\x1b[2J\u009b\u202e";
  std::string rows = str("a,c", hostile, ",y\n");
  for (int i = 0; i < 40; ++i) rows += str(i, ",k", i % 2, ',', i < 20 ? hostile : "plain", '\n');
  folder.write("t.csv", rows);
  const fs::path unseen = folder.write(hostile + "\x9b.csv", str("a,c", hostile, "\n1,", hostile, '\n'));
  const std::vector<Arguments> commands{train({"data.train.ignore=", R"(model.layers.0.name="\e[31m")"}),
                                        {"summary", run},
                                        {"predict", run, unseen},
                                        {"predict", run, folder / "t.csv"},
                                        {"init", folder / "t.csv"},
                                        {"summary", folder / hostile}};
  for (const Arguments& command : commands) {
    const Outcome outcome = call(command);
    const std::string shown = outcome.out + outcome.err;
    EXPECT_THAT(shown, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\x9b")), Not(HasSubstr("\u202e")))) << command[0];
    if (command[0] != "init") {
      EXPECT_THAT(shown, HasSubstr("\\x1b[2J\\u009b\\u202e")) << command[0];
    }
  }
}

TEST_F(Safety, RunsThatStartTogetherGetAFolderEach) {
  const Arguments command{"train", "c.yaml", "--threads", "1"};
  const std::string setUp = str("cd ", folder.path());
  std::array<Process, 3> processes{Process(command, setUp), Process(command, setUp), Process(command, setUp)};
  for (Process& process : processes) EXPECT_EQ(process.wait().status, 0);
  for (const char* name : {"c", "c-2", "c-3"}) EXPECT_TRUE(fs::exists(folder / "runs" / name / "model.h5")) << name;
}

TEST_F(Safety, TasksOfAnotherLauncherDoNotEachTrainAlone) {
  for (const char* variables : {"export PMI_SIZE=2 PMI_RANK=1", "export SLURM_STEP_NUM_TASKS=2"}) {
    const Outcome outcome = Process(train(), variables).wait();
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("srun --mpi=pmix"));
  }
}

}  // namespace
}  // namespace dl4cpp::test
