#include <cmath>
#include <sstream>

#include "dl4cpp/nn/early_stopping.h"
#include "dl4cpp/nn/layers/arrays.h"
#include "dl4cpp/nn/layers/convolution.h"
#include "dl4cpp/nn/transfer_learning.h"
#include "nn/networks.h"
#include "support/scratch.h"

namespace dl4cpp::nn::testbed {
namespace {

using data::toMultiDataSet;
using std::abs, std::max, std::pow, std::sqrt;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Values = std::vector<double>;

/// Has the parameters (W0, W1, b), and under `slopes(g0, g1)` the gradient (g0, g1, 1).
ComputationGraph line(GraphBuilder start, const Values& params = {3, -4, 2}) {
  ComputationGraph net(start.addLayer("out", Output(Loss::Wasserstein).nOut(1)).build());
  net.setParams(doubles(params));
  return net;
}

GraphBuilder plane() { return builder(InputType::feedForward(2)); }
data::DataSet slopes(double g0, double g1) { return {doubles({g0, g1}, {1, 2}), doubles({1})}; }

TEST(Updaters, FollowTheirFormulas) {
  struct State {
    double t = 0, m = 0, v = 0, h = 0;
    double moments(double g) {
      m = 0.9 * m + 0.1 * g;
      v = 0.999 * v + 0.001 * g * g;
      return 0.1 * sqrt(1 - pow(0.999, t)) / (1 - pow(0.9, t));
    }
  };
  const std::vector<std::pair<AnyUpdater, double (*)(State&, double)>> cases{
      {Sgd(Schedule::exponential(0.1, 0.5)), [](State& s, double g) { return 0.1 * pow(0.5, s.t - 1) * g; }},
      {NoOp(), [](State&, double g) { return g; }},
      {Nesterovs(0.1, Schedule::map({{0, 0.9}, {2, 0.5}})),
       [](State& s, double g) {
         const double mu = s.t > 2 ? 0.5 : 0.9;
         const double before = std::exchange(s.v, mu * s.v - 0.1 * g);
         return mu * before - (1 + mu) * s.v;
       }},
      {Momentum(0.1), [](State& s, double g) { return s.v = 0.9 * s.v + 0.1 * g; }},
      {Adam(0.1),
       [](State& s, double g) {
         const double a = s.moments(g);
         return a * s.m / (sqrt(s.v) + 1e-8);
       }},
      {AMSGrad(0.1),
       [](State& s, double g) {
         const double a = s.moments(g);
         s.h = max(s.h, s.v);
         return a * s.m / (sqrt(s.h) + 1e-8);
       }},
      {AdaMax(0.1),
       [](State& s, double g) {
         s.moments(g);
         s.h = max(0.999 * s.h, abs(g));
         return 0.1 / (1 - pow(0.9, s.t)) * s.m / s.h;
       }},
      {Nadam(0.1),
       [](State& s, double g) {
         s.moments(g);
         return 0.1 * (0.9 * s.m + 0.1 * g) / (1 - pow(0.9, s.t)) / (sqrt(s.v) + 1e-8);
       }},
      {AdaBelief(0.1),
       [](State& s, double g) {
         const double a = s.moments(g);
         s.h = 0.999 * s.h + 0.001 * pow(g - s.m, 2) + 1e-14;
         return a * s.m / (sqrt(s.h) + 1e-14);
       }},
      {AdaGrad(), [](State& s, double g) { return 0.1 * g / (sqrt((s.h += g * g) + 1e-6) + 1e-6); }},
      {RmsProp(),
       [](State& s, double g) {
         s.h = 0.95 * s.h + 0.05 * g * g;
         return 0.1 * g / (sqrt(s.h + 1e-8 * pow(0.95, s.t)) + 1e-8);
       }},
      {AdaDelta(),
       [](State& s, double g) {
         s.v = 0.95 * s.v + 0.05 * g * g;
         const double u = g * sqrt(s.h + 1e-6) / sqrt(s.v + 1e-6);
         s.h = 0.95 * s.h + 0.05 * u * u;
         return u;
       }},
  };
  for (const auto& [updater, formula] : cases) {
    ComputationGraph net = line(plane().updater(fromNode<AnyUpdater>(toNode(updater))));
    State state;
    double w = 3;
    for (const double g : {0.5, -2.0, 0.001, 0.7}) {
      ++state.t;
      w -= formula(state, g);
      net.fit(slopes(g, 0));
      EXPECT_THAT(net.getParam("out_W").toVector(), Pointwise(DoubleNear(1e-12), {w, -4.0})) << updater.name();
    }
  }
}

TEST(Training, OneStepUnderEachSetting) {
  using enum GradientNormalization;
  Constraint onBias = Constraint::maxNorm(0.5);
  onBias.parameters = {"b"};
  const double root = sqrt(101);
  // The parameters are (3, -4, 2), the gradient is (6, 8, 1) and the rate is 0.5. The loss is -12.
  const std::vector<std::tuple<GraphBuilder, Values, double>> cases{
      {plane(), {0, -8, 1.5}, 0},
      {plane().biasUpdater(Sgd(2)), {0, -8, 0}, 0},
      {plane().l1(2), {-1, -7, 1.5}, 14},
      {plane().l2(Schedule::exponential(2, 0.5)), {-3, -4, 1.5}, 25},
      {plane().l1Bias(1).l2Bias(1), {0, -8, 0}, 4},
      {plane().weightDecay(2), {-3, -4, 1.5}, 25},
      {plane().weightDecay(2, false).weightDecayBias(1), {-6, 0, -0.5}, 27},
      {plane().gradientNormalization(RenormalizeL2PerLayer), {3 - 3 / root, -4 - 4 / root, 2 - 0.5 / root}, 0},
      {plane().gradientNormalization(RenormalizeL2PerParamType), {2.7, -4.4, 1.5}, 0},
      {plane().gradientNormalization(ClipElementWiseAbsoluteValue, 7).l1(2), {-1, -6.5, 1.5}, 14},
      {plane().gradientNormalization(ClipL2PerLayer, 2), {3 - 6 / root, -4 - 8 / root, 2 - 1 / root}, 0},
      {plane().gradientNormalization(ClipL2PerParamType, 5), {1.5, -6, 1.5}, 0},
      {plane().constraints({Constraint::maxNorm(2), onBias}), {0, -2, 0.5}, 0},
      {plane().constraints({Constraint::minMaxNorm(10, 20, 0.5)}), {0, -9, 1.5}, 0},
      {plane().constraints({Constraint::unitNorm({1})}), {0, -1, 1.5}, 0},
      {plane().constraints({Constraint::nonNegative()}), {0, 0, 1.5}, 0},
  };
  for (auto [start, expected, penalty] : cases) {
    SCOPED_TRACE(toString(toNode(start.settings())));
    ComputationGraph whole = line(start.updater(Sgd(0.5)));
    ComputationGraph halves(GraphConfig::fromYaml(whole.config().toYaml()));
    halves.setParams(whole.params());
    whole.fit(slopes(6, 8));
    EXPECT_NEAR(whole.score(), penalty - 12, 1e-12);
    EXPECT_THAT(whole.params().toVector(), Pointwise(DoubleNear(2e-6), expected));

    EXPECT_EQ(halves.computeGradientAndScore(slopes(6, 8)), whole.score());
    EXPECT_LT(distance(halves.gradient(), numericGradient(halves, toMultiDataSet(slopes(6, 8)))), 1e-7);
    halves.applyGradient();
    EXPECT_LT(distance(halves.params(), whole.params()), 1e-14);
  }
}

TEST(Training, AccumulatedGradientsGiveTheStepOfTheWholeBatch) {
  ComputationGraph whole(perceptron(builder().updater(Adam(0.1)).l2(0.1)));
  ComputationGraph parts = whole.clone();
  Tensor total = nd::zerosLike(parts.params());
  for (const auto& [start, stop] : {std::pair{0, 2}, {2, 6}}) {
    const data::DataSet part = batch().getRange(start, stop);
    parts.setInputs({part.features});
    parts.setLabels({part.labels});
    parts.computeGradientAndScore();
    total += parts.gradient() * ((stop - start) / 6.0);
  }
  parts.setGradient(total);
  parts.applyGradient();
  whole.fit(batch());
  EXPECT_LT(distance(parts.params(), whole.params()), 1e-12);
  EXPECT_EQ(parts.progress(), whole.progress());
}

TEST(Training, StatisticsChangeOnlyInAStep) {
  ComputationGraph net(builder().addLayer("centre", Centering()).addLayer(Output().nOut(3)).build());
  const Tensor mean = nd::mean(batch().features, {0});
  net.score(batch(), true);
  net.computeGradientAndScore(batch());
  EXPECT_EQ(nd::normMax(net.getParam("centre_mean")).item(), 0);
  EXPECT_EQ(nd::normMax(net.gradientTable().at("centre_mean")).item(), 0);
  net.applyGradient();
  net.fit(batch());
  EXPECT_LT(distance(net.getParam("centre_mean"), mean * 0.75), 1e-14);
}

TEST(Training, DropoutKeepsTheMeanAndChangesWithTheIteration) {
  using Kind = Dropout::Kind;
  const Tensor ones = nd::ones({100, 100, 2}, DataType::Float64);
  nd::Random random(1);
  const std::vector<std::tuple<Dropout, Tensor, double, double>> cases{
      {{.dropRate = 0.2}, ones, 1, 0.25},
      {{.kind = Kind::Spatial, .keepProbability = 0.8}, ones, 1, 0.25},
      {{.kind = Kind::Gaussian, .dropRate = 0.2}, ones, 1, 0.25},
      {{.kind = Kind::Alpha, .dropRate = 0.2}, noise(ones.shape(), 8), 0, 1},
      {{.noiseStddev = 0.3}, ones, 1, 0.09},
  };
  for (const auto& [dropout, x, mean, variance] : cases) {
    const Tensor y = dropout(x, random);
    EXPECT_NEAR(nd::mean(y).item(), mean, 0.025);
    EXPECT_NEAR(nd::variance(y).item(), variance, variance * 0.06);
    EXPECT_EQ(y.select(2, 0).equals(y.select(2, 1)), dropout.kind == Kind::Spatial);
  }

  for (GraphBuilder start :
       {builder().dropRate(0.5), builder().weightDropRate(0.5), builder().weightNoiseStddev(0.5)}) {
    ComputationGraph net(perceptron(start.updater(Sgd(0))));
    EXPECT_EQ(net.score(batch()), ComputationGraph(perceptron()).score(batch()));
    const double first = net.score(batch(), true);
    net.fit(batch());
    EXPECT_NEAR(net.score(), first, 1e-12);
    EXPECT_GT(abs(net.score(batch(), true) - first), 1e-6);
    expectTrueGradient(net.config(), toMultiDataSet(batch()));
  }
}

TEST(Training, TruncatedBpttCarriesStateButNotGradients) {
  // The output is g times the running total, and the loss is the sum of the outputs.
  ComputationGraph net(builder(InputType::recurrent(1))
                           .updater(Sgd(0.1))
                           .tbpttLength(2)
                           .addLayer("sum", RunningTotal())
                           .addLayer(RnnLossLayer(Loss::Wasserstein))
                           .build());
  const auto scores = std::make_shared<CollectScoresListener>();
  net.addListener(scores);
  for (int round = 0; round < 2; ++round) {
    net.setParams(doubles({0.5}));
    net.fit(data::DataSet{doubles({1, 2, 3, 4, 5}, {1, 1, 5}), nd::ones({1, 1, 5}), nd::ones({1, 5})});
    // Gradients of 4, 10 and 5 take g from 0.5 through 0.1 and -0.9 to -1.4. The carried totals are 1.5 and 2.2.
    EXPECT_NEAR(net.params().item(), -1.4, 1e-12);
    const Step* steps = &scores->steps().at(3 * round + 2) - 2;
    EXPECT_THAT((Values{steps[0].score, steps[1].score, steps[2].score}),
                Pointwise(DoubleNear(1e-12), {2.0, 4.0, -2.3}));
    EXPECT_THAT((std::vector{steps[0].endsBatch, steps[1].endsBatch, steps[2].endsBatch}),
                ElementsAre(false, false, true));
  }
  EXPECT_THAT(errorOf([&] { net.fit(data::DataSet{noise({1, 1, 5}), noise({1, 1, 4})}); }), HasSubstr("5 and 4 steps"));
}

struct StopAt : TrainingListener {
  explicit StopAt(int64_t last) : iteration(last) {}
  void iterationDone(ComputationGraph& net, const Step& step) override {
    if (step.iteration == iteration) net.stopFitting();
  }
  int64_t iteration;
};

TEST(Training, AStoppedFitGoesOnExactly) {
  const GraphConfig config = perceptron(builder().dropRate(0.2).updater(Adam(Schedule::step(0.1, 0.5, 1, Per::Epoch))));
  data::ListDataSetIterator batches(batch(10), {.batchSize = 3, .shuffle = true});
  ComputationGraph straight(config);
  std::ostringstream log;
  std::vector<int64_t> epochs;
  straight.addListener(std::make_shared<ScoreIterationListener>(log, 5));
  straight.addListener(std::make_shared<PerformanceListener>(log, 12));
  straight.addListener(std::make_shared<EpochListener>([&](auto& net) { epochs.push_back(net.progress().epoch); }, 2));
  straight.fit(batches, 3);
  EXPECT_THAT(log.str(),
              ::testing::MatchesRegex("(iteration (0|5|10): score [0-9.]+\n){3}iteration 11: .* examples/s\n"));
  EXPECT_THAT(epochs, ElementsAre(2));

  for (const int64_t last : {5, 7}) {
    ComputationGraph stopped(config);
    stopped.addListener(std::make_shared<StopAt>(last));
    stopped.fit(batches, 3);
    // Iteration 7 is the last of the second epoch, which so has ended.
    EXPECT_EQ(stopped.progress(), (last == 5 ? Progress{6, 1, 2} : Progress{8, 2, 0}));
    ComputationGraph resumed = stopped.clone();
    resumed.fit(batches, 3 - resumed.progress().epoch);
    EXPECT_TRUE(resumed.params().equals(straight.params()));
  }
}

TEST(Training, ANewLearningRateKeepsTheState) {
  ComputationGraph net = line(plane().updater(Nesterovs(1, 0.5)).biasUpdater(NoOp()));
  net.fit(slopes(2, 0));
  net.setLearningRate(0);
  net.fit(slopes(2, 0));
  EXPECT_THAT(net.params().toVector(), ElementsAre(3 - 3 - 0.5, -4, 0));
  EXPECT_EQ(net.config().model.defaults.updater->learningRate().constant(), 0);
}

TEST(EarlyStop, KeepsTheBestModel) {
  using Reason = EarlyStoppingResult::Reason;
  const Values scores{5, 3, 2.9, 4, 2.95, 9, 1};
  const std::vector<std::tuple<EarlyStopping, TrainingLimits, Reason, size_t, int64_t>> cases{
      {{.patience = 3}, {}, Reason::NoImprovement, 6, 2},
      {{.patience = 3, .minImprovement = 0.5}, {}, Reason::NoImprovement, 5, 2},
      {{.patience = 9, .maximize = true}, {.epochs = 7}, Reason::MaxEpochs, 7, 5},
      {{}, {.seconds = 0}, Reason::MaxTime, 1, 0},
  };
  data::ListDataSetIterator batches(slopes(1, 0), 1);
  const auto calculator = [&](const ComputationGraph& net) { return scores.at(net.progress().epoch - 1); };
  for (const auto& [rule, limits, reason, epochs, best] : cases) {
    ComputationGraph net = line(plane().updater(NoOp()));
    const EarlyStoppingResult result = fitWithEarlyStopping(net, batches, calculator, rule, limits);
    EXPECT_EQ(result.reason, reason);
    EXPECT_EQ(result.scores.size(), epochs);
    EXPECT_EQ(result.bestEpoch, best);
    EXPECT_EQ(result.bestScore, scores[best]);
    EXPECT_EQ(result.bestModel.params().at({0}), 2 - best);
  }

  ComputationGraph exploding = line(plane().updater(Sgd(1e308)));
  const EarlyStoppingResult result = fitWithEarlyStopping(exploding, batches, calculator);
  EXPECT_EQ(result.reason, Reason::NotFinite);
  EXPECT_EQ(result.bestEpoch, 0);
}

TEST(Transfer, FreezesReplacesAndAppends) {
  const ComputationGraph original(perceptron(builder().updater(Adam()).l2(0.1).addLayer("centre", Centering())));
  ComputationGraph net =
      TransferLearning(original).updater(Nesterovs()).setFeatureExtractor("hidden").nOutReplace("out", 2).build();
  const Tensor head = net.getParam("out_W").dup();
  net.fit(data::DataSet{noise({6, 4}), classes({6, 2})});
  EXPECT_TRUE(net.getParam("hidden_W").equals(original.getParam("hidden_W")));
  EXPECT_TRUE(net.getParam("centre_mean").equals(original.getParam("centre_mean")));
  EXPECT_FALSE(net.getParam("out_W").equals(head));
  EXPECT_EQ(net.updaterState().size(), 12);
  EXPECT_EQ(TransferLearning(net).unfreeze("hidden").build().updaterState().size(), 25 + 12);

  const ComputationGraph sized(original.config().resolved());
  EXPECT_EQ(TransferLearning(sized).nOutReplace("hidden", 7).build().getParam("out_W").shape(), (nd::Shape{7, 3}));
  EXPECT_EQ(TransferLearning(sized).removeLayer("hidden").build().getParam("out_W").shape(), (nd::Shape{4, 3}));
  const ComputationGraph swapped =
      TransferLearning(sized).replaceLayer("hidden", Dense().nOut(5).weightInit(WeightInit::Zero)).build();
  EXPECT_EQ(nd::normMax(swapped.getParam("hidden_W")).item(), 0);
  EXPECT_TRUE(swapped.getParam("out_W").equals(sized.getParam("out_W")));
  const ComputationGraph longer = TransferLearning(original)
                                      .removeLayer("out")
                                      .addLayer("more", Dense().nOut(8))
                                      .addLayer("out", Output(Loss::MSE).nOut(1))
                                      .build();
  EXPECT_EQ(longer.outputSingle(noise({6, 4})).shape(), (nd::Shape{6, 1}));
  EXPECT_THAT(errorOf([&] { TransferLearning(original).freeze("hiden"); }), HasSubstr("hidden"));
}

TEST(Transfer, ResizesThroughLayersThatKeepTheirWidthAndAddsHeads) {
  const ComputationGraph original(GraphBuilder()
                                      .addInput("in", InputType::convolutional(4, 4, 1))
                                      .addLayer("first", Conv2D().kernelSize(2).nOut(4))
                                      .addLayer("each", DepthwiseConv2D().kernelSize(2))
                                      .addLayer("out", Output().nOut(2))
                                      .build()
                                      .resolved());
  const ComputationGraph net =
      TransferLearning(original).nOutReplace("first", 6).addLayer("more", Output().nOut(3), {"each"}).build();
  EXPECT_EQ(net.getParam("out_W").shape(), (nd::Shape{24, 2}));
  EXPECT_EQ(net.config().model.outputs, (std::vector<std::string>{"out", "more"}));
}

TEST(Transfer, NewOutputsKeepHowFeaturesAreRead) {
  const test::Scratch scratch;
  const auto table = scratch.write("train.csv", "size,colour,kind\n1,blue,a\n3,red,b\n");
  const data::DataConfig source{.train = std::make_shared<data::CsvSource>(table, std::vector<std::string>{"kind"})};
  ComputationGraph original(
      GraphBuilder().addInput("in", InputType::feedForward(3)).addLayer("out", Output().nOut(2)).build());
  original.setPreprocessing(data::open(source).preprocessing);

  TransferLearning(original).nOutReplace("out", 5).build().save(scratch / "new.h5");
  const data::Preprocessing kept = ComputationGraph::load(scratch / "new.h5").preprocessing().value();
  EXPECT_TRUE(kept.outputs().empty());
  const data::Part rows = kept.open(scratch.write("new.csv", "colour,size\nred,7\n"), {.labels = false});
  EXPECT_THAT(rows.batches->next().features.at(0).toVector(), ElementsAre(7, 0, 1));
}

TEST(Transfer, RefusesEmptyLayers) {
  TransferLearning changes{ComputationGraph(perceptron())};
  EXPECT_THAT(errorOf([&] { changes.replaceLayer("hidden", {}); }), HasSubstr(R"(layer "hidden": it is empty)"));
  EXPECT_THAT(errorOf([&] { changes.addLayer("last", Frozen()); }), HasSubstr(R"(layer "last")"));
  EXPECT_EQ(changes.build().layers().size(), 2);
}

TEST(Transfer, GradientsFlowThroughAFrozenLayer) {
  ComputationGraph net(builder().addLayer("a", Dense().nOut(2)).addLayer(Frozen(Output().nOut(3))).build());
  net.computeGradientAndScore(batch());
  EXPECT_LT(distance(net.gradient().slice(0, 0, 10), numericGradient(net, toMultiDataSet(batch())).slice(0, 0, 10)),
            1e-8);
  EXPECT_EQ(nd::normMax(net.gradient().slice(0, 10)).item(), 0);
}

/// Scales its input by `g`, and in pretraining learns the input's mean.
class MeanLearner : public LayerOf<MeanLearner, TrainableLayer> {
 public:
  InputType setUp(Setup& setup) override {
    setup.parameter("g", {1}, 1);
    setup.weight("mean", {setup.input().size}, {}).pretrainOnly = true;
    return setup.input();
  }
  Tensor forward(Pass& pass) const override { return pass.input() * pass.parameter("g"); }
  bool isPretrainable() const override { return true; }
  Tensor pretrainLoss(Pass& pass) const override { return nd::square(pass.input() - pass.parameter("mean")); }
};

TEST(Pretraining, TrainsOneLayerWithoutLabels) {
  ComputationGraph net(builder()
                           .updater(Sgd(0.5))
                           .addLayer("before", Dense().nOut(2))
                           .addLayer("learner", MeanLearner())
                           .addLayer(Output().nOut(3))
                           .build());
  const Tensor before = net.getParam("before_W").dup();
  data::ListDataSetIterator batches({batch().features}, 6);
  net.pretrain(batches);
  const Tensor mean = nd::mean(nd::matmul(batch().features, before), {0});
  EXPECT_LT(distance(net.getParam("learner_mean"), mean), 1e-14);
  EXPECT_TRUE(net.getParam("before_W").equals(before));

  net.setParam("learner_mean", doubles({5, 5}));
  net.pretrainLayer("learner", batches);
  EXPECT_LT(distance(net.getParam("learner_mean"), mean), 1e-14);

  ComputationGraph penalised = TransferLearning(net).l2(0.5).build();
  penalised.fit(batch());
  EXPECT_LT(distance(penalised.getParam("learner_mean"), mean), 1e-14);
  EXPECT_THAT(errorOf([&] { net.pretrainLayer("before", batch()); }), HasSubstr("cannot be pretrained"));
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
