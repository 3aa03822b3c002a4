#include <cmath>
#include <numbers>

#include "dl4cpp/nd/gradient_check.h"
#include "dl4cpp/nn/mean_loss.h"
#include "nn/networks.h"

// Activations, losses, initialisations and schedules against their formulas in plain arithmetic.
namespace dl4cpp::nn::testbed {
namespace {

using std::abs, std::exp, std::log, std::max, std::min, std::pow, std::sqrt, std::tanh;
using Values = std::vector<double>;

template <class Config>
Config read(const std::string& yaml) {
  const auto config = fromNode<Config>(parseYaml(yaml));
  EXPECT_EQ(toNode(fromNode<Config>(parseJson(toJson(toNode(config))))), toNode(config));
  return config;
}

double logistic(double x) { return 1 / (1 + exp(-x)); }

double rational(double x) {
  const double y = 2 * x / 3;
  return 1.7159 * std::copysign(1 - 1 / (1 + abs(y) + y * y + 1.41645 * pow(y, 4)), y);
}

TEST(Activations, FollowTheirFormulas) {
  const std::vector<std::pair<std::string, double (*)(double)>> cases{
      {"identity", [](double x) { return x; }},
      {"relu", [](double x) { return max(x, 0.0); }},
      {"{type: relu, max: 2, threshold: 1, alpha: 0.5}", [](double x) { return x >= 1 ? min(x, 2.0) : (x - 1) / 2; }},
      {"relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }},
      {"leaky_relu", [](double x) { return max(x, x / 100); }},
      {"{type: leaky_relu, alpha: 0.3}", [](double x) { return max(x, x * 0.3); }},
      {"rrelu", [](double x) { return max(x, x * 11 / 48); }},
      {"thresholded_relu", [](double x) { return x > 1 ? x : 0; }},
      {"{type: elu, alpha: 2}", [](double x) { return x > 0 ? x : 2 * (exp(x) - 1); }},
      {"selu", [](double x) { return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * (exp(x) - 1)); }},
      {"gelu", [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }},
      {"gelu_tanh",
       [](double x) { return x * (1 + tanh(sqrt(2 / std::numbers::pi) * (x + 0.044715 * pow(x, 3)))) / 2; }},
      {"gelu_sigmoid", [](double x) { return x * logistic(1.702 * x); }},
      {"sigmoid", logistic},
      {"hard_sigmoid", [](double x) { return std::clamp(0.2 * x + 0.5, 0.0, 1.0); }},
      {"{type: hard_sigmoid, alpha: 0.125}", [](double x) { return std::clamp(x / 8 + 0.5, 0.0, 1.0); }},
      {"tanh", [](double x) { return tanh(x); }},
      {"hard_tanh", [](double x) { return std::clamp(x, -1.0, 1.0); }},
      {"rational_tanh", rational},
      {"rectified_tanh", [](double x) { return max(0.0, tanh(x)); }},
      {"softplus", [](double x) { return log(1 + exp(x)); }},
      {"softsign", [](double x) { return x / (1 + abs(x)); }},
      {"swish", [](double x) { return x * logistic(x); }},
      {"hard_swish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
      {"mish", [](double x) { return x * tanh(log(1 + exp(x))); }},
      {"cube", [](double x) { return x * x * x; }},
      {"exp", [](double x) { return exp(x); }},
      // Along axis 1, which has size 1 here.
      {"softmax", [](double) { return 1.0; }},
      {"log_softmax", [](double) { return 0.0; }},
  };
  const Values points{-7, -2.2, -0.4, 0.3, 1.4, 2.7, 6.5};
  const Tensor x = doubles(points, {1, 1, -1});
  for (const auto& [yaml, formula] : cases) {
    SCOPED_TRACE(yaml);
    const auto activation = read<Activation>(yaml);
    for (int64_t i = 0; i < x.size(); ++i) EXPECT_NEAR(activation(x).at({0, 0, i}), formula(points[i]), 1e-12);
    const auto check = nd::checkGradients([&](const nd::Tensors& in) { return nd::sum(activation(in[0])); }, {x},
                                          {.minAbsoluteError = 1e-6});
    EXPECT_TRUE(check.passed()) << toString(check);
  }
}

TEST(Activations, RReluDrawsItsSlopesInTraining) {
  const ComputationGraph net(builder().addLayer("a", ActivationLayer(Activation::RRelu)).build());
  const Tensor slopes = -net.feedForward({-nd::ones({200, 4})}, {}, true).at("a");
  EXPECT_NEAR(nd::min(slopes).item(), 1.0 / 8, 0.005);
  EXPECT_NEAR(nd::max(slopes).item(), 1.0 / 3, 0.005);
}

struct LossCase {
  std::string loss;
  Values labels;
  double expected;
};

/// For one example whose pre-output is (0.2, -0.5, 1.1), under the activation that each loss implies.
std::vector<LossCase> lossCases() {
  const double a = 0.2, b = -0.5, c = 1.1;
  const double all = log(exp(a) + exp(b) + exp(c));
  const auto softplus = [](double z) { return log(1 + exp(z)); };
  return {
      {"mcxent", {0, 1, 0}, all - b},
      {"negative_log_likelihood", {0.5, 0, 0.25}, (all - a) / 2 + (all - c) / 4},
      {"{type: mcxent, weights: [1, 3, 1]}", {0, 1, 0}, 3 * (all - b)},
      {"sparse_mcxent", {2}, all - c},
      {"{type: sparse_mcxent, weights: [1, 1, 4]}", {2}, 4 * (all - c)},
      {"xent", {1, 0, 0}, -log(logistic(a) * (1 - logistic(b)) * (1 - logistic(c)))},
      {"mse", {1, 2, 3}, (0.64 + 6.25 + 3.61) / 3},
      {"{type: l2, weights: [1, 0, 2]}", {1, 2, 3}, 0.64 + 2 * 3.61},
      {"mae", {1, 2, -3}, (0.8 + 2.5 + 4.1) / 3},
      {"l1", {1, 2, -3}, 0.8 + 2.5 + 4.1},
      {"mape", {1, 2, -4}, 100 * (0.8 + 1.25 + 1.275) / 3},
      {"msle",
       {0, 1, 2},
       (pow(log(softplus(a) + 1), 2) + pow(log((softplus(b) + 1) / 2), 2) + pow(log((softplus(c) + 1) / 3), 2)) / 3},
      {"kld", {0.2, 0.3, 0.5}, 0.2 * (log(0.2) + all - a) + 0.3 * (log(0.3) + all - b) + 0.5 * (log(0.5) + all - c)},
      {"poisson", {0, 1, 3}, exp(all) - b - 3 * c},
      {"hinge", {1, 1, 1}, 0.8 + 1.5},
      {"squared_hinge", {-1, -1, 1}, 1.44 + 0.25},
      {"wasserstein", {1, -1, 1}, 1.8 / 3},
      {"cosine_proximity", {0, 3, 4}, -(3 * b + 4 * c) / (5 * sqrt(a * a + b * b + c * c))},
      {"multi_label", {1, 0, 1}, (exp(b - a) + exp(b - c)) / 2},
      {"log_cosh", {1, 2, -3}, log(std::cosh(0.8) * std::cosh(2.5) * std::cosh(4.1)) / 3},
      {"{type: huber, delta: 2}", {1, 2, -3}, (0.32 + 2 * 1.5 + 2 * 3.1) / 3},
      {"{type: focal, gamma: 1.5}", {0, 1, 0}, (all - b) * pow(1 - exp(b - all), 1.5)},
      {"{type: contrastive, margin: 0.5}", {0, 0, 1}, (0.09 + 1 + 1.21) / 2},
      {"{type: mixture_density, mixtures: 1}", {2}, pow((2 - c) / exp(b), 2) / 2 + b + log(2 * std::numbers::pi) / 2},
  };
}

TEST(Losses, FollowTheirFormulas) {
  for (const auto& [yaml, labels, expected] : lossCases()) {
    SCOPED_TRACE(yaml);
    const ComputationGraph net(builder(InputType::feedForward(3)).addLayer(LossLayer(read<Loss>(yaml))).build());
    EXPECT_NEAR(net.score(data::DataSet{doubles({0.2, -0.5, 1.1}, {1, 3}), doubles(labels, {1, -1})}), expected, 1e-12);
  }
}

TEST(Losses, SumOverVisibleStepsWithTrueGradients) {
  for (const auto& [yaml, labels, expected] : lossCases()) {
    SCOPED_TRACE(yaml);
    const Tensor x = nd::tile(doubles({0.2, -0.5, 1.1}, {1, 3, 1}), {2, 1, 3});
    const Tensor y = nd::tile(doubles(labels, {1, -1, 1}), {2, 1, 3}).dup();
    y[1].slice(1, 2).assign(NAN);
    const data::MultiDataSet set{{x}, {y}, {}, {doubles({1, 1, 1, 1, 0.5, 0}, {2, 3})}};
    const GraphBuilder start = builder(InputType::recurrent(3));
    const ComputationGraph net(GraphBuilder(start).addLayer(RnnLossLayer(read<Loss>(yaml))).build());
    EXPECT_NEAR(net.score(set), expected * 4.5 / 2, 1e-12);
    expectTrueGradient(GraphBuilder(start).addLayer(RnnOutput(read<Loss>(yaml)).nOut(3)).build(), set);
  }
}

TEST(Losses, OfPixelsColumnsAndWholeBatches) {
  const Tensor x = noise({2, 3, 2, 2});
  const Tensor y = noise({2, 3, 2, 2}, 5);
  const ComputationGraph pixels(builder(InputType::convolutional(2, 2, 3)).addLayer(CnnLossLayer(Loss::L2)).build());
  for (const Tensor& mask : {classes({2, 3, 2, 2}), classes({2, 3, 2, 2}).slice(1, 0, 1)}) {
    EXPECT_NEAR(pixels.score(data::DataSet{x, y, {}, mask}), nd::sum(nd::square(x - y) * mask).item() / 2, 1e-12);
  }

  // 0.8 + 0.6 true positives, 0.2 + 0.4 false negatives and 0.3 false positives.
  const data::DataSet set{doubles({0.8, 0.6, 0.3}, {3, 1}), doubles({1, 1, 0})};
  GraphBuilder single = builder(InputType::feedForward(1));
  const ComputationGraph measure(
      single.addLayer(LossLayer(Loss::fMeasure(2)).activation(Activation::Identity)).build());
  EXPECT_NEAR(measure.score(set), (1 - 5 * 1.4 / (5 * 1.4 + 4 * 0.6 + 0.3)) / 3, 1e-12);
  EXPECT_THAT(errorOf([&] { measure.scoreExamples(set); }), HasSubstr("by example"));

  for (const Output& output : {Output(Loss::FMeasure), Output(Loss::MCXENT).activation(Activation::Sigmoid),
                               Output(Loss::XENT).activation(Activation::HardSigmoid)}) {
    expectTrueGradient(builder().addLayer(Output(output).nOut(2)).build(), {{noise({5, 4})}, {classes({5, 2})}});
  }
  expectTrueGradient(builder().addLayer(Output(Loss::mixtureDensity(3)).nOut(12)).build(),
                     {{noise({5, 4})}, {noise({5, 2})}});
}

TEST(Losses, StayFiniteOnHugeLogitsAndRefuseUnknownClasses) {
  const auto network = [](Loss::Kind loss) {
    return ComputationGraph(builder(InputType::feedForward(2)).addLayer(LossLayer(loss)).build());
  };
  const Tensor x = doubles({1000, -1000}, {1, 2});
  for (const Loss::Kind loss : {Loss::MCXENT, Loss::XENT}) {
    EXPECT_DOUBLE_EQ(network(loss).score(data::DataSet{x, doubles({0, 1}, {1, 2})}), 2000);
  }
  for (const double label : {2.0, -1.0, 0.5}) {
    EXPECT_THAT(errorOf([&] { network(Loss::SparseMCXENT).score(data::DataSet{x, doubles({label})}); }),
                HasSubstr(str("sparse_mcxent: index ", label, " is not a whole number from 0 to 1")));
  }
  const data::DataSet padded{.features = x, .labels = doubles({-1}), .labelsMask = doubles({0}, {1, 1})};
  EXPECT_EQ(network(Loss::SparseMCXENT).score(padded), 0);
}

TEST(Losses, TheMeanTakesOneThatIsNotRegistered) {
  struct Difference : LossFunction {
    Tensor terms(const Tensor& labels, const Prediction& p) const override { return labels - p.output; }
  };
  // Smoothing makes the labels 0.75 and 0.25.
  const Loss loss = MeanLoss(Difference(), 4).labelSmoothing(0.5);
  validate(loss);
  const Tensor terms = loss->score(doubles({1, 0}, {1, 2}), doubles({0.5, 0}, {1, 2}), {}, {});
  EXPECT_LT(distance(terms, doubles({1, 1}, {1, 2})), 1e-14);
}

TEST(Losses, CentresFollowTheirClasses) {
  const GraphConfig config =
      builder(InputType::feedForward(1)).addLayer("out", CenterLossOutput().nOut(2).alpha(0.3).lambda(2)).build();
  ComputationGraph net(config);
  net.setParam("out_W", nd::zeros({1, 2}));
  const data::DataSet set{doubles({1, 3, 4}, {3, 1}), doubles({1, 0, 1, 0, 0, 1}, {3, 2})};
  net.fit(set);
  EXPECT_NEAR(net.score(), log(2) + (1 + 9 + 16) / 3.0, 1e-12);
  EXPECT_LT(distance(net.getParam("out_cL"), doubles({0.3 * 4 / 3, 0.3 * 4 / 2}, {2, 1})), 1e-14);
}

TEST(WeightInits, HaveTheirSpreads) {
  struct Case {
    std::string yaml;
    double variance;
    double limit = HUGE_VAL;
  };
  const auto uniform = [](const std::string& yaml, double radius) { return Case{yaml, radius * radius / 3, radius}; };
  const auto truncated = [](const std::string& yaml, double fan) { return Case{yaml, 0.7737 / fan, 2 / sqrt(fan)}; };
  const std::vector<Case> cases{
      {"xavier", 2.0 / 50},
      {"xavier_legacy", 1.0 / 300},
      {"xavier_fan_in", 0.1},
      {"normal", 0.1},
      {"lecun_normal", 0.1},
      {"relu", 0.2},
      {"{type: gaussian, stddev: 3}", 9},
      truncated("{type: truncated_gaussian, stddev: 0.5}", 4),
      truncated("var_scaling_normal_fan_in", 10),
      truncated("var_scaling_normal_fan_out", 40),
      truncated("var_scaling_normal_fan_avg", 25),
      uniform("xavier_uniform", sqrt(6.0 / 50)),
      uniform("sigmoid_uniform", 4 * sqrt(6.0 / 50)),
      uniform("relu_uniform", sqrt(0.6)),
      uniform("uniform", sqrt(0.1)),
      uniform("lecun_uniform", 3 / sqrt(10)),
      uniform("var_scaling_uniform_fan_in", 3 / sqrt(10)),
      uniform("var_scaling_uniform_fan_out", 3 / sqrt(40)),
      uniform("var_scaling_uniform_fan_avg", 0.6),
      uniform("{type: between, low: -2, high: 2}", 2),
      {"zero", 0},
      {"ones", 1, 1},
      {"{type: constant, value: -2}", 4, 2},
  };
  nd::Random random(1);
  for (const auto& [yaml, variance, limit] : cases) {
    const Tensor drawn = read<WeightInit>(yaml).draw({100, 200}, {10, 40}, random, DataType::Float64);
    EXPECT_NEAR(nd::mean(nd::square(drawn)).item(), variance, variance * 0.04) << yaml;
    EXPECT_LE(nd::normMax(drawn).item(), limit) << yaml;
  }

  const Tensor tall = WeightInit::orthogonal(2).draw({9, 4}, {}, random, DataType::Float64);
  EXPECT_LT(distance(nd::matmul(tall.transpose(), tall), nd::eye(4) * 4), 1e-13);
  const Tensor kernel = WeightInit(WeightInit::Identity).draw({2, 2, 3, 1}, {}, random, DataType::Float64);
  EXPECT_THAT(kernel.toVector(), ::testing::ElementsAre(0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0));
}

TEST(Schedules, APlateauLowersTheRate) {
  const Schedule schedule = Schedule::plateau(1, 0.5, /*patience=*/1, /*min=*/0.2);
  const Values scores{5, 4, 4, 4.5, 3, 3, 3, 3, 3};
  const Values rates{1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.2};  // These are ReduceLROnPlateau's.
  for (size_t i = 0; i < scores.size(); ++i) {
    EXPECT_EQ(schedule.at({.epochScores = std::span(scores).first(i + 1)}), rates[i]) << i;
  }
}

TEST(Schedules, FollowTheirFormulas) {
  struct Case {
    Schedule schedule;
    std::string yaml;
    std::map<int64_t, double> values;
  };
  const std::vector<Case> cases{
      {0.5, "0.5", {{0, 0.5}, {99, 0.5}}},
      {Schedule::map({{0, 3}, {10, 2}}), "{type: map, values: {10: 2, 0: 3}}", {{0, 3}, {9, 3}, {10, 2}, {99, 2}}},
      {Schedule::exponential(2, 0.5), "{type: exponential, initial: 2, gamma: 0.5}", {{0, 2}, {3, 0.25}}},
      {Schedule::inverse(8, 0.5, 2), "{type: inverse, initial: 8, gamma: 0.5, power: 2}", {{0, 8}, {6, 0.5}}},
      {Schedule::step(1, 0.1, 5), "{type: step, initial: 1, decay_rate: 0.1, step: 5}", {{4, 1}, {5, 0.1}, {14, 0.01}}},
      {Schedule::sigmoid(2, -1, 4), "{type: sigmoid, initial: 2, gamma: -1, step: 4}", {{4, 1}, {5, 2 * logistic(-1)}}},
      {Schedule::poly(1, 2, 10), "{type: poly, initial: 1, power: 2, length: 10}", {{5, 2.25}, {10, 0}}},
      {Schedule::ramp(2, 4), "{type: ramp, base: 2, iterations: 4}", {{0, 0.5}, {3, 2}, {9, 2}}},
      {Schedule::cycle(1, 5, 10, 2, 0.1),
       "{type: cycle, initial: 1, max: 5, length: 10, annealing_length: 2}",
       {{0, 1}, {3, 4}, {4, 5}, {7, 2}, {8, 1}, {9, 0.1}, {11, 2}}},
      {Schedule::cosine(4, 12, 2, 1),
       "{type: cosine, max: 4, length: 12, warm_up: 2, min: 1}",
       {{0, 2}, {1, 4}, {2, 4}, {7, 2.5}, {12, 1}, {99, 1}}},
  };
  for (const auto& [schedule, yaml, values] : cases) {
    EXPECT_EQ(toNode(read<Schedule>(yaml)), toNode(schedule));
    for (const auto& [i, value] : values) EXPECT_NEAR(schedule.at({i, 1000}), value, 1e-14) << yaml << " at " << i;
  }
  EXPECT_EQ(read<Schedule>("{type: exponential, initial: 1, gamma: 0.5, per: epoch}").at({1000, 2}), 0.25);
  EXPECT_THAT(errorOf([] { Schedule::map({{5, 1}}); }), HasSubstr("count 0"));
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
