#include "dl4cpp/nn/nn.h"
#include "nn/networks.h"
#include "support/scratch.h"

// Networks as layers and as functions, tied parameters, and blocks.
namespace dl4cpp::nn::testbed {
namespace {

GraphConfig modelOf(const std::string& model) { return GraphConfig::fromYaml("seed: 1\nmodel:\n" + model); }

TEST(Subnetworks, StartFromANetworkAndCanBeSharedOrFrozen) {
  const ComputationGraph tower(perceptron());
  const auto pairOf = [](const AnyLayer& layer) {
    return ComputationGraph(builder()
                                .addInput("other", InputType::feedForward(4))
                                .addLayer("left", layer, "in")
                                .addLayer("right", Shared("left"), "other")
                                .addLayer("both", Merge(), "left", "right")
                                .addLayer(Output(2))
                                .build());
  };
  const data::MultiDataSet set{{noise({6, 4}), noise({6, 4}, 5)}, {classes({6, 2})}};
  ComputationGraph shared = pairOf(Subnetwork(tower, "hidden"));
  EXPECT_EQ(shared.numParams(), 25 + 22);
  EXPECT_EQ(distance(shared.feedForward(set.features).at("right"), tower.feedForward({set.features[1]}).at("hidden")),
            0);
  expectTrueGradient(shared.config(), set);

  ComputationGraph frozen = pairOf(Frozen(Subnetwork(tower, "hidden")));
  shared.fit(set);
  frozen.fit(set);
  EXPECT_GT(distance(shared.getParam("left_hidden.W"), tower.getParam("hidden_W")), 0);
  EXPECT_EQ(distance(frozen.getParam("left_hidden.W"), tower.getParam("hidden_W")), 0);
}

TEST(Networks, AreFunctionsThatFollowTheirParameters) {
  ComputationGraph net(perceptron());
  const Tensor x = batch().features;
  const nd::Function twice([&](const nd::Tensors& in) { return nd::Tensors{2 * net(in[0])}; });
  nd::Graph graph;
  graph.setName(net(graph.placeholder("x", DataType::Float64, {-1, 4})), "y");
  const Tensor before = net.output(x);
  EXPECT_LT(distance(twice({x})[0], 2 * before), 1e-14);

  net.fit(batch());
  EXPECT_LT(distance(twice({x})[0], 2 * net.output(x)), 1e-14);
  EXPECT_LT(distance(graph.run({{"x", x}})["y"], before), 1e-14);
  EXPECT_TRUE(nd::checkGradients([&](const nd::Tensors& in) { return nd::randomProjection(net(in)); }, {x}).passed());
}

TEST(Networks, BecomeVariablesOfAGraph) {
  ComputationGraph net(perceptron());
  nd::Graph graph;
  const Tensor p = net.addTo(graph, "net", {graph.placeholder("x", DataType::Float64, {-1, 4})})[0];
  graph.setName(-nd::sum(nd::log(p) * graph.constant("labels", batch().labels)) / 6, "loss");
  net.computeGradientAndScore(batch());
  EXPECT_LT(distance(graph.gradients("loss", {{"x", batch().features}}).at("net/hidden_W"),
                     net.gradientTable().at("hidden_W")),
            1e-14);
}

TEST(Ties, AreOneParameter) {
  const GraphConfig config = builder()
                                 .addLayer("encode", Dense(2, Activation::Tanh))
                                 .addLayer("decode", Output(4, Loss::MSE))
                                 .tie("W", {.layer = "encode", .transposed = true})
                                 .build();
  const Tensor x = noise({5, 4});
  expectTrueGradient(config, data::MultiDataSet{{x}, {x}});

  ComputationGraph net(config);
  net.fit(x, x);
  EXPECT_EQ(net.numParams(), 8 + 2 + 4);
  const Tensor w = net.getParam("encode_W");
  const Tensor code = nd::tanh(nd::matmul(x, w) + net.getParam("encode_b"));
  EXPECT_LT(distance(net.output(x), nd::matmul(code, w.transpose()) + net.getParam("decode_b")), 1e-14);
  EXPECT_THAT(
      errorOf([] { builder().addLayer("a", Dense(2)).addLayer(Dense(4)).tie("W", {.layer = "a"}).build().describe(); }),
      HasSubstr("transposed"));
}

TEST(Blocks, AreTheLayersThatTheyStandFor) {
  const ComputationGraph blocks(modelOf(R"(
  inputs: {x: {type: feed_forward, size: 3}}
  blocks:
    skip:
      args: {size: 3, function: null}
      layers: [{name: f, type: dense, n_out: $size, activation: $function}, {type: add, inputs: [input, f]}]
  layers: [{type: skip, function: tanh, repeat: 2}, {type: output, n_out: 2}])"));
  ComputationGraph plain(modelOf(R"(
  inputs: {x: {type: feed_forward, size: 3}}
  layers: [{name: f, type: dense, n_out: 3, activation: tanh}, {name: y, type: add, inputs: [x, f]},
           {name: g, type: dense, n_out: 3, activation: tanh}, {type: add, inputs: [y, g]}, {type: output, n_out: 2}])"));
  plain.setParams(blocks.params());
  EXPECT_LT(distance(blocks.output(noise({4, 3})), plain.output(noise({4, 3}))), 1e-6);
  EXPECT_THAT(blocks.summary(), HasSubstr("skip"));

  const test::Scratch scratch;
  blocks.save(scratch / "model.h5");
  EXPECT_EQ(distance(ComputationGraph::load(scratch / "model.h5").output(noise({4, 3})), blocks.output(noise({4, 3}))),
            0);
}

TEST(Blocks, NameTheirMistakes) {
  const auto errorIn = [](const std::string& blocks, const std::string& use) {
    return errorOf([&] {
      modelOf(str("  inputs: {x: {type: feed_forward, size: 3}}\n  blocks: ", blocks, "\n  layers: [", use, ']'))
          .describe();
    });
  };
  const std::string wide = "{wide: {args: {size: null}, layers: [{type: dense, n_out: $size}]}}";
  EXPECT_THAT(errorIn(wide, "wide"), HasSubstr("needs \"size\""));
  EXPECT_THAT(errorIn(wide, "{type: wide, sise: 3}"), HasSubstr("size"));
  EXPECT_THAT(errorIn(wide, "{type: wide, size: big}"), HasSubstr("big"));
  EXPECT_THAT(errorIn(wide, "wid"), HasSubstr("\"wide\""));
  EXPECT_THAT(errorIn("{a: {layers: [b]}, b: {layers: [a]}}", "a"), HasSubstr("uses itself"));
  EXPECT_THAT(errorIn("{dense: {layers: [flatten]}}", "dense"), HasSubstr("name of a layer"));

  std::string doubling = "{b0: {layers: [flatten]}";
  for (int i = 1; i < 30; ++i) doubling += str(", b", i, ": {layers: [b", i - 1, ", b", i - 1, "]}");
  EXPECT_THAT(errorIn(doubling + '}', "b29"), HasSubstr("more than"));
  EXPECT_THAT(errorIn(wide,
                      "{type: repeat, times: 1000, layer: {type: repeat, times: 1000, layer: {type: repeat, "
                      "times: 1000, layer: flatten}}}"),
              HasSubstr("more than"));
}

TEST(Blocks, TakeLoraAndKeepWhatStillFits) {
  ComputationGraph net(builder(InputType::recurrent(3, 2))
                           .addLayer("first", Dense(4))
                           .addLayer("stack", Repeat(2, Dense(4)))
                           .addLayer("block", Transformer().hiddenSize(6))
                           .build());
  net.setParams(noise({net.numParams()}));
  const ComputationGraph wider = TransferLearning(net).nOutReplace("first", 5).build();
  EXPECT_EQ(distance(wider.getParam("stack_2.W"), net.getParam("stack_2.W")), 0);
  EXPECT_EQ(nd::normMax(wider.getParam("stack_1.b")).item(), 0);

  const Tensor x = noise({2, 3, 2});
  ComputationGraph adapted = TransferLearning(net).lora({.rank = 1}).build();
  EXPECT_LT(distance(adapted.output(x), net.output(x)), 1e-12);
  adapted.setInputs({x});
  adapted.backpropGradient({noise({2, 4, 2})});
  EXPECT_GT(nd::normMax(adapted.gradientTable().at("block_expand.W_B")).item(), 0);
  EXPECT_EQ(nd::normMax(adapted.gradientTable().at("block_norm1.gamma")).item(), 0);
}

TEST(Blocks, MakeTheNetworksOfThePapers) {
  // torchvision counts 11,689,512 parameters, which leaves out BatchNorm's 9,600 statistics.
  const ComputationGraph resnet(modelOf(R"(
  inputs: {x: {type: convolutional, height: 224, width: 224, channels: 3}}
  layers:
    - {type: conv2d, n_out: 64, kernel: 7, stride: 2, padding: 3, has_bias: false}
    - {type: batch_norm, activation: relu}
    - {type: max_pool2d, kernel: 3, stride: 2, padding: 1}
    - {type: residual, repeat: 2}
    - {type: residual, n_out: 128, stride: 2}
    - residual
    - {type: residual, n_out: 256, stride: 2}
    - residual
    - {type: residual, n_out: 512, stride: 2}
    - residual
    - global_pool
    - {type: output, n_out: 1000})"));
  EXPECT_EQ(resnet.numParams(), 11'689'512 + 9'600);
}

TEST(NaturalForms, TakeLambdasAndLists) {
  const auto net = [](const Activation& activation, const Loss& loss) {
    return ComputationGraph(GraphBuilder()
                                .seed(1)
                                .dataType(DataType::Float64)
                                .list(InputType::feedForward(4), {Dense(5, activation), Output(3, loss)})
                                .build());
  };
  ComputationGraph builtIn = net(Activation::Softsign, Loss::L2);
  ComputationGraph own = net([](const Tensor& x) { return x / (1 + nd::abs(x)); },
                             [](const Tensor& y, const Tensor& p) { return nd::square(p - y); });
  std::vector<double> scores;
  own.addListener([&](const Step& step) { scores.push_back(step.score); });
  own.fit([](int64_t number) { return number < 3 ? std::optional(batch()) : std::nullopt; }, 2);
  ASSERT_EQ(scores.size(), 6);
  for (const double score : scores) {
    builtIn.fit(batch());
    EXPECT_NEAR(score, builtIn.score(), 1e-12);
  }
  const Loss mean = [](const Tensor& y, const Tensor& p) { return nd::mean(nd::square(p - y)); };
  EXPECT_THAT(errorOf([&] { net({}, mean).fit(batch()); }), HasSubstr("each example"));
  const test::Scratch scratch;
  EXPECT_THAT(errorOf<Error>([&] { own.save(scratch / "model.h5"); }), HasSubstr("define"));
}

TEST(NaturalForms, ANamedLambdaIsSavedAndChecked) {
  static const Activation kSnake =
      defineActivation("test_snake", [](const Tensor& x) { return x + nd::square(nd::sin(x)); });
  EXPECT_TRUE(checkGradients(kSnake).passed());
  EXPECT_FALSE(checkGradients(Activation([](const Tensor& x) { return x * nd::stopGradient(x); })).passed());
  EXPECT_TRUE(checkGradients(Dense(3, kSnake), {InputType::feedForward(2)}).passed());

  const ComputationGraph net(builder().addLayer(Dense(3, kSnake)).build());
  const test::Scratch scratch;
  net.save(scratch / "model.h5");
  EXPECT_EQ(distance(ComputationGraph::load(scratch / "model.h5").output(noise({2, 4})), net.output(noise({2, 4}))), 0);
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
