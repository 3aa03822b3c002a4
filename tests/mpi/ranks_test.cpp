#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/nn/early_stopping.h"
#include "nn/networks.h"

// The library on several ranks. `launch_test.cpp` starts these under mpirun, where every rank runs each of them.
namespace dl4cpp::nn::testbed {
namespace {

class OnRanks : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cluster.size() == 1) GTEST_SKIP() << "needs mpirun";
  }

  data::Batching shared(data::Batching batching) const {
    batching.rank = cluster.rank();
    batching.ranks = cluster.size();
    return batching;
  }

  ComputationGraph distributed(const GraphConfig& config) const {
    ComputationGraph net(config);
    net.distribute(cluster);
    return net;
  }

  bool isLast() const { return cluster.rank() + 1 == cluster.size(); }
  std::string fromLast(const std::string& message) const { return str("rank ", cluster.size() - 1, ": ", message); }

  void expectSameEverywhere(const Tensor& values) const {
    const Tensor first = values.dup();
    cluster.broadcast(first);
    EXPECT_TRUE(values.equals(first));
  }

  Cluster& cluster = Cluster::world();
};

struct AfterEachStep : TrainingListener {
  explicit AfterEachStep(std::function<void(ComputationGraph&, const Step&)> call) : action(std::move(call)) {}
  void iterationDone(ComputationGraph& net, const Step& step) override { action(net, step); }
  std::function<void(ComputationGraph&, const Step&)> action;
};

TEST_F(OnRanks, TrainingMatchesOneProcess) {
  // Wide enough for several buckets. Batches of 8 leave a last one of 1, and batches of 2 leave a third rank idle.
  GraphBuilder start = builder().dataType(DataType::Float32).updater(Nesterovs(0.02)).l2(0.01);
  start.activation(Activation::Tanh).gradientNormalization(GradientNormalization::ClipL2PerLayer);
  for (int i = 0; i < 3; ++i) start.addLayer(Dense().nOut(130));
  for (const auto& [batchSize, accumulation] : {std::pair{8, 1}, {8, 2}, {2, 1}}) {
    const data::Batching batching{.batchSize = batchSize, .shuffle = true};
    GraphConfig config = perceptron(start);
    ComputationGraph alone(config);
    data::ListDataSetIterator whole(batch(17), batching);
    alone.fit(whole, 2);

    config.seed += cluster.rank();
    ComputationGraph net = distributed(config);
    net.setAccumulation(accumulation);
    data::ListDataSetIterator shares(batch(17), shared(batching));
    net.fit(shares, 2);
    EXPECT_LT(distance(net.params(), alone.params()), 1e-5);
    EXPECT_NEAR(net.score(), alone.score(), 1e-5);
    EXPECT_EQ(net.progress(), alone.progress());
    expectSameEverywhere(net.params());

    EXPECT_NEAR(net.score(shares), alone.score(whole), 1e-5);
    EXPECT_EQ(net.evaluate(shares).stats(), alone.evaluate(whole).stats());
    EXPECT_EQ(net.clone().evaluateRegression(shares).numExamples(), 17);
  }
}

TEST_F(OnRanks, SequencesMayBeLongerOnSomeRanks) {
  const GraphConfig config =
      perceptron(builder(InputType::recurrent(4)).updater(Adam(0.05)).tbpttLength(2).addLayer(RunningTotal()));
  std::vector<data::DataSet> shares;
  for (int64_t rank = 0; rank < cluster.size(); ++rank) {
    shares.push_back({noise({2, 4, 1 + (3 * rank)}, rank), classes({2, 3, 1 + (3 * rank)})});
  }
  ComputationGraph alone(config);
  alone.fit(data::DataSet::merge(shares));
  ComputationGraph net = distributed(config);
  net.fit(shares[cluster.rank()]);
  EXPECT_LT(distance(net.params(), alone.params()), 1e-12);
  EXPECT_EQ(net.progress(), alone.progress());
}

TEST_F(OnRanks, RunningStatisticsAreThoseOfTheWholeBatch) {
  ComputationGraph net = distributed(perceptron(builder().addLayer("centre", Centering())));
  data::ListDataSetIterator shares(batch(7), shared({}));
  net.fit(shares);
  EXPECT_LT(distance(net.getParam("centre_mean"), nd::mean(batch(7).features, {0}) / 2), 1e-14);
}

TEST_F(OnRanks, AllStopTogether) {
  ComputationGraph net = distributed(perceptron());
  data::ListDataSetIterator shares(batch(30), shared({.batchSize = 6}));
  net.addListener(std::make_shared<AfterEachStep>([&](ComputationGraph& graph, const Step& step) {
    EXPECT_EQ(step.examples, 6);
    if (isLast() && step.iteration == 6) graph.stopFitting();
  }));
  net.fit(shares, 100);
  EXPECT_EQ(net.progress(), (Progress{7, 1, 2}));

  // The other ranks see a score that falls for ever.
  const auto score = [&](const ComputationGraph& graph) { return -graph.progress().epoch * cluster.rank(); };
  EXPECT_EQ(fitWithEarlyStopping(net, shares, score, {.patience = 2}).scores.size(), 3);
}

TEST_F(OnRanks, AFaultOnOneIsThrownOnAll) {
  ComputationGraph net = distributed(perceptron());
  const Tensor before = net.params();
  const auto expectFromLast = [&](const std::string& error, const std::string& cause) {
    EXPECT_THAT(error, HasSubstr(isLast() ? cause : fromLast(cause)));
  };
  expectFromLast(errorOf([&] { net.fit(data::DataSet{noise({6, 4}), classes({6, isLast() ? 2 : 3})}); }),
                 R"(layer "out": its labels have shape [6, 2])");

  data::ListDataSetIterator source(batch(), 6);
  data::MappedIterator<data::DataSet> failing(source, [&](data::DataSet set) {
    if (isLast()) throw IoError("the disk is gone");
    return set;
  });
  expectFromLast(errorOf<IoError>([&] { net.fit(failing); }), "the disk is gone");
  expectFromLast(errorOf<IoError>([&] { net.evaluate(failing); }), "the disk is gone");
  EXPECT_THAT(errorOf([&] { isLast() ? net.fit(source) : void(net.score(source)); }), HasSubstr("out of step"));
  EXPECT_THAT(errorOf([&] { distributed(perceptron(builder(InputType::feedForward(isLast() ? 5 : 4)))); }),
              HasSubstr("is not that of rank 0"));
  EXPECT_TRUE(net.params().equals(before));

  // Training can go on after any of those.
  net.fit(batch());
  expectSameEverywhere(net.params());
  EXPECT_THAT(
      errorOf<NumericError>([&] { net.fit(data::DataSet{noise({6, 4}) * (isLast() ? NAN : 1), classes({6, 3})}); }),
      HasSubstr("NaN at iteration 1"));
}

TEST_F(OnRanks, ANanOnOneChangesNothingOnAny) {
  ComputationGraph net = distributed(perceptron(builder().updater(Adam()).addLayer(Centering())));
  net.fit(batch());
  const ComputationGraph before = net.clone();
  EXPECT_THROW(net.fit(data::DataSet{noise({6, 4}) * (isLast() ? NAN : 1), classes({6, 3})}), NumericError);
  EXPECT_TRUE(net.params().equals(before.params()));
  EXPECT_TRUE(net.updaterState().equals(before.updaterState()));
  EXPECT_EQ(net.progress(), before.progress());
}

TEST_F(OnRanks, AStopAtTheEndOfAnEpochResumesExactly) {
  data::ListDataSetIterator shares(batch(12), shared({.batchSize = 6, .shuffle = true}));
  ComputationGraph straight = distributed(perceptron());
  straight.fit(shares, 3);

  // One rank stops in the last batch of the first epoch, and another once the second has ended.
  ComputationGraph net = distributed(perceptron());
  std::vector<int64_t> ended;
  net.addListener(std::make_shared<AfterEachStep>([&](ComputationGraph& graph, const Step& step) {
    if (isLast() && step.iteration == 1) graph.stopFitting();
  }));
  net.addListener(std::make_shared<EpochListener>([&](ComputationGraph& graph) {
    if (cluster.rank() == 0 && graph.progress().epoch == 2) graph.stopFitting();
  }));
  net.addListener(std::make_shared<EpochListener>([&](ComputationGraph& graph) {
    graph.score(shares);
    ended.push_back(graph.progress().epoch);
  }));
  for (const Progress& expected : {Progress{2, 1, 0}, Progress{4, 2, 0}, Progress{6, 3, 0}}) {
    net.fit(shares, 3 - net.progress().epoch);
    EXPECT_EQ(net.progress(), expected);
  }
  EXPECT_THAT(ended, ::testing::ElementsAre(1, 2, 3));
  EXPECT_TRUE(net.params().equals(straight.params()));
}

TEST_F(OnRanks, AListenersErrorReachesAllWithItsKindAndPlace) {
  data::ListDataSetIterator shares(batch(12), shared({.batchSize = 6}));
  const auto fail = [&](auto&&... /*arguments*/) {
    if (isLast()) throw IoError({"run/epochs.csv", 3, 7, "score"}, "the disk is full");
  };
  const auto validate = [&](const ComputationGraph& graph) { return graph.score(shares); };
  using Listeners = std::vector<std::shared_ptr<TrainingListener>>;
  const auto stopping = std::make_shared<EarlyStoppingListener>(EarlyStopping(), validate);
  for (const Listeners& listeners :
       {Listeners{std::make_shared<AfterEachStep>(fail)}, Listeners{std::make_shared<EpochListener>(fail), stopping},
        Listeners{stopping, std::make_shared<EpochListener>(fail)}}) {
    ComputationGraph net = distributed(perceptron());
    for (const auto& listener : listeners) net.addListener(listener);
    try {
      net.fit(shares);
      ADD_FAILURE() << "no error was thrown";
    } catch (const IoError& error) {
      EXPECT_EQ(toString(error.place()), "run/epochs.csv:3:7");
      EXPECT_EQ(error.place().name, "score");
      EXPECT_EQ(error.message(), isLast() ? "the disk is full" : fromLast("the disk is full"));
    }
  }
}

// This one must come last.
TEST_F(OnRanks, NobodyWaitsForARankThatHasEnded) {
  ComputationGraph net = distributed(perceptron());
  if (isLast()) return;
  EXPECT_THAT(errorOf<Error>([&] { net.fit(batch()); }), HasSubstr(str("rank ", cluster.size() - 1, " ended")));
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
