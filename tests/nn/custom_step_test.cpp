#include "dl4cpp/nn/nn.h"
#include "nn/networks.h"
#include "support/scratch.h"

// Steps of a user's own, gradients of inputs and activations, and the settings that scale a step.
namespace dl4cpp::nn::testbed {
namespace {

Tensor crossEntropy(const Tensor& p, const Tensor& labels) { return -nd::sum(labels * nd::log(p)) / p.dim(0); }

TEST(TrainingSteps, TrainEachNetworkAsFitWould) {
  const GraphConfig normalized =
      builder().updater(Adam(0.01)).l2(0.01).addLayer(Dense(5)).addLayer(BatchNorm()).addLayer(Output(3)).build();
  const GraphConfig plain = perceptron(builder().updater(Nesterovs(0.1)));
  ComputationGraph first(normalized), second(plain), fittedFirst(normalized), fittedSecond(plain);
  int heard = 0;
  second.addListener([&](const Step& /*step*/) { ++heard; });
  TrainingStep step([&](Training& training, const nd::Tensors& in) {
    for (ComputationGraph* net : {&first, &second})
      training.minimize(*net, crossEntropy(training.forward(*net, in[0]), in[1]));
    return nd::Tensors{training.forward(second, in[0])};
  });
  for (const int64_t examples : {6, 6, 4}) {
    const data::DataSet set = batch(examples);
    const Tensor after = step({set.features, set.labels})[0];
    fittedFirst.fit(set);
    fittedSecond.fit(set);
    EXPECT_LT(distance(first.params(), fittedFirst.params()), 1e-9);
    EXPECT_LT(distance(second.updaterState(), fittedSecond.updaterState()), 1e-12);
    EXPECT_LT(distance(after, fittedSecond.output(set.features)), 1e-12);
  }
  EXPECT_EQ(first.progress().iteration, 3);
  EXPECT_EQ(heard, 3);

  const Tensor before = first.params();
  errorOf<NumericError>([&] { step({batch().features * NAN, batch().labels}); });
  EXPECT_EQ(distance(first.params(), before), 0);
}

TEST(TrainingSteps, TrainAGradientPenaltyInFloat32) {
  const GraphConfig config = builder(InputType::convolutional(6, 6, 2))
                                 .updater(Sgd(1))
                                 .addLayer(Conv2D().nOut(3).kernelSize(3).activation(Activation::Tanh))
                                 .addLayer(MaxPool2D().kernelSize(2).stride(2))
                                 .addLayer(Dense(4, Activation::LeakyRelu))
                                 .addLayer(LayerNorm())
                                 .addLayer("out", Dense(1, Activation::Identity))
                                 .build();
  ComputationGraph exact(config);
  ComputationGraph net = exact.convertDataType(DataType::Float32);
  const Tensor x = noise({3, 2, 6, 6});
  const Tensor start = exact.params();
  TrainingStep([&](Training& training, const nd::Tensors& in) {
    training.minimize(net, nd::sum(nd::square(nd::gradients(nd::sum(training.forward(net, in[0])), in)[0])));
    return nd::Tensors();
  })({x.castTo(DataType::Float32)});

  const Tensor direction = noise(start.shape(), 9);
  const auto penaltyAt = [&](double offset) {
    exact.setParams(start + offset * direction);
    return nd::sum(nd::square(exact.activationGradients({x}, {{"out", nd::ones({3, 1})}}).at("in"))).item();
  };
  const double slope = (penaltyAt(1e-6) - penaltyAt(-1e-6)) / 2e-6;
  EXPECT_NEAR(nd::sum((start - net.params()) * direction).item(), slope, 1e-4 * std::abs(slope));
}

TEST(TrainingSteps, DrawAnewAndRepeatWithTheSeed) {
  const auto draws = [] {
    ComputationGraph net(perceptron());
    TrainingStep step([&](Training& training, const nd::Tensors& /*in*/) {
      const Tensor z = training.random().normal({2, 4}, 0, 1, DataType::Float64);
      training.minimize(net, nd::sum(nd::square(training.forward(net, z))));
      return nd::Tensors{z};
    });
    return nd::stack({step({})[0], step({})[0]});
  };
  const Tensor z = draws();
  EXPECT_GT(distance(z[0], z[1]), 0);
  EXPECT_EQ(distance(z, draws()), 0);
}

TEST(TrainingSteps, FollowANetworkThatIsReplaced) {
  ComputationGraph online(perceptron(builder().updater(Sgd(1)))), target(perceptron(builder().seed(8)));
  const Tensor x = batch().features;
  TrainingStep step([&](Training& training, const nd::Tensors& in) {
    training.minimize(online, crossEntropy(training.forward(online, in[0]), target(in[0])));
    return nd::Tensors{target(in[0]), target(x)};
  });
  const std::vector<std::function<void()>> changes{[] {}, [&] { target = online.clone(); },
                                                   [&] { target.setParams(target.params() * 2); },
                                                   [&] { std::swap(online, target); }};
  for (const auto& change : changes) {
    change();
    for (const Tensor& seen : step({x})) EXPECT_LT(distance(seen, target.output(x)), 1e-14);
  }

  TrainingStep slip([&](Training& training, const nd::Tensors& in) {
    training.minimize(target, nd::sum(nd::square(training.forward(online, in[0]))));
    return nd::Tensors();
  });
  EXPECT_THAT(errorOf([&] { slip({x}); }), HasSubstr("does not depend"));
}

TEST(TrainingSteps, HaveEpochsOnceThoseAreEnded) {
  const GraphConfig config = perceptron(builder().updater(Sgd(Schedule::plateau(9, 0.5, /*patience=*/0))));
  ComputationGraph net(config), fitted(config);
  TrainingStep step([&](Training& training, const nd::Tensors& in) {
    training.minimize(net, crossEntropy(training.forward(net, in[0]), in[1]));
    return nd::Tensors();
  });
  for (int epoch = 0; epoch < 6; ++epoch) {
    step({batch().features, batch().labels});
    net.endEpoch();
  }
  fitted.fit(batch(), 6);
  EXPECT_LT(net.config().model.defaults.updater->learningRate().at(net.clock()), 9);
  EXPECT_EQ(net.progress(), fitted.progress());
  EXPECT_LT(distance(net.params(), fitted.params()), 1e-8);
}

TEST(ActivationGradients, FollowTheChainRule) {
  ComputationGraph net(perceptron());
  const data::DataSet set = batch();
  const Tensor hidden = net.feedForward({set.features}).at("hidden");
  const Tensor ofHidden = nd::matmul(net.output(set.features) - set.labels, net.getParam("out_W").transpose());
  const NamedTensors gradients = net.activationGradients(set);
  EXPECT_LT(distance(gradients.at("hidden"), ofHidden), 1e-13);
  EXPECT_FALSE(gradients.contains("out"));
  const Tensor ofInput = nd::matmul(ofHidden * (1 - hidden * hidden), net.getParam("hidden_W").transpose());
  EXPECT_LT(distance(gradients.at("in"), ofInput), 1e-13);
  EXPECT_LT(distance(net.activationGradients({set.features}, {{"hidden", ofHidden}}).at("in"), ofInput), 1e-13);
  EXPECT_THAT(errorOf([&] { net.activationGradients({set.features}, {{"hiden", ofHidden}}); }), HasSubstr("hidden"));
}

TEST(ActivationGradients, AnErrorFromOutsideTrainsAsALossDoes) {
  const GraphConfig config = perceptron(builder().dropRate(0.3).l2(0.1));
  ComputationGraph net(config), fitted(config);
  const data::DataSet set = batch();
  const Tensor p = net.feedForward({set.features}, {}, /*training=*/true).at("out");
  net.setInputs({set.features});
  EXPECT_EQ(net.backpropGradient({-set.labels / p})[0].shape(), set.features.shape());
  net.applyGradient();
  fitted.fit(set);
  EXPECT_LT(distance(net.params(), fitted.params()), 1e-13);
}

TEST(RateMultipliers, ScaleTheStepsOfOneLayer) {
  const auto stepOf = [](double multiplier) {
    ComputationGraph net(
        builder().updater(Adam(0.1)).addLayer(Dense(5).learningRateMultiplier(multiplier)).addLayer(Output(3)).build());
    const Tensor before = net.params();
    net.fit(batch());
    return net.params() - before;
  };
  EXPECT_LT(distance(stepOf(0.25).slice(0, 0, 25), stepOf(1).slice(0, 0, 25) / 4), 1e-15);
  EXPECT_EQ(distance(stepOf(0.25).slice(0, 25), stepOf(1).slice(0, 25)), 0);
}

TEST(PlateauSchedules, GoByTheGivenScoresAndResume) {
  ComputationGraph net(perceptron(builder().updater(Sgd(Schedule::plateau(1, 0.5, /*patience=*/0)))));
  const std::vector batches{batch()};
  for (const double score : {3, 4, 5}) {
    net.fit(batches);
    net.setEpochScore(score);
  }
  const test::Scratch scratch;
  net.save(scratch / "model.h5");
  ComputationGraph loaded = ComputationGraph::load(scratch / "model.h5");
  loaded.computeGradientAndScore(batch());
  const Tensor expected = net.params() - 0.25 * loaded.gradient();
  for (ComputationGraph* resumed : {&net, &loaded}) {
    resumed->fit(batches);
    EXPECT_LT(distance(resumed->params(), expected), 1e-14);
  }
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
