#include <cmath>
#include <map>

#include "cli/program.h"
#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nd/npy.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

double metric(const fs::path& run, const char* key) { return readJson(run / "evaluation.json").at(key).asDouble(); }

class Commands : public testing::Test {
 protected:
  Arguments trainIris() const { return {"train", "configs/iris.yaml", "--out", run}; }

  Scratch folder;
  fs::path run = folder / "run";
};

TEST_F(Commands, EveryShippedConfigLearnsOrAtLeastLoads) {
  struct Goal {
    const char* key;
    double minimum;
    Arguments shorter;
  };
  const std::map<std::string, Goal> goals{{"characters", {"accuracy", 0.22, {"--set", "train.epochs=1"}}},
                                          {"co2", {"r2", 0.9}},
                                          {"digit-images", {"accuracy", 0.85}},
                                          {"digit-scenes", {"accuracy", 0.97}},
                                          {"digit-sums", {"r2", 0.95}},
                                          {"sentences", {"accuracy", 0.75}},
                                          {"digit-sequences", {"accuracy", 0.6, {"--set", "train.epochs=4"}}},
                                          {"digits", {"accuracy", 0.96}},
                                          {"gpt", {"accuracy", 0.3, {"--set", "train.epochs=2"}}},
                                          {"iris", {"accuracy", 0.9}},
                                          {"penguin-mass", {"r2", 0.75}},
                                          {"penguins", {"accuracy", 0.95}},
                                          {"sunspots", {"r2", 0.7}}};
  for (const fs::path& config : fs::directory_iterator("configs")) {
    if (config.extension() != ".yaml") continue;
    SCOPED_TRACE(config);
    EXPECT_THAT(succeed({"summary", config}).out, HasSubstr("A training step on"));
    if (config.stem().string().starts_with("fashion")) continue;  // Their data are not shipped.
    const Goal& goal = goals.at(config.stem());
    succeed(Arguments{"train", config, "--out", run, "--overwrite"} + goal.shorter);
    EXPECT_GE(metric(run, goal.key), goal.minimum);
    succeed({"evaluate", run, config, "--out", folder / "again"});
    EXPECT_EQ(metric(folder / "again", goal.key), metric(run, goal.key));
    EXPECT_EQ(succeed({"summary", run / "config.yaml"}).out, succeed({"summary", config}).out);
  }
}

TEST_F(Commands, TrainAnEmbeddingAndPredictIt) {
  const fs::path config = folder.write("triplet.yaml", str(R"(
model: {layers: [{type: dense, n_out: 16, activation: relu}, {type: output, loss: triplet, n_out: 2}]}
train: {updater: {type: adam, learning_rate: 0.02}, epochs: 30}
data: {validation: {split: 0.2}, normalize: standardize, train: {label: species, path: )",
                                                           fs::absolute("configs/data/iris.csv"), "}}"));
  succeed({"train", config, "--out", run});
  const auto lines = split(succeed({"predict", run, "configs/data/iris.csv"}).out);
  const auto apart = [&](size_t a, size_t b) {
    const auto first = split(lines.at(a), ','), second = split(lines.at(b), ',');
    return std::hypot(std::stod(first.at(0)) - std::stod(second.at(0)),
                      std::stod(first.at(1)) - std::stod(second.at(1)));
  };
  EXPECT_LT(2 * apart(1, 2), apart(1, 101)) << "The first two rows are of one species.";
  EXPECT_THAT(refusal({"evaluate", run, config, "--out", folder / "again"}), HasSubstr("embedding"));
  EXPECT_THAT(refusal({"tune", config, "--trials", "2", "--out", folder / "tuned"}), HasSubstr("embedding"));
}

TEST_F(Commands, TuneTheArgumentOfABlock) {
  const fs::path config = folder.write("blocks.yaml", str(R"(
model:
  blocks: {wide: {args: {size: 2}, layers: [{type: dense, n_out: $size}]}}
  layers: [{name: body, type: wide}, output]
tune: {space: {model.layers.body.size: [7]}}
data: {validation: {split: 0.2}, train: {label: species, path: )",
                                                          fs::absolute("configs/data/iris.csv"), "}}"));
  succeed({"tune", config, "--trials", "1", "--out", run});
  EXPECT_EQ(readYaml(run / "config.yaml").at("model").at("layers").items()[0].at("layers").items()[0].at("n_out"), 7);
}

TEST_F(Commands, TrainWritesTheRunFolder) {
  const Outcome outcome = succeed(trainIris() + Arguments{"--set", "train.epochs=2"});
  EXPECT_THAT(outcome.out, AllOf(StartsWith("On the test set"), HasSubstr("Accuracy")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("epoch 2/2"), HasSubstr("examples/s"), testing::Not(HasSubstr("\r"))));

  // 105 rows make 7 batches of at most 16.
  const auto history = split(readFile(run / "history.csv"));
  ASSERT_EQ(history.size(), 15);
  EXPECT_EQ(history[0], "iteration,epoch,score");
  EXPECT_THAT(history[8], testing::MatchesRegex("7,1,[0-9]\\.[0-9]{6,9}"));

  const Node evaluation = readJson(run / "evaluation.json");
  EXPECT_EQ(evaluation.at("classes"), parseYaml("[setosa, versicolor, virginica]"));
  for (const Node& row : evaluation.at("confusion_matrix").items()) {
    EXPECT_EQ(row.items()[0].asInt() + row.items()[1].asInt() + row.items()[2].asInt(), 15);
  }
  EXPECT_THAT(readFile(run / "report.html"), AllOf(HasSubstr("Confusion matrix"), HasSubstr("Score by epoch")));

  // config.yaml has every default, and repeats the run.
  EXPECT_EQ(readYaml(run / "config.yaml").at("train").at("updater").at("beta1"), 0.9);
  succeed({"train", run / "config.yaml", "--out", folder / "again"});
  EXPECT_EQ(readFile(folder / "again/history.csv"), readFile(run / "history.csv"));
}

TEST_F(Commands, NothingIsReplacedUnasked) {
  const std::string config = fs::absolute("configs/iris.yaml");
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(Process({"train", config, "--set", "train.epochs=1"}, str("cd ", folder.path())).wait().status, 0);
  }
  const Arguments evaluate{"evaluate", "runs/iris-2", fs::absolute("configs/data/iris.csv")};
  EXPECT_EQ(Process(evaluate, str("cd ", folder.path())).wait().status, 0);
  for (const char* name : {"iris", "iris-2", "evaluation"})
    EXPECT_TRUE(fs::exists(folder / "runs" / name / "report.html"));

  const fs::path mine = folder.write("run/model.h5", "mine");
  EXPECT_THAT(refusal(trainIris() + Arguments{"--overwrite"}), HasSubstr("is not a run folder"));
  EXPECT_THAT(refusal({"init", "configs/data/iris.csv", "--out", mine}), HasSubstr("exists already"));
  EXPECT_THAT(refusal({"predict", folder / "runs/iris", mine, "--out", mine}), HasSubstr("would replace"));
  EXPECT_THAT(refusal({"convert", mine, mine}), HasSubstr("would replace"));
  EXPECT_THAT(refusal({"convert", folder / "runs/iris", folder / "runs/iris/model.h5"}), HasSubstr("would replace"));
  EXPECT_THAT(refusal({"evaluate", folder / "runs/iris", "configs/data/iris.csv", "--out", folder / "runs/iris"}),
              HasSubstr("holds a run"));
  EXPECT_EQ(readFile(mine), "mine");

  // Even when asked, not for a run that cannot begin.
  const Arguments replace{"train", config, "--out", folder / "runs/iris", "--overwrite", "--set"};
  EXPECT_THAT(refusal(replace + Arguments{"model.inputs={x: {type: feed_forward, size: 7}}"}), HasSubstr("[1, 4]"));
  EXPECT_THAT(refusal(replace + Arguments{"model.layers.1={type: dense, n_out: 3}"}), HasSubstr("no loss"));
  EXPECT_THAT(refusal(replace + Arguments{"train.pretrain_epochs=1"}), HasSubstr("autoencoder"));
  EXPECT_TRUE(fs::exists(folder / "runs/iris/model.h5"));
}

TEST_F(Commands, OtherFilesAreSafeFromEveryOutput) {
  folder.write("t.csv", "x,y\n1,a\n2,b\n");
  const auto train = [&](const std::string& name, const char* flag) {
    folder.write(name, "model: {layers: [output]}\ndata: {train: {path: t.csv, label: y}}");
    EXPECT_EQ(Process({"train", name, flag}, str("cd ", folder.path())).wait().status, 0);
  };
  train("exp-2.yaml", "--resume");
  train("exp.yaml", "--overwrite");
  EXPECT_TRUE(fs::exists(folder / "runs/exp-3/model.h5"));
  train("exp.yaml", "--overwrite");
  EXPECT_FALSE(fs::exists(folder / "runs/exp-4"));

  folder.write("run/config.yaml", "mine");
  folder.write("run/checkpoints/epoch-1.pt", "mine");
  EXPECT_THAT(refusal(trainIris() + Arguments{"--resume"}), HasSubstr("is not a run folder"));

  const fs::path first = folder / "runs/exp-2";
  const fs::path x = folder / "x.npy";
  const fs::path table = folder / "t.csv";
  nd::writeNpy(x, nd::ones({2, 1}));
  fs::remove_all(first / "checkpoints");
  EXPECT_THAT(refusal({"evaluate", first, table, "--out", first}), HasSubstr("holds a run"));
  for (const Arguments& command :
       {Arguments{"run", first, "--input", x, "--output", x},
        Arguments{"run", first, "--input", x, "--output", first / "model.h5"},
        Arguments{"convert", first, folder / "runs/exp-3/model.h5"}, Arguments{"predict", first, table, "--out", x},
        Arguments{"predict", first, table, "--out", first / "history.csv"},
        Arguments{"predict", first, folder / "exp.yaml", "--out", table}}) {
    EXPECT_THAT(refusal(command), HasSubstr("would replace"));
  }
  const fs::path log = folder.write("log", "before\n");
  Process({"predict", first, table, "--out", "/dev/stdout"}, str("exec >>", log)).wait();
  EXPECT_THAT(readFile(log), StartsWith("before\nprediction,"));
}

TEST_F(Commands, ResumeGoesByWhatTheDataAreAndNotWhere) {
  const auto train = [&](const std::string& project, const char* rows, int epochs) {
    folder.write(project + "/t.csv", rows);
    const auto config =
        folder.write(project + "/t.yaml", "model: {layers: [output]}\ndata: {train: {path: t.csv, label: y}}");
    return Arguments{"train", config, "--out", run, "--resume", "--set", str("train.epochs=", epochs)};
  };
  succeed(train("here", "x,y\n1,a\n2,b\n", 1));
  EXPECT_THAT(succeed(train("there", "x,y\n1,a\n2,b\n", 2)).err, HasSubstr("Resuming"));
  EXPECT_THAT(refusal(train("there", "x,y\n1,b\n2,a\n", 3)), HasSubstr("not those that this run began with"));
}

TEST_F(Commands, NewOutputsKeepHowFeaturesArePrepared) {
  succeed(trainIris() + Arguments{"--set", "train.epochs=1"});
  const auto table =
      folder.write("t.csv", "size,petal_width,petal_length,sepal_width,sepal_length\nbig,2,6,3,7\nsmall,0.2,1,4,5\n");
  const auto config =
      folder.write("t.yaml", "model: {from: run, new_outputs: true}\ndata: {train: {path: t.csv, label: size}}");
  succeed({"train", config, "--out", folder / "tuned"});
  const auto featuresFor = [&](const fs::path& model) {
    const auto net = nn::ComputationGraph::load(model / "model.h5");
    return net.preprocessing()->open(table, {.labels = false}).batches->next().features[0].toVector();
  };
  EXPECT_EQ(featuresFor(folder / "tuned"), featuresFor(run));
  EXPECT_THAT(succeed({"predict", folder / "tuned", table}).out,
              StartsWith("prediction,probability_big,probability_small"));
}

TEST_F(Commands, AmountsFarFromZeroKeepTheirDigits) {
  std::string rows = "x,time\n";
  for (int i = 0; i < 20; ++i) rows += str(i, ',', 1'700'000'000 + i, '\n');
  const auto table = folder.write("t.csv", rows);
  const auto config = folder.write("t.yaml", R"(
model: {layers: [{type: output, loss: mse}]}
data: {train: {path: t.csv, label: time}, test: t.csv, normalize: standardize})");
  succeed({"train", config, "--out", run, "--set", "train.updater.learning_rate=0.01"});
  const auto answers = split(succeed({"predict", run, table}).out);
  double squares = 0;
  for (int i = 0; i < 20; ++i) squares += std::pow(std::stod(answers.at(i + 1)) - 1'700'000'000 - i, 2);
  EXPECT_GT(squares, 0);
  EXPECT_NEAR(metric(run, "mse"), squares / 20, 0.05);
  EXPECT_THAT(refusal({"summary", config, "--set", "train.updater=x"}), testing::Not(HasSubstr("unavailable")));
}

TEST_F(Commands, EvaluateAndPredictAgreeWithTraining) {
  succeed(trainIris() + Arguments{"--set", "data.test=configs/data/iris.csv", "--set", "train.epochs=5"});
  const Outcome outcome = succeed({"evaluate", run / "model.h5", "configs/data/iris.csv", "--out", folder / "report"});
  EXPECT_THAT(outcome.out, HasSubstr("versicolor"));
  EXPECT_EQ(readJson(folder / "report/evaluation.json").at("confusion_matrix"),
            readJson(run / "evaluation.json").at("confusion_matrix"));

  succeed({"predict", run, "configs/data/iris.csv", "--out", folder / "answers.csv"});
  const auto answers = split(readFile(folder / "answers.csv"));
  const auto rows = split(readFile("configs/data/iris.csv"));
  ASSERT_EQ(answers.size(), rows.size());
  EXPECT_EQ(answers[0], "prediction,probability_setosa,probability_versicolor,probability_virginica");
  double right = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    const auto cells = split(answers[i], ',');
    EXPECT_NEAR(std::stod(cells[1]) + std::stod(cells[2]) + std::stod(cells[3]), 1, 1e-6);
    right += cells[0] == split(rows[i], ',').back() ? 1 : 0;
  }
  EXPECT_EQ(right / 150, metric(run, "accuracy"));

  const auto other =
      folder.write("new.csv", "petal_width,note,petal_length,sepal_width,sepal_length\n0.2,x,1.4,3.5,5.1\n");
  EXPECT_THAT(split(succeed({"predict", run, other}).out).at(1), StartsWith(answers[1].substr(0, 12)));
  EXPECT_THAT(refusal({"evaluate", run, other}), HasSubstr("\"species\" is missing"));
  EXPECT_EQ(Process({"predict", run, other}, "exec >/dev/full").wait().status, 1);
}

TEST_F(Commands, PredictAnswersInTheUsersTerms) {
  folder.write("t.csv", "x,kind,price\n0,=1+1,1000\n1,\"a,\"\"b\"\"\",3000\n");
  const auto config = folder.write("t.yaml", R"(
model: {layers: [{type: dense, name: h, n_out: 4}, {type: output, name: kind}, {type: output, name: price, inputs: h, loss: mse}]}
data: {train: {path: t.csv, outputs: {kind: kind, price: price}}, normalize: standardize}
train: {updater: {type: sgd, learning_rate: 0.1}, epochs: 100})");
  succeed({"train", config, "--out", run});
  const auto rows = split(succeed({"predict", run, folder / "t.csv"}).out);
  EXPECT_EQ(rows.at(0), R"(kind_prediction,kind_probability_=1+1,"kind_probability_a,""b""",price_prediction)");
  EXPECT_THAT(rows.at(1), StartsWith("'=1+1,0.9"));
  EXPECT_THAT(rows.at(2), StartsWith(R"("a,""b""",0.0)"));
  EXPECT_NEAR(std::stod(split(rows[2], ',').back()), 3000, 10);

  const auto tuned =
      folder.write("u.yaml", "model: {from: run, new_outputs: true}\ndata: {train: {path: t.csv, label: kind}}");
  EXPECT_THAT(refusal({"summary", tuned}), HasSubstr("has 2 outputs, but the data have labels for 1"));
}

TEST_F(Commands, PredictNamesEachSequence) {
  const auto table = folder.write("t.csv", "shop,y\n007,1\n=b,5\n007,2\n=b,6\n007,3\n=b,7\n");
  const auto config = folder.write("t.yaml", R"(
model: {layers: [global_pool, {type: output, loss: mse}]}
data: {train: {path: t.csv, label: y, sequence: shop, window: 2}})");
  succeed({"train", config, "--out", run});
  const auto row = [&](const char* shop, int line) { return StartsWith(str(shop, ",t.csv:", line, ',')); };
  EXPECT_THAT(
      split(succeed({"predict", run, table}).out),
      testing::ElementsAre("sequence,source,prediction", row("007", 4), row("007", 6), row("'=b", 5), row("'=b", 7)));

  folder.write("t.csv", "walk,x,y\nb,1,u\na,2,v\nb,3,u\n");
  succeed({"train", config, "--out", run, "--overwrite", "--set",
           str("data.train={path: ", table, ", label: y, sequence: walk}"), "--set", "model.layers.1.loss=mcxent"});
  EXPECT_THAT(split(succeed({"predict", run, table}).out),
              testing::ElementsAre(StartsWith("sequence,source,prediction,"), row("b", 2), row("a", 3)));
}

TEST_F(Commands, AModelInAnotherWrappingIsToldSo) {
  folder.write("unzipped/configuration.json", "{}");
  const std::vector<std::pair<fs::path, std::string>> cases{
      {folder.write("model.pb.gz", readFile("configs/data/digit-points.csv.gz")), "gunzip"},
      {folder / "unzipped", "DL4J model that was unzipped"}};
  for (const auto& [model, advice] : cases) {
    EXPECT_THAT(refusal({"summary", model}), HasSubstr(advice));
    EXPECT_THAT(refusal({"convert", model, folder / "out.h5"}), HasSubstr(advice));
  }
}

TEST_F(Commands, RunAndConvertANetwork) {
  nn::ComputationGraph net(nn::GraphConfig::fromYaml(R"(
model:
  inputs: {x: {type: feed_forward, size: 2}}
  layers: [{type: dense, name: h, n_out: 1}, {type: activation, name: y, activation: relu}])"));
  net.setParams(nd::array<float>({2, -1, 0.5}));
  net.save(folder / "net.bin");
  nd::writeNpy(folder / "x.npy", nd::array<double>({3, 1, 0, 4}, {2, 2}));
  EXPECT_EQ(succeed({"convert", folder / "net.bin", folder / "half.h5", "--dtype", "float16"}).out, "");
  for (const auto& [model, dtype] : {std::pair("net.bin", nd::DataType::Float32), {"half.h5", nd::DataType::Float16}}) {
    succeed({"run", folder / model, "--input", folder / "x.npy", "--output", str("h=", folder / "h.npy"), "--output",
             folder / "y.npy"});
    EXPECT_THAT(nd::readNpy(folder / "h.npy").toVector(), testing::ElementsAre(5.5, -3.5));
    EXPECT_THAT(nd::readNpy(folder / "y.npy").toVector(), testing::ElementsAre(5.5, 0));
    EXPECT_EQ(nd::readNpy(folder / "y.npy").dtype(), dtype);
  }
  EXPECT_THAT(succeed({"summary", folder / "half.h5"}).out,
              AllOf(HasSubstr("relu"), HasSubstr("6 bytes of parameters")));

  const Arguments start{"run", folder / "net.bin", "--output", folder / "z.npy"};
  EXPECT_THAT(refusal(start), HasSubstr("--input for \"x\""));
  EXPECT_THAT(refusal(start + Arguments{"--input", str("w=", folder / "x.npy")}), HasSubstr("unknown input \"w\""));
  EXPECT_THAT(refusal(start + Arguments{"--input", folder / "y.npy"}), HasSubstr("[2, 1]"));
  EXPECT_FALSE(fs::exists(folder / "z.npy"));
}

TEST_F(Commands, RunAndConvertAGraphOfOps) {
  nd::Graph graph;
  const nd::Variable a = graph.placeholder("a", nd::DataType::Float32, {-1});
  graph.setName(a - graph.placeholder("b", nd::DataType::Float32, {-1}), "difference");
  graph.save(folder / "graph");
  nd::writeNpy(folder / "a.npy", nd::array<double>({5, 7}));
  nd::writeNpy(folder / "b.npy", nd::array<float>({1, 2}));
  succeed({"convert", folder / "graph", folder / "copy"});
  succeed({"run", folder / "copy", "--input", folder / "b.npy", "--input", str("a=", folder / "a.npy"), "--output",
           folder / "y.npy"});
  EXPECT_THAT(nd::readNpy(folder / "y.npy").toVector(), testing::ElementsAre(4, 5));
  EXPECT_THAT(succeed({"summary", folder / "copy"}).out, HasSubstr("difference"));
  EXPECT_THAT(refusal({"predict", folder / "copy", folder / "a.npy"}), HasSubstr("dl4cpp run"));
}

TEST_F(Commands, ATensorFlowGraphPredictsOnceItsSignatureIsStated) {
  const std::string graph = "tests/interop/tensorflow/fixtures/mlp.pb";
  const auto tensorFlow = nd::readNpz("tests/interop/tensorflow/fixtures/mlp.npz");
  const nd::Tensor x = tensorFlow.at("input");
  const nd::Tensor y = tensorFlow.at("output");
  std::string rows = "d,c,b,a,kind\n";
  for (int64_t i = 0; i < x.dim(0); ++i) {
    const std::vector<double> scores = y[i].toVector();
    for (const int64_t column : {3, 2, 1, 0}) rows += str(x.at({i, column}), ',');
    rows += str("uvw"[std::ranges::max_element(scores) - scores.begin()], '\n');
  }
  const auto table = folder.write("t.csv", rows);
  EXPECT_THAT(refusal({"predict", graph, table}), HasSubstr("--signature"));

  const auto signature = folder.write("signature.yaml", R"(
inputs: [{columns: [a, b, c, d], scaling: none}]
outputs: [{name: logits/BiasAdd, task: classification, classes: [u, v, w], logits: true, label: [kind]}])");
  const std::string answers = succeed({"predict", graph, table, "--signature", signature}).out;
  EXPECT_THAT(answers, StartsWith("prediction,probability_u,probability_v,probability_w\n"));
  for (int64_t i = 0; i < y.size(); ++i) {
    EXPECT_NEAR(std::stod(split(split(answers).at(1 + (i / 3)), ',').at(1 + (i % 3))), y.at({i / 3, i % 3}), 1e-6);
  }
  succeed({"convert", graph, folder / "stated.zip", "--signature", signature});
  EXPECT_EQ(succeed({"predict", folder / "stated.zip", table}).out, answers);
  succeed({"evaluate", folder / "stated.zip", table, "--out", run});
  EXPECT_EQ(metric(run, "accuracy"), 1);
}

TEST_F(Commands, EveryCommandThatReadsATableTakesItsEncoding) {
  // These are 猫 and 犬 in Shift JIS.
  std::string rows = "x,kind\n";
  for (int i = 0; i < 12; ++i) rows += str(i % 2, i % 2 == 0 ? ",\x94\x4C\n" : ",\x8C\xA2\n");
  const auto table = folder.write("t.csv", rows);
  const auto config = folder.write("t.yaml", R"(
model: {layers: [output]}
data: {train: {path: t.csv, label: kind}, test: 0.5}
train: {updater: {type: sgd, learning_rate: 2}, epochs: 30})");
  const Arguments stated{"--encoding", "shift_jis"};
  for (const Arguments& command : {Arguments{"init", table}, Arguments{"train", config, "--out", run}}) {
    EXPECT_THAT(refusal(command), AllOf(HasSubstr("t.csv:2"), HasSubstr("encoding")));
    EXPECT_THAT(refusal(command + Arguments{"--encoding", "klingon"}), HasSubstr("unknown encoding"));
    succeed(command + stated);
  }
  EXPECT_THAT(succeed(Arguments{"init", table} + stated).out, HasSubstr("encoding: shift_jis"));
  EXPECT_THAT(split(succeed(Arguments{"predict", run, table} + stated).out).at(1), StartsWith("猫,"));
  // These are the same in EUC-JP.
  const auto other = folder.write("other.csv", "x,kind\n0,\xC7\xAD\n1,\xB8\xA4\n");
  succeed({"evaluate", run, other, "--encoding", "euc-jp", "--out", folder / "other"});
  EXPECT_EQ(metric(folder / "other", "accuracy"), 1);
  succeed(Arguments{"evaluate", run, config, "--out", folder / "again"} + stated);
}

TEST_F(Commands, TrainingGoesOnFromAModel) {
  const Arguments steady{"--set", "train.shuffle=false", "--set", "data.test=", "--set"};
  succeed(trainIris() + steady + Arguments{"train.epochs=1"});
  succeed(Arguments{"train", "configs/iris.yaml", "--out", folder / "whole"} + steady + Arguments{"train.epochs=2"});
  const Arguments onward =
      Arguments{"train", "configs/iris.yaml", "--set", str("model={from: ", run, '}'), "--set", "train.updater="} +
      steady + Arguments{"train.epochs=1"};
  succeed(onward + Arguments{"--out", folder / "second"});
  EXPECT_EQ(split(readFile(folder / "second/history.csv")).back(),
            split(readFile(folder / "whole/history.csv")).back());

  succeed(onward + Arguments{"--out", folder / "tuned", "--set", "model.freeze_through=dense_1", "--set",
                             "model.new_outputs=true"});
  const auto weights = [](const fs::path& from) {
    return nn::ComputationGraph::load(from / "model.h5").getParam("dense_1_W").toVector();
  };
  EXPECT_EQ(weights(folder / "tuned"), weights(run));
  EXPECT_NE(weights(folder / "second"), weights(run));
}

TEST_F(Commands, ChannelsLastModelsTakeImagesAndSequences) {
  // Both layouts are the same network on the same examples.
  const auto predictions = [&](const std::string& config, const std::string& data, const Arguments& settings) {
    succeed(Arguments{"train", config, "--out", run, "--overwrite", "--set", "train.epochs=1"} + settings);
    const std::string rows = succeed({"predict", run, data}).out;
    return std::pair(metric(run, "accuracy"), split(rows).size());
  };
  const std::string images = "configs/data/digit-images";
  const std::string image = "model.inputs={x: {type: convolutional, channels: 1, height: 6, width: 8, channels_last: ";
  EXPECT_EQ(predictions("configs/digit-images.yaml", images, {"--set", image + "false}}"}),
            predictions("configs/digit-images.yaml", images, {"--set", image + "true}}"}));

  const auto text = folder.write("t.txt", join(Arguments(30, "abcab"), "d"));
  const auto config = folder.write("t.yaml", R"(
model: {inputs: {x: {type: recurrent, size: 4}}, layers: [{type: rnn_output, name: y}]}
data: {train: {format: text, path: t.txt, length: 5}, test: 0.3}
train: {updater: {type: sgd, learning_rate: 1}, batch_size: 2})");
  EXPECT_EQ(predictions(config, text, {}),
            predictions(config, text,
                        {"--set", "model.inputs.x.channels_last=true", "--set", "model.channels_last_outputs=y"}));

  // As if imported: it knows neither the data nor their size.
  const auto imported = [&](const char* channelsLast) {
    nn::ComputationGraph(nn::GraphConfig::fromYaml(
                             str("model: {inputs: {x: {type: convolutional, channels: 3, channels_last: ", channelsLast,
                                 "}}, layers: [{type: global_pool, pooling: max}, {type: output, n_out: 2}]}")))
        .save(folder / "other.h5");
    return succeed({"predict", folder / "other.h5", images, "--normalize", "none"}).out;
  };
  EXPECT_EQ(split(imported("true")).size(), 121);
  EXPECT_EQ(imported("true"), imported("false"));
}

TEST_F(Commands, PretrainingComesFirstAndOnlyOnce) {
  const Arguments model = trainIris() + Arguments{"--set", "model.layers.0={type: autoencoder, n_out: 3, loss: mse}",
                                                  "--set", "train.pretrain_epochs=5", "--set"};
  EXPECT_THAT(succeed(model + Arguments{"train.epochs=1"}).err, HasSubstr("Pretraining"));
  EXPECT_THAT(split(readFile(run / "history.csv")).at(1), StartsWith("0,0,"));
  // The visible bias starts at 0, and only pretraining reaches it.
  EXPECT_NE(nn::ComputationGraph::load(run / "model.h5").getParam("autoencoder_1_vb").at({0}), 0);
  EXPECT_THAT(succeed(model + Arguments{"train.epochs=2", "--resume"}).err, testing::Not(HasSubstr("Pretraining")));
}

TEST_F(Commands, BenchTrainsAndProfiles) {
  const Arguments bench{"bench", "configs/iris.yaml", "--seconds", "0.01"};
  // Zero weights give each of the three classes a probability of 1/3, whatever the batch.
  const Node result =
      parseJson(succeed(bench + Arguments{"--json", "--profile", "--set", "model.layers.1.weight_init=zero"}).out);
  EXPECT_GT(result.at("step_ms").asDouble(), 0);
  EXPECT_NEAR(result.at("first_score").asDouble(), std::log(3), 1e-6);
  EXPECT_TRUE(std::isfinite(result.at("last_score").asDouble()));
  EXPECT_GT(result.at("profile").size(), 1);
  EXPECT_THAT(succeed(bench + Arguments{"--profile"}).out, AllOf(HasSubstr("ms a step"), HasSubstr("linear")));

  succeed(trainIris() + Arguments{"--set", "train.epochs=1"});
  const Node forward = parseJson(
      succeed({"bench", run, "--inference", "--json", "--seconds", "0.01", "--set", "train.batch_size=3"}).out);
  EXPECT_EQ(forward.at("batch_size"), 3);
  EXPECT_TRUE(forward.at("last_score").isNull());

  const Outcome old =
      Process(bench + Arguments{"--json", "--precision", "bf16", "--threads", "1"}, "export ONEDNN_MAX_CPU_ISA=AVX2")
          .wait();
  EXPECT_THAT(old.err, HasSubstr("no bfloat16 instructions, so float32 is used"));
  EXPECT_EQ(parseJson(old.out).at("precision"), "f32");
  EXPECT_EQ(parseJson(old.out).at("threads"), 1);
}

TEST_F(Commands, BenchTakesAShapeThatTheModelLeavesOpen) {
  const auto config = folder.write("open.yaml", R"(
model:
  inputs: {x: {type: convolutional, channels: 2}}
  layers: [{type: conv2d, n_out: 1, kernel: 3}, {type: reshape, shape: [6]}, {type: output, n_out: 2}])");
  const Arguments bench{"bench", config, "--seconds", "0.01"};
  EXPECT_THAT(refusal(bench), AllOf(HasSubstr(R"("x" is 2x?x?)"), HasSubstr("--input-shape")));
  EXPECT_THAT(succeed({"summary", config}).out, HasSubstr("depends on the sizes"));
  for (const char* shape : {"2x4x5", "x=2x5x4"}) {
    EXPECT_THAT(succeed(bench + Arguments{"--input-shape", shape}).out, HasSubstr("ms a step"));
  }
  for (const char* shape : {"4x5", "3x4x5", "2x4x", "2x0x5", "2,4,5", ""}) {
    EXPECT_THAT(refusal(bench + Arguments{"--input-shape", shape}), HasSubstr("a number for each ?")) << shape;
  }
  EXPECT_THAT(refusal(bench + Arguments{"--input-shape", "y=2x4x5"}), HasSubstr(R"(unknown input "y")"));
}

TEST_F(Commands, InitWritesAConfigThatLearns) {
  for (const auto& [data, key] : {std::pair(Arguments{"configs/data/iris.csv"}, "accuracy"),
                                  {{"configs/data/penguins.csv", "--label", "body_mass_g"}, "r2"},
                                  {{"configs/data/digit-images"}, "accuracy"}}) {
    SCOPED_TRACE(data[0]);
    const auto config = folder.write("start.yaml", succeed(Arguments{"init"} + data).out);
    succeed({"train", config, "--out", run, "--overwrite"});
    EXPECT_GT(metric(run, key), 0.75);
  }
  const auto table = folder.write("a: b #1.csv", "1,2,yes\n3,4,no\n5,6,no\n");
  succeed({"init", table, "--out", folder / "inner/small.yaml"});
  succeed({"train", folder / "inner/small.yaml", "--out", run, "--overwrite"});
  EXPECT_THAT(refusal({"init", "configs/data/iris.csv", "--label", "specie"}), HasSubstr("Did you mean \"species\"?"));
}

TEST_F(Commands, InitKeepsADivisionOfImagesAndWarnsOfOddColumns) {
  for (const char* part : {"train", "val", "test"}) {
    fs::create_directories(folder / "set, 2");
    fs::copy("configs/data/digit-images", folder / "set, 2" / part, fs::copy_options::recursive);
  }
  fs::remove_all(folder / "set, 2/test/one");
  succeed({"init", folder / "set, 2", "--out", folder / "set.yaml"});
  EXPECT_EQ(readYaml(folder / "set.yaml").at("data").at("validation").at("path"), "set, 2/val");
  EXPECT_THAT(succeed({"train", folder / "set.yaml", "--out", run, "--set", "train.epochs=1"}).err,
              HasSubstr("on 120 examples"));
  EXPECT_EQ(readJson(run / "evaluation.json").at("classes"), parseYaml("[one, three, two, zero]"));

  std::string rows = "x,price,note\n";
  for (int i = 0; i < 30; ++i) rows += str(i % 4, ',', 7 * i, ",n", i, '\n');
  const auto table = folder.write("t.csv", rows);
  EXPECT_THAT(succeed({"init", table}).err, HasSubstr("30 classes for 30"));
  EXPECT_THAT(succeed({"init", table, "--label", "price"}).err,
              AllOf(HasSubstr(R"("note": it tells the rows apart)"), testing::Not(HasSubstr("classes"))));
}

TEST_F(Commands, InitDecidesAboutDatesAndIdentifiersThatRepeat) {
  const auto warningsFor = [&](const std::string& before, int distinct, const std::string& after) {
    std::string rows = "c,x,y\n";
    for (int i = 0; i < 60; ++i) rows += str('"', before, 1 + i % distinct, after, "\",", i % 7, ',', i % 2, '\n');
    const auto result = succeed({"init", folder.write("t.csv", rows), "--label", "y"});
    return result.err + (result.out.find("- c  #") != std::string::npos ? result.out : "");
  };
  using Around = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [before, after] : Around{{"2024-03-0", ""},
                                            {"2024-0", ""},
                                            {"2024-03-0", "T09:30:00Z"},
                                            {"", "/3/24"},
                                            {"", " Mar 2024"},
                                            {"March ", ", 2024"},
                                            {"0", ":30"}}) {
    EXPECT_THAT(warningsFor(before, 5, after),
                testing::ContainsRegex("holds dates|which part is the day|categorical:\n +- c "))
        << before << 1 << after;
  }
  EXPECT_THAT(warningsFor("C", 30, ""), HasSubstr("- c  # it has 30 values"));
  for (const auto& [before, after] : Around{{"ward ", ""}, {"", "-12"}, {"", " to 20"}}) {
    EXPECT_EQ(warningsFor(before, 5, after), "") << before << 1 << after;
  }
}

TEST_F(Commands, TheCommittedSchemaIsCurrent) {
  const std::string schema = succeed({"schema"}).out;
  if (std::getenv("DL4CPP_UPDATE_DOCS") != nullptr) writeFile("configs/schema.json", schema);
  EXPECT_TRUE(schema == readFile("configs/schema.json")) << "Run: DL4CPP_UPDATE_DOCS=1 ./dev test nn cli";
}

TEST_F(Commands, HelpAndMisuse) {
  EXPECT_THAT(succeed({"--version"}).out, testing::MatchesRegex("dl4cpp [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  for (const char* name : {"init", "train", "evaluate", "predict", "run", "summary", "convert", "bench", "schema"}) {
    EXPECT_THAT(succeed({"--help"}).out, HasSubstr(name));
    EXPECT_THAT(succeed({name, "--help"}).out, AllOf(HasSubstr(str("\n  dl4cpp ", name)), HasSubstr("--threads")));
  }
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "give a command"},
      {{"trian"}, "Did you mean \"train\"?"},
      {{"train"}, "CONFIG is required"},
      {{"train", "configs/irs.yaml"}, "Did you mean \"iris.yaml\"?"},
      {trainIris() + Arguments{"--resum"}, "Did you mean \"--resume\"?"},
      {trainIris() + Arguments{"--threads", "0"}, "--threads"},
      {trainIris() + Arguments{"--set", "epochs"}, "expected KEY.PATH=VALUE"},
      {trainIris() + Arguments{"--set", "train.epoch=3"}, "--set train.epoch=3: unknown key \"epoch\""},
      {trainIris() + Arguments{"--set", "model.layers.7.n_out=3"}, "unknown item \"7\""},
      {{"bench", "configs/iris.yaml", "--precision", "f16"}, "f16"},
      {{"evaluate", "configs/iris.yaml", "configs/data/iris.csv"}, "not a model"},
      {{"summary", "configs/data/digit-points.csv.gz"}, "not a model"},
      {{"train", "configs/data/digit-points.csv.gz"}, "not a YAML config"},
      {{"bench", "configs/iris.yaml", "--set", "train.batch_size=1e12"}, "GB of memory"},
      {{"summary", "configs"}, "not a model"},
  };
  for (const auto& [arguments, message] : cases) EXPECT_THAT(refusal(arguments), HasSubstr(message));
  EXPECT_FALSE(fs::exists(run));
}

TEST_F(Commands, ABadConfigIsRefusedWithItsPlace) {
  const std::string image = "model:\n  inputs: {x: {type: convolutional, channels: 1, height: 8, width: 8}}\n";
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) bomb += str('a', i, ": &a", i, " [", join(Arguments(8, str("*a", i - 1))), "]\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a config"},
      {"model: [", "bad.yaml:1:"},
      {"seed: 1\nmodle: {}", R"(bad.yaml:2:1: unknown key "modle". Did you mean "model"?)"},
      {image + "  layers: [{type: dens}]", R"(bad.yaml:3:19: unknown layer "dens". Did you mean "dense"?)"},
      {image + "  layers: [{type: dense, n_otu: 3}]", R"(bad.yaml:3:26: unknown key "n_otu". Did you mean "n_out"?)"},
      {image + "  layers: [{type: conv2d, name: c, n_out: 2, kernel: 15}]",
       R"(bad.yaml:3:54: layer "c": kernel 15x15 is larger than its input, 8x8 from "x")"},
      {image + "  layers: [{type: dense, n_out: 1000000000}, {type: output, n_out: 1000000}]", "memory"},
      {"model: {layers: [output]}", "bad.yaml:1:8: the model needs `inputs`"},
      {"model: {layers: [output]}\ndata: {train: x.csv}\ntrain: {early_stopping: 3}", "bad.yaml:3:25: early stopping"},
      {std::string(1000, '[') + std::string(1000, ']'), "100"},
      {bomb, "alias"},
      {"model: {layers: [output]}\ndata: {train: " + std::string(300, 'x') + "}", "xxx: "},
      {std::string(kMaxYamlBytes + 1, ' '), "limit"},
  };
  for (const auto& [yaml, message] : cases) {
    EXPECT_THAT(refusal({"summary", folder.write("bad.yaml", yaml)}), HasSubstr(message));
  }
}

TEST_F(Commands, ADivergedRunNamesTheIteration) {
  const Outcome outcome = call(
      {"train", "configs/penguin-mass.yaml", "--out", run, "--set", "train.updater={type: sgd, learning_rate: 1000}"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr(str("at iteration ", split(readFile(run / "history.csv")).size() - 1)));
  EXPECT_FALSE(fs::exists(run / "model.h5"));
}

}  // namespace
}  // namespace dl4cpp::test
