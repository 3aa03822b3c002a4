#include <thread>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nn/layers/autoencoder.h"
#include "dl4cpp/nn/layers/convolution.h"
#include "dl4cpp/nn/layers/normalization.h"
#include "dl4cpp/nn/layers/recurrent.h"
#include "dl4cpp/nn/layers/sequence.h"
#include "dl4cpp/nn/layers/vertices.h"
#include "nn/networks.h"

namespace dl4cpp::nn::testbed {
namespace {

using data::toMultiDataSet;
using ::testing::ElementsAre;

std::vector<std::string> layerNames(const GraphConfig& config) {
  std::vector<std::string> names;
  for (const LayerInfo& layer : config.describe()) names.push_back(layer.name);
  return names;
}

TEST(Network, OutputAndScoreFollowTheFormulas) {
  const ComputationGraph net(perceptron(builder().biasInit(0.1).l1(0.01).l2(0.1)));
  const auto [x, y, a, b, c] = batch();
  NamedTensors p = net.paramTable();
  const Tensor hidden = nd::tanh(nd::matmul(x, p["hidden_W"]) + 0.1);
  const Tensor exps = nd::exp(nd::matmul(hidden, p["out_W"]) + 0.1);
  const Tensor expected = exps / nd::sum(exps, {1}, true);
  EXPECT_LT(distance(net.outputSingle(x), expected), 1e-14);

  NamedTensors activations = net.feedForward({x});
  EXPECT_EQ(activations.size(), 3);
  EXPECT_TRUE(activations["in"].equals(x));
  EXPECT_LT(distance(activations["hidden"], hidden), 1e-14);

  const Tensor losses = -nd::sum(y * nd::log(expected), {1});
  const Tensor weights = nd::concat({p["hidden_W"].reshape({-1}), p["out_W"].reshape({-1})}, 0);
  const double penalty = (nd::norm1(weights) * 0.01 + nd::sum(nd::square(weights)) * 0.05).item();
  EXPECT_NEAR(net.score(batch()), nd::mean(losses).item() + penalty, 1e-13);
  EXPECT_LT(distance(net.scoreExamples(batch()), losses), 1e-13);
  EXPECT_LT(distance(net.scoreExamples(batch(), true), losses + penalty), 1e-13);

  data::ListDataSetIterator uneven(batch(), 4);
  EXPECT_NEAR(net.score(uneven), nd::mean(losses).item(), 1e-13);
  const auto [score, evaluation] = net.scoreAndEvaluate(uneven);
  EXPECT_NEAR(score, nd::mean(losses).item(), 1e-13);
  EXPECT_DOUBLE_EQ(
      evaluation.accuracy(),
      nd::sum(nd::equal(nd::argMax(expected, {1}), nd::argMax(y, {1})).castTo(DataType::Float64)).item() / 6);
  EXPECT_NEAR(ComputationGraph(perceptron(builder().miniBatch(false))).score(batch()),
              6 * ComputationGraph(perceptron()).score(batch()), 1e-12);
}

TEST(Network, LearnsAndEvaluates) {
  const Tensor x = noise({300, 4});
  const data::DataSet set{x, nd::oneHot(nd::argMax(x.slice(1, 0, 3), {1}), 3)};
  ComputationGraph net(perceptron(builder().dataType(DataType::Float32).updater(Adam(0.05))));
  data::ListDataSetIterator batches(set, {.batchSize = 32, .shuffle = true});
  net.fit(batches, 15);
  EXPECT_THAT(errorOf([&] { net.fit(batches, -1); }), HasSubstr("-1 epochs"));
  EXPECT_EQ(net.progress(), (Progress{150, 15, 0}));
  const eval::Evaluation evaluation = net.evaluate(batches);
  EXPECT_EQ(evaluation.numExamples(), 300);
  EXPECT_GT(evaluation.accuracy(), 0.95);
}

TEST(Network, ASteadyStepAllocatesNoTensor) {
  for (const DataType dtype : {DataType::Float32, DataType::Float16}) {
    ComputationGraph net(
        perceptron(builder().dataType(dtype).updater(Adam(Schedule::exponential(0.1, 0.9))).l2(0.1).dropRate(0.1)));
    const data::DataSet set = batch();
    net.fit(set);
    const int64_t before = nd::allocationCount();
    for (int step = 0; step < 5; ++step) net.fit(set);
    EXPECT_EQ(nd::allocationCount(), before);
  }
}

TEST(Network, ManyThreadsGetTheirOwnAnswers) {
  const ComputationGraph net(perceptron());
  const Tensor x = noise({40, 4});
  const Tensor expected = ComputationGraph(perceptron()).outputSingle(x);
  std::vector<std::jthread> threads;
  for (int64_t first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      for (int64_t i = first; i < 38; ++i) {
        const int64_t stop = i + 1 + i % 2;
        EXPECT_LT(distance(net.outputSingle(x.slice(0, i, stop)), expected.slice(0, i, stop)), 1e-14);
      }
    });
  }
}

TEST(Network, InferenceSeesEveryChangeOfTheParameters) {
  ComputationGraph net(builder(InputType::convolutional(6, 6, 3))
                           .dataType(DataType::Float32)
                           .updater(Sgd(0.1))
                           .addLayer("conv", Conv2D().kernelSize(3).nOut(16))
                           .addLayer(BatchNorm())
                           .addLayer("out", Output().nOut(3))
                           .build());
  const data::DataSet set{noise({6, 3, 6, 6}), classes({6, 3})};
  Tensor held;
  const std::vector<std::function<void()>> changes{
      [&] { net.fit(set); },
      [&] { net.setParams(net.params() * 0.9); },
      [&] { net.setParam("out_W", noise({256, 3}) * 0.1); },
      [&] { (held = net.paramTable()["conv_W"][0]) *= 2; },
      [&] { held *= -1; },
      [&] { std::exchange(held, {}) *= 3; },
      [&] { net.computeGradientAndScore(set), net.applyGradient(); },
      [&] { net.setAccumulation(2), net.fit(set); },
  };
  for (const auto& change : changes) {
    const Tensor before = net.outputSingle(set.features);
    change();
    EXPECT_TRUE(net.outputSingle(set.features).equals(net.clone().outputSingle(set.features)));
    EXPECT_FALSE(net.outputSingle(set.features).equals(before));
  }
}

TEST(Network, OnlyAMutableOneLendsItsParameters) {
  ComputationGraph net(perceptron());
  const ComputationGraph& shared = net;
  const Tensor before = net.params();
  shared.getParam("out_W").assign(7);
  shared.paramTable().at("hidden_b").assign(7);
  EXPECT_TRUE(net.params().equals(before));

  net.getParam("out_b").assign(7);
  net.paramTable().at("hidden_b").assign(8);
  EXPECT_THAT(shared.getParam("out_b").toVector(), ElementsAre(7, 7, 7));
  EXPECT_THAT(shared.paramTable().at("hidden_b").toVector(), ::testing::Each(8));
}

TEST(Network, ALayerThatWouldLoseItsOverridesIsRefused) {
  struct Negated : Dense {
    Tensor forward(Pass& pass) const override { return -Dense::forward(pass); }
  };
  EXPECT_THAT(errorOf([] { builder().addLayer(Negated().nOut(2)); }), HasSubstr("LayerOf"));
}

TEST(Network, FlatVectorsAreInDl4jOrder) {
  ComputationGraph net(builder(InputType::feedForward(2))
                           .updater(Adam())
                           .addLayer("a", Dense().nOut(3))
                           .addLayer("b", Output().nOut(2).biasUpdater(Nesterovs()))
                           .build());
  net.setParams(nd::arange(0, 17).reshape({1, 17}));
  EXPECT_THAT(net.getParam("a_W").toVector(), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(net.getParam("a_b").toVector(), ElementsAre(6, 7, 8));
  EXPECT_TRUE(net.params().equalsWithEps(nd::arange(0, 17), 0));

  // Adam's block spans both layers: 15 first moments and 15 second ones. Then come the last bias's 2 velocities.
  net.setUpdaterState(nd::arange(0, 32));
  NamedTensors state = net.updaterStateTable();
  EXPECT_THAT(state["b_W_m"].toVector(), ElementsAre(9, 12, 10, 13, 11, 14));
  EXPECT_THAT(state["a_b_v"].toVector(), ElementsAre(21, 22, 23));
  EXPECT_THAT(state["b_b_v"].toVector(), ElementsAre(30, 31));
  net.setUpdaterStateTable({{"b_b_v", doubles({-1, -2})}});
  EXPECT_THAT(net.updaterState().slice(0, 29).toVector(), ElementsAre(29, -1, -2));

  EXPECT_THAT(errorOf([&] { net.setParams(nd::zeros({16})); }), HasSubstr("17 values"));
  EXPECT_THAT(errorOf([&] { net.getParam("a_w"); }), HasSubstr("a_W"));
  EXPECT_THAT(errorOf([&] { net.setParam("a_W", nd::zeros({3, 2})); }), HasSubstr("[2, 3]"));
  EXPECT_THAT(errorOf([&] { net.gradient(); }), HasSubstr("computeGradientAndScore"));
}

TEST(Network, StartsFromTheParametersThatItIsGiven) {
  const ComputationGraph net(
      builder().addLayer("hidden", Dense().nOut(300)).addLayer("out", Output().nOut(100)).build(),
      {{"hidden_W", noise({4, 300})}});
  EXPECT_TRUE(net.getParam("hidden_W").equals(noise({4, 300})));
  // The others are drawn by Xavier's rule. These bounds are four standard errors for 30,000 normal draws.
  const double variance = 2.0 / (300 + 100);
  EXPECT_NEAR(nd::mean(net.getParam("out_W")).item(), 0, 4 * std::sqrt(variance / 30'000));
  EXPECT_NEAR(nd::variance(net.getParam("out_W")).item(), variance, 4 * variance * std::sqrt(2.0 / 30'000));
  EXPECT_THAT(errorOf([] { ComputationGraph(perceptron(), {{"out_w", noise({5, 3})}}).numParams(); }),
              HasSubstr("out_W"));
}

TEST(Network, LayersAreOrderedBreadthFirstUnlessTold) {
  GraphConfig config = builder()
                           .addLayer("a", Dense().nOut(2))
                           .addLayer("deep", Dense().nOut(2))
                           .addLayer("b", Dense().nOut(2), "in")
                           .addLayer("sum", Total(), "deep", "b")
                           .build();
  EXPECT_THAT(layerNames(config), ElementsAre("a", "b", "deep", "sum"));
  config.model.parameterOrder = {"in", "b", "a", "deep", "sum"};
  EXPECT_THAT(layerNames(config), ElementsAre("b", "a", "deep", "sum"));
  config.model.parameterOrder = {"deep", "a", "b", "sum"};
  EXPECT_THAT(errorOf([&] { config.describe(); }), HasSubstr("after the layers that it reads"));
}

TEST(Network, SeveralInputsAndOutputsAndASharedLayer) {
  const GraphConfig config = builder()
                                 .activation(Activation::Tanh)
                                 .l2(0.1)
                                 .addInput("other", InputType::convolutional(2, 2, 1))
                                 .addLayer("twin", Shared("tower"), "in")
                                 .addLayer("tower", Dense().nOut(3).hasLayerNorm(true), "other")
                                 .addLayer("sum", Total(), "tower", "twin")
                                 .addLayer("class", Output().nOut(3), "sum")
                                 .addLayer("amount", LossLayer(Loss::MSE), "sum")
                                 .build();
  const Tensor x = noise({5, 4});
  const ComputationGraph net(config);
  EXPECT_EQ(net.numParams(), 18 + 12);
  NamedTensors activations = net.feedForward({x, x.reshape({5, 1, 2, 2})});
  EXPECT_TRUE(activations["tower"].equals(activations["twin"]));
  expectTrueGradient(config, {{x, noise({5, 1, 2, 2}, 9)}, {classes({5, 3}), noise({5, 3})}});
  EXPECT_THAT(errorOf([&] { net.output({x, noise({4, 4})}); }), HasSubstr(R"("other" has 4 examples, but "in" has 5)"));
  EXPECT_THAT(errorOf([&] { net.output(nd::Tensors{x}); }), HasSubstr("2 inputs"));
}

TEST(Network, InputsAreReshapedCastAndMovedChannelsFirst) {
  const auto network = [](const InputType& type) { return ComputationGraph(perceptron(builder(type))); };
  const Tensor images = nd::arange(0, 24, 1, DataType::Float64).reshape({2, 2, 2, 3});
  const Tensor expected = network(InputType::feedForward(12)).outputSingle(images.reshape({2, 12}));
  InputType type = InputType::convolutional(2, 3, 2);
  EXPECT_TRUE(network(InputType::feedForward(12)).outputSingle(images).equals(expected));
  EXPECT_TRUE(network(type).outputSingle(images.castTo(DataType::UInt8)).equals(expected));
  EXPECT_TRUE(network(type).outputSingle(images.reshape({2, 12})).equals(expected));
  EXPECT_THAT(
      errorOf([&] { network(type).outputSingle(images.transpose()); }),
      HasSubstr(
          R"(input "in": its features have shape [2, 2, 3, 2], but should have [examples, 2, 2, 3]: axis 2 should be 2, not 3)"));
  type.channelsLast = true;
  EXPECT_TRUE(network(type).outputSingle(images.moveAxis(1, -1)).equals(expected));

  InputType sequence = InputType::recurrent(4);
  const ComputationGraph first(perceptron(builder(sequence)));
  sequence.channelsLast = true;
  GraphConfig config = perceptron(builder(sequence));
  config.model.channelsLastOutputs = {"out"};
  const ComputationGraph last(config);
  const data::DataSet set{noise({2, 4, 5}), classes({2, 3, 5})};
  EXPECT_LT(distance(last.outputSingle(set.features.transpose()), first.outputSingle(set.features).transpose()), 1e-14);
  EXPECT_NEAR(last.score(data::DataSet{set.features.transpose(), set.labels.transpose()}), first.score(set), 1e-13);
}

TEST(Network, PaddedValuesNeverChangeAResult) {
  const GraphConfig config = builder(InputType::recurrent(4))
                                 .addLayer(Dense().nOut(2).activation(Activation::Sigmoid))
                                 .addLayer(RunningTotal())
                                 .addLayer(RnnOutput().nOut(3))
                                 .build();
  ComputationGraph net(config);
  const data::DataSet longer{noise({1, 4, 5}), classes({1, 3, 5})};
  const data::DataSet shorter{noise({1, 4, 2}, 5), classes({1, 3, 2})};
  data::DataSet padded = data::DataSet::merge({longer, shorter});
  padded.features[1].slice(1, 2).assign(NAN);
  padded.labels[1].slice(1, 2).assign(INFINITY);
  EXPECT_TRUE(net.output(toMultiDataSet(padded))[0][1].slice(1, 2).equals(nd::zeros({3, 3}, DataType::Float64)));

  const auto gradientOf = [&](const data::DataSet& set) {
    net.computeGradientAndScore(set);
    return net.gradient();
  };
  for (const bool withLabelMask : {true, false}) {
    if (!withLabelMask) padded.labelsMask = {};
    EXPECT_NEAR(net.score(padded), (net.score(longer) + net.score(shorter)) / 2, 1e-13);
    EXPECT_LT(distance(gradientOf(padded), (gradientOf(longer) + gradientOf(shorter)) / 2), 1e-13);
    data::ListDataSetIterator batches(padded, 2);
    EXPECT_EQ(net.evaluate(batches).numExamples(), 7);
    EXPECT_EQ(net.scoreAndEvaluate(batches).second, net.evaluate(batches));
  }
}

TEST(Network, SteppingThroughASequenceGivesItsOutput) {
  ComputationGraph net(
      builder(InputType::recurrent(4)).addLayer("sum", RunningTotal()).addLayer(RnnOutput().nOut(3)).build());
  const Tensor x = noise({2, 4, 5});
  const Tensor whole = net.outputSingle(x);
  EXPECT_LT(distance(net.rnnTimeStep({x.slice(2, 0, 3)})[0], whole.slice(2, 0, 3)), 1e-14);
  const NamedTensors state = net.rnnGetPreviousState();
  EXPECT_LT(distance(state.at("sum_total"), nd::sum(x.slice(2, 0, 3), {2}) / 2), 1e-14);
  EXPECT_LT(distance(net.rnnTimeStep({x.select(2, 3)})[0], whole.select(2, 3)), 1e-14);
  net.rnnSetPreviousState(state);
  EXPECT_LT(distance(net.rnnTimeStep({x.slice(2, 3)})[0], whole.slice(2, 3)), 1e-14);
  EXPECT_THAT(errorOf([&] { net.rnnTimeStep({noise({3, 4})}); }), HasSubstr("rnnClearPreviousState"));
  net.rnnClearPreviousState();
  EXPECT_LT(distance(net.rnnTimeStep({x})[0], whole), 1e-14);
}

TEST(Network, BadBatchesNameTheLayerAndTheShapes) {
  ComputationGraph net(perceptron());
  const Tensor before = net.params();
  const auto [x, y, a, b, c] = batch();
  const std::vector<std::pair<data::DataSet, std::string>> cases{
      {{x}, R"(layer "out": the batch has no labels)"},
      {{{}, y}, R"(input "in": the batch has no features)"},
      {{x, y.slice(1, 0, 2)},
       R"(layer "out": its labels have shape [6, 2], but should have [6, 3]: axis 1 should be 3, not 2)"},
      {{x, y.select(1, 0)}, "sparse_mcxent"},
      {{x, y, {}, noise({5, 1})},
       "a mask of shape [5, 1] does not fit values of shape [6, 3]: axis 0 should be 6, not 5"},
      {{x, y, {}, noise({6, 3})}, "joins its columns"},
      {{x.slice(0, 0, 0), y.slice(0, 0, 0)}, "no examples"},
  };
  for (const auto& [set, message] : cases) EXPECT_THAT(errorOf([&] { net.fit(set); }), HasSubstr(message));
  EXPECT_TRUE(net.params().equals(before));

  net.fit(batch());
  EXPECT_THAT(errorOf<NumericError>([&] { net.fit(data::DataSet{x * NAN, y}); }), HasSubstr("at iteration 1"));
}

TEST(Config, DefaultsReachOnlyTheLayersThatTakeThem) {
  const GraphConfig config = GraphConfig::fromYaml(R"(
seed: 3
model:
  defaults: {activation: relu, l2: 0.5, updater: adam}
  inputs: {row: {type: feed_forward, size: 4}}
  layers:
    - {type: dense, n_out: 1500}
    - {type: frozen, layer: {type: dense, n_out: 2, activation: {type: leaky_relu, alpha: 0.2}, l2: 0}}
    - {type: output, n_out: 2, loss: {type: xent, weights: [1, 2]}}
)");
  const Node layers = toNode(config.resolved()).at("model").at("layers");
  EXPECT_EQ(layers.items()[0].at("activation").asString(), "relu");
  EXPECT_EQ(layers.items()[0].at("l2").asDouble(), 0.5);
  EXPECT_EQ(layers.items()[1].at("layer").at("l2").asDouble(), 0);
  EXPECT_EQ(layers.items()[1].at("layer").at("n_in").asInt(), 1500);
  EXPECT_EQ(layers.items()[2].at("activation").asString(), "sigmoid");
  EXPECT_EQ(toNode(GraphConfig::fromYaml(config.resolved().toYaml())), toNode(config.resolved()));
  EXPECT_EQ(config.summary(), R"(Layer     Type    Inputs    Output  Activation  Parameters
----------------------------------------------------------
row       input             4                            0
dense_1   dense   row       1500    relu             7,500
frozen_2  frozen  dense_1   2       leaky_relu       3,002
output_3  output  frozen_2  2       sigmoid              6
----------------------------------------------------------
Parameters: 10,508 (7,506 trained) in float32; 102.1 kB with the updater's state
)");
}

TEST(Config, HasLimits) {
  const auto refusal = [](const Architecture& model) {
    return errorOf([&] { GraphConfig{.model = model}.describe(); });
  };
  const Named<InputType> input{{"in", InputType::recurrent(2, 3)}};
  EXPECT_THAT(refusal({.inputs = input, .layers = std::vector<Vertex>(50'001, {"same", Flatten()})}),
              HasSubstr("50001 layers, and the maximum is 50000"));
  EXPECT_THAT(refusal({.inputs = Named<InputType>(1001, input[0])}), HasSubstr("model has 1001 inputs"));
  EXPECT_THAT(refusal({.inputs = input, .layers = {{"all", Merge(), std::vector<std::string>(1001, "in")}}}),
              HasSubstr("layer 1 has 1001 inputs"));
  const auto deep = VariationalAutoencoder().nOut(1).encoderLayerSizes(std::vector<int64_t>(50'001, 1));
  EXPECT_THAT(refusal({.inputs = input, .layers = {{"deep", deep}}}), HasSubstr("more than 100000 arrays"));

  AnyLayer wrapped = SimpleRnn().nOut(1);
  for (int depth = 0; depth < 8; ++depth) wrapped = Bidirectional(wrapped);
  EXPECT_EQ(builder(input[0].second).addLayer(wrapped).build().describe()[0].output.size, 256);
  EXPECT_THAT(refusal({.inputs = input, .layers = {{"more", Frozen(wrapped)}}}), HasSubstr("more than 8 deep"));
}

TEST(Config, FaultsNameTheirPlace) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{type: dense}", R"(<yaml>:3:12: layer "dense_1": n_out is missing)"},
      {"{type: dense, n_out: 2, n_in: 3}", R"(3:42: layer "dense_1": n_in is 3, but its input is 4 from "x")"},
      {"{type: frozen, layer: {type: dense, n_out: 2, n_in: 3}}", "3:64: "},
      {"{type: dense, n_otu: 2}", R"(Did you mean "n_out"?)"},
      {"{type: dense, n_out: 0}", "at least 1"},
      {"{type: dense, n_out: 2, activation: rleu}", R"(Did you mean "relu"?)"},
      {"{type: dense, n_out: 2, activation: {type: tanh, alpha: 2}}", R"(tanh takes no "alpha")"},
      {"{type: dense, n_out: 2, dropout: 0.5}", "drop"},
      {"{type: dense, n_out: 2, drop_rate: 0.5, keep_probability: 0.5}", "not both"},
      {"{type: dense, n_out: 2, updater: {type: adam, learning_rate: -1}}", "at least 0"},
      {"{type: dense, n_out: 2, l2: .nan}", "finite"},
      {"{type: dense, n_out: 2, inputs: y}", R"(3:44: layer "dense_1": unknown layer or input "y")"},
      {"{type: dense, n_out: 2, inputs: [x, x]}", "it takes one input"},
      {"{type: dense, n_out: 2, name: x}", "used twice"},
      {"{type: dense, n_out: 2, inputs: b}, {type: dense, n_out: 2, name: b}", "circle"},
      {"{type: dense, n_out: 2}, {type: output, n_out: 2, inputs: x}", R"(layer "dense_1": no layer reads it)"},
      {"{type: dense, n_out: 2}, {type: shared, original: dense_1}", "has shape [4, 2], but this input needs [2, 2]"},
      {"{type: output, n_out: 1}", "softmax over one unit"},
      {"{type: output, n_out: 3, loss: {type: mse, weights: [1, 2]}}", "2 weights, but there are 3 outputs"},
      {"{type: cnn_loss}", "it needs an image, but its input is a flat row"},
      {"{type: dense, n_out: 2, weight_init: identity}", "as many inputs as outputs"},
      {"{type: dense, n_out: 1000000000000}", "need 20 TB"},
      {"{type: dense, n_out: 9000000000000000000}", R"(layer "dense_1")"},
      {"", "no layers"},
  };
  for (const auto& [layers, message] : cases) {
    const std::string yaml = str("model:\n  inputs: {x: {type: feed_forward, size: 4}}\n  layers: [", layers, "]\n");
    EXPECT_THAT(errorOf([&] { ComputationGraph(GraphConfig::fromYaml(yaml)).numParams(); }), HasSubstr(message));
  }
  EXPECT_THAT(errorOf([] { perceptron(builder().dataType(DataType::Int32)); }), HasSubstr("not int32"));
  EXPECT_THAT(errorOf([] { builder().addLayer(Dense().nOut(2).dropRate(1)).build(); }), HasSubstr("below 1"));
  EXPECT_THAT(errorOf([] { fromNode<InputType>(parseYaml("{type: convolutional, size: 3}")); }),
              HasSubstr("channels, height and width"));
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
