#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "dl4cpp/nn/layers/autoencoder.h"
#include "nn/layers/layer_cases.h"
#include "support/errors.h"

namespace dl4cpp::test {
namespace {

using nd::Tensor;
using nn::ComputationGraph;
using nn::InputType;
using ::testing::HasSubstr;

constexpr double kExact = 1e-12;

const InputType kSequence = InputType::recurrent(3);

Tensor noise(nd::Shape shape, uint64_t seed = 1) { return nd::Random(seed).normal(std::move(shape), 0, 1, kDouble); }
Tensor doubles(const std::vector<double>& values, nd::Shape shape) { return nd::array(values, std::move(shape)); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// A float64 network from the keys of a `model` section.
ComputationGraph modelOf(const std::string& keys) {
  return ComputationGraph(nn::GraphConfig::fromYaml(str("{seed: 1, dtype: float64, model: {", keys, "}}")));
}

ComputationGraph randomized(ComputationGraph net) {
  net.setParams(noise({net.numParams()}, 5) * 0.4);
  return net;
}

/// Column `j` of v W, where W is a matrix.
double product(const std::vector<double>& v, const Tensor& weights, int64_t j) {
  double total = 0;
  for (int64_t i = 0; i < std::ssize(v); ++i) total += v[i] * weights.at({i, j});
  return total;
}

TEST(Gru, FollowsItsFormula) {
  constexpr int64_t kN = 2;
  const Tensor x = noise({1, 3, 4});
  for (const bool after : {true, false}) {
    const auto net = randomized(networkOf(str("{name: g, type: gru, n_out: 2, reset_after: ", after, '}'), kSequence));
    const Tensor output = net.outputSingle(x);
    const Tensor recurrent = net.getParam("g_RW");
    std::vector<double> h(kN);
    for (int64_t t = 0; t < 4; ++t) {
      const auto input = [&](int64_t j) {
        return product(x[0].select(1, t).toVector(), net.getParam("g_W"), j) + net.getParam("g_b").at({j});
      };
      const auto fed = [&](int64_t j) { return product(h, recurrent, j) + (after ? net.getParam("g_rb").at({j}) : 0); };
      const auto gate = [&](int64_t j) { return sigmoid(input(j) + fed(j)); };
      const std::vector<double> reset{gate(kN) * h[0], gate(kN + 1) * h[1]};
      std::vector<double> next;
      for (int64_t j = 0; j < kN; ++j) {
        const double recalled = after ? gate(kN + j) * fed(2 * kN + j) : product(reset, recurrent, 2 * kN + j);
        next.push_back(gate(j) * h[j] + (1 - gate(j)) * std::tanh(input(2 * kN + j) + recalled));
        EXPECT_NEAR(output.at({0, j, t}), next.back(), kExact);
      }
      h = next;
    }
  }
}

TEST(Lstm, StartsWithItsForgetGateOpen) {
  const auto net = networkOf("{name: l, type: lstm, n_out: 2, bias_init: 0.5, forget_gate_bias_init: 3}", kSequence);
  EXPECT_THAT(net.getParam("l_b").toVector(), ::testing::ElementsAre(0.5, 0.5, 3, 3, 0.5, 0.5, 0.5, 0.5));
}

TEST(Lstm, GoesOnFromAStateGivenAsInputs) {
  ComputationGraph halves = randomized(modelOf(R"(
    inputs: {first: {type: recurrent, size: 3}, second: {type: recurrent, size: 3}},
    layers: [{name: encoder, type: last_time_step, layer: {type: lstm, n_out: 2, outputs_cell: true}, inputs: first},
             {name: h, type: subset, from: 0, to: 1},
             {name: c, type: subset, from: 2, to: 3, inputs: encoder},
             {name: decoder, type: lstm, n_out: 2, inputs: [second, h, c]}])"));
  ComputationGraph whole = networkOf("{name: l, type: lstm, n_out: 2}", kSequence);
  for (const char* name : {"_W", "_RW", "_b"}) {
    halves.setParam(str("decoder", name), halves.getParam(str("encoder", name)));
    whole.setParam(str('l', name), halves.getParam(str("encoder", name)));
  }
  const Tensor x = noise({2, 3, 6});
  EXPECT_LT(distance(halves.output({x.slice(2, 0, 4), x.slice(2, 4)})[0], whole.outputSingle(x).slice(2, 4)), kExact);
}

TEST(Recurrent, StartsAgainAfterAMaskedStepIfToldToReset) {
  const Tensor x = noise({1, 3, 5});
  for (const char* type : {"simple_rnn", "lstm", "graves_lstm", "gru"}) {
    const auto net = randomized(networkOf(str("{n_out: 2, masked_step: reset, type: ", type, '}'), kSequence));
    const Tensor output = net.outputSingle(x, doubles({1, 1, 0, 1, 1}, {1, 5}));
    EXPECT_LT(distance(output.slice(2, 3), net.outputSingle(x.slice(2, 3))), kExact) << type;
  }
}

TEST(SelfAttention, FollowsItsFormula) {
  constexpr int64_t kSteps = 4;
  const Tensor x = noise({1, 3, kSteps});
  for (const bool causal : {false, true}) {
    const auto net = randomized(networkOf(
        str("{name: a, type: self_attention, n_out: 5, n_heads: 2, head_size: 3, has_bias: true, causal: ", causal,
            '}'),
        kSequence));
    const auto projected = [&](char role, int64_t head, int64_t unit, int64_t t) {
      return product(x[0].select(1, t).toVector(), net.getParam(str("a_W", role))[head].transpose(), unit) +
             net.getParam(str("a_b", role)).at({head * 3 + unit});
    };
    const Tensor output = net.outputSingle(x);
    for (int64_t t = 0; t < kSteps; ++t) {
      std::vector<double> joined(6);
      for (int64_t head = 0; head < 2; ++head) {
        double total = 0;
        for (int64_t s = 0; s < (causal ? t + 1 : kSteps); ++s) {
          double score = 0;
          for (int64_t i = 0; i < 3; ++i) score += projected('q', head, i, t) * projected('k', head, i, s);
          const double weight = std::exp(score / std::numbers::sqrt3);
          for (int64_t i = 0; i < 3; ++i) joined[head * 3 + i] += weight * projected('v', head, i, s);
          total += weight;
        }
        for (int64_t i = 0; i < 3; ++i) joined[head * 3 + i] /= total;
      }
      for (int64_t j = 0; j < 5; ++j) {
        const double expected = product(joined, net.getParam("a_Wo"), j) + net.getParam("a_bo").at({j});
        EXPECT_NEAR(output.at({0, j, t}), expected, kExact);
      }
    }
  }
}

TEST(PositionalEmbedding, AddsARowOrSinusoids) {
  const Tensor x = noise({2, 4, 3});
  const auto learned = networkOf("{name: p, type: positional_embedding, max_length: 5}", InputType::recurrent(4));
  EXPECT_LT(distance(learned.outputSingle(x), x + learned.getParam("p_W").slice(0, 0, 3).transpose()), kExact);

  const auto fixed = networkOf("{type: positional_embedding, encoding: sinusoidal}", InputType::recurrent(4));
  const Tensor expected = doubles({std::sin(2), std::cos(2), std::sin(0.02), std::cos(0.02)}, {4});
  EXPECT_LT(distance((fixed.outputSingle(x) - x)[1].select(1, 2), expected), kExact);
}

TEST(Embedding, LooksUpRowsAndIgnoresPadding) {
  const auto net = networkOf("{name: e, type: embedding_sequence, n_in: 4, n_out: 2}", InputType::recurrent(1));
  const Tensor rows = net.getParam("e_W");
  const Tensor zeros = nd::zeros({2}, kDouble);
  const Tensor output = net.outputSingle(doubles({3, 0, -1, NAN}, {1, 1, 4}), doubles({1, 1, 0, 0}, {1, 4}));
  EXPECT_EQ(distance(output[0], nd::stack({rows[3], rows[0], zeros, zeros}, 1)), 0);

  const auto last = networkOf("{name: e, type: embedding_sequence, n_in: 4, n_out: 2, mask_zero: true}, last_time_step",
                              InputType::feedForward(4));
  EXPECT_EQ(distance(last.outputSingle(doubles({3, 0, 2, 0}, {1, 4}))[0], last.getParam("e_W")[2]), 0);
}

TEST(Embedding, KeepsLargeIndicesExactInAHalfNetwork) {
  const auto net = networkOf("{name: e, type: embedding, n_in: 5000, n_out: 2}", InputType::feedForward(1))
                       .convertDataType(nd::DataType::BFloat16);
  EXPECT_EQ(distance(net.outputSingle(doubles({4097}, {1, 1}))[0], net.getParam("e_W")[4097]), 0);
}

TEST(Vertices, GiveTheValuesThatTheirNamesSay) {
  const Tensor a = doubles({1, 2, 3, 4, 5, 6}, {1, 2, 3});
  const Tensor b = doubles({3, 2, 1, 0, 5, 6}, {1, 2, 3});
  struct Case {
    const char* layer;
    std::vector<double> expected;
    std::vector<double> maskOfA = {1, 1, 1};
  };
  for (const auto& [layer, expected, mask] : std::vector<Case>{
           {"merge", {1, 2, 3, 4, 5, 6, 3, 2, 1, 0, 5, 6}},
           {"merge, axis: 2", {1, 2, 3, 3, 2, 1, 4, 5, 6, 0, 5, 6}},
           {"add", {4, 4, 4, 4, 10, 12}},
           {"element_wise, op: subtract", {-2, 0, 2, 4, 0, 0}},
           {"element_wise, op: product", {3, 4, 3, 0, 25, 36}},
           {"element_wise, op: average", {2, 2, 2, 2, 5, 6}},
           {"element_wise, op: max", {3, 2, 3, 4, 5, 6}},
           {"element_wise, op: min", {1, 2, 1, 0, 5, 6}},
           {"l2", {std::sqrt(24)}},
           {"l2_normalize, axes: 1, inputs: b",
            {1, 2 / std::sqrt(29), 1 / std::sqrt(37), 0, 5 / std::sqrt(29), 6 / std::sqrt(37)}},
           {"subset, from: 1, to: 1, inputs: a", {4, 5, 6}},
           {"permute, axes: [2, 1], inputs: a", {1, 4, 2, 5, 3, 6}},
           {"flatten, inputs: a", {1, 2, 0, 4, 5, 0}, {1, 1, 0}},
           {"last_time_step, inputs: a", {2, 5}, {0, 1, 0}},
           {"last_time_step, inputs: a", {0, 0}, {0, 0, 0}},
           {"reverse_time_series, inputs: a", {2, 1, 0, 5, 4, 0}, {1, 1, 0}},
           {"reverse_time_series, inputs: a", {3, 0, 1, 6, 0, 4}, {1, 0, 1}},
           {"reverse_time_series, moves_padding: true, inputs: a", {0, 2, 1, 0, 5, 4}, {1, 1, 0}},
           {"replace_mask, inputs: [b, a]}, {type: mask", {3, 0, 1, 0, 0, 6}, {1, 0, 1}},
           {"subset, from: 1, to: 1, inputs: a}, {type: mask_zero, mask_value: 6}, {type: last_time_step", {5}},
       }) {
    const auto net = modelOf(
        str("inputs: {a: {type: recurrent, size: 2}, b: {type: recurrent, size: 2}}, layers: [{type: ", layer, "}]"));
    EXPECT_THAT(net.output({a, b}, {doubles(mask, {1, 3}), Tensor()})[0].toVector(),
                ::testing::Pointwise(::testing::DoubleNear(kExact), expected))
        << layer;
  }
}

TEST(DropoutLayers, HaveTheirMeanAndVarianceInTrainingOnly) {
  const Tensor ones = nd::ones({50, 200, 4}, kDouble);
  const Tensor normal = noise(ones.shape());
  struct Case {
    const char* layer;
    Tensor input;
    double mean;
    double variance;
  };
  for (const auto& [layer, input, mean, variance] : std::vector<Case>{
           {"dropout, drop_rate: 0.2", ones, 1, 0.25},
           {"dropout, keep_probability: 0.8, dropout_type: spatial", ones, 1, 0.25},
           {"dropout, drop_rate: 0.2, dropout_type: gaussian", ones, 1, 0.25},
           {"dropout, drop_rate: 0.2, dropout_type: alpha", normal, 0, 1},
           {"gaussian_noise, stddev: 0.5", ones, 1, 0.25},
       }) {
    SCOPED_TRACE(layer);
    const auto net = networkOf(str("{name: d, type: ", layer, '}'), InputType::recurrent(200));
    EXPECT_EQ(distance(net.outputSingle(input), input), 0);
    const Tensor output = net.feedForward({input}, {}, /*training=*/true).at("d");
    EXPECT_GT(distance(output, input), 0.1);
    // About four standard errors.
    EXPECT_NEAR(nd::mean(output).item(), mean, 0.02);
    EXPECT_NEAR(nd::variance(output).item(), variance, 0.06 * variance);
    const bool wholeChannels = distance(output.select(2, 0), output.select(2, 3)) == 0;
    EXPECT_EQ(wholeChannels, std::string_view(layer).ends_with("spatial"));
  }
}

/// Layers whose output at a step depends on no later step.
const std::vector<std::string> kCausal{
    "{type: simple_rnn, n_out: 3}",
    "{type: lstm, n_out: 3}, {type: lstm, n_out: 3}",
    "{type: graves_lstm, n_out: 3}",
    "{type: gru, n_out: 3}",
    "{type: positional_embedding, max_length: 9}, {type: self_attention, n_heads: 3, causal: true}",
    "{type: positional_embedding, encoding: sinusoidal}, {type: time_distributed, layer: {type: dense, n_out: 3}}",
};

TEST(Masks, APaddedSequenceTrainsAsItWouldAlone) {
  std::vector<std::string> stacks = kCausal;
  stacks.insert(stacks.end(), {"{type: bidirectional, layer: {type: lstm, n_out: 2}}", "self_attention",
                               "reverse_time_series, {type: gru, n_out: 2}"});
  const Tensor x = noise({2, 3, 3});
  const Tensor labels = noise({2, 2}, 2);
  for (const std::string& layers : stacks) {
    // Positions count masked steps too, so only the other layers can be given gaps.
    const bool gaps = layers.find("positional") == std::string::npos;
    const Tensor padded = nd::full({2, 3, 6}, NAN, kDouble);
    padded.slice(2, gaps ? 1 : 0, gaps ? 6 : 3, gaps ? 2 : 1).assign(x);
    padded[0].slice(1, 0, 3).assign(x[0]);
    padded[0].slice(1, 3).assign(HUGE_VAL);
    const Tensor mask = nd::isFinite(padded.select(1, 0));

    const auto exact =
        randomized(networkOf(layers + ", last_time_step, {type: output, n_out: 2, loss: mse}", kSequence));
    for (const auto& [dtype, tolerance] : {std::pair(kDouble, kExact), {nd::DataType::Float32, 1e-5}}) {
      SCOPED_TRACE(str(layers, " in ", dtype));
      ComputationGraph net = exact.convertDataType(dtype);
      const double score = net.computeGradientAndScore({x, labels});
      const Tensor gradient = net.gradient();
      EXPECT_NEAR(net.computeGradientAndScore({padded, labels, mask}), score, tolerance);
      EXPECT_LT(distance(net.gradient(), gradient), tolerance);
    }
  }
}

TEST(RnnTimeStep, GivesWhatTheWholeSequenceDoes) {
  const Tensor x = noise({2, 3, 7});
  for (const std::string& layers : kCausal) {
    const auto exact = randomized(networkOf(layers, kSequence));
    const Tensor whole = exact.outputSingle(x);
    for (const auto& [dtype, tolerance] : {std::pair(kDouble, kExact), {nd::DataType::Float32, 1e-5}}) {
      SCOPED_TRACE(str(layers, " in ", dtype));
      ComputationGraph net = exact.convertDataType(dtype);
      EXPECT_LT(distance(net.rnnTimeStep({x.slice(2, 0, 3)})[0], whole.slice(2, 0, 3)), tolerance);
      EXPECT_LT(distance(net.rnnTimeStep({x.select(2, 3)})[0], whole.select(2, 3)), tolerance);
      EXPECT_LT(distance(net.rnnTimeStep({x.slice(2, 4)})[0], whole.slice(2, 4)), tolerance);
      net.rnnClearPreviousState();
      EXPECT_LT(distance(net.rnnTimeStep({x.select(2, 0)})[0], whole.select(2, 0)), tolerance);
    }
  }
}

TEST(TruncatedBptt, StepsByTheGradientOfAPieceFromTheCarriedState) {
  const data::DataSet batch{noise({2, 3, 5}), noise({2, 2, 5}, 2)};
  for (const std::string& layers : kCausal) {
    SCOPED_TRACE(layers);
    ComputationGraph net = randomized(modelOf(
        str("tbptt_length: 3, defaults: {updater: {type: sgd, learning_rate: 0.1}}, inputs: {x: {type: recurrent, "
            "size: 3}}, layers: [",
            layers, ", {type: rnn_output, n_out: 2, loss: mse}]")));
    const Tensor start = net.params();
    ComputationGraph probe = net.clone();
    net.fit(batch);
    EXPECT_EQ(net.progress().iteration, 2);

    // The same two steps, from rnnTimeStep and central differences.
    Tensor expected = start;
    nn::NamedTensors state;
    for (const int64_t first : {0, 3}) {
      const auto scoreAt = [&](const Tensor& params) {
        probe.setParams(params);
        probe.rnnSetPreviousState(state);
        const Tensor output = probe.rnnTimeStep({batch.features.slice(2, first, first + 3)})[0];
        return nd::sum(nd::square(output - batch.labels.slice(2, first, first + 3))).item() / 4;
      };
      const Tensor gradient = nd::zerosLike(start);
      for (int64_t i = 0; i < start.size(); ++i) {
        const Tensor step = nd::zerosLike(start);
        step.set({i}, 1e-6);
        gradient.set({i}, (scoreAt(expected + step) - scoreAt(expected - step)) / 2e-6);
      }
      scoreAt(expected);
      state = probe.rnnGetPreviousState();
      expected = expected - gradient * 0.1;
    }
    EXPECT_LT(distance(net.params(), expected), 1e-7);
  }
}

TEST(Pretraining, LearnsToReconstruct) {
  // Eight features that follow two hidden ones.
  const Tensor x = nd::sigmoid(nd::matmul(noise({64, 2}), noise({2, 8}, 2)) * 3);
  const std::string vae = "variational_autoencoder, encoder_layer_sizes: 12, decoder_layer_sizes: 12, activation: tanh";
  for (const std::string& layer : std::vector<std::string>{
           "autoencoder, activation: sigmoid, corruption_level: 0.1",
           "autoencoder, has_bias: false, corruption_level: 0", vae,
           vae + ", reconstruction_distribution: bernoulli, num_samples: 2",
           vae + ", reconstruction_distribution: exponential", vae + ", reconstruction_loss: l1"}) {
    SCOPED_TRACE(layer);
    ComputationGraph net =
        networkOf(str("{name: coder, n_out: 3, updater: {type: adam, learning_rate: 0.02}, type: ", layer,
                      "}, {name: out, type: output, n_out: 2}"),
                  InputType::feedForward(8));
    const Tensor head = net.getParam("out_W").dup();
    net.pretrainLayer("coder", {x});
    const double first = net.score();
    for (int i = 0; i < 300; ++i) net.pretrainLayer("coder", {x});
    EXPECT_LT(net.score(), first);  // By how much depends on the floor that each distribution has.
    EXPECT_EQ(distance(net.getParam("out_W"), head), 0);
    const Tensor decoded = nn::decode(net, "coder", net.feedForward({x}).at("coder"));
    EXPECT_LT(nd::mean(nd::abs(decoded - x)).item(), nd::mean(nd::abs(nd::mean(x, {0}) - x)).item());
  }
}

TEST(VariationalAutoencoder, ScoresByItsFormula) {
  // With all weights at zero, the biases alone give the code's and the reconstruction's parameters.
  const double divergence = 2 * 0.5 * (0.3 * 0.3 + std::exp(0.3) - 0.3 - 1);
  for (const auto& [distribution, surprise] : std::vector<std::pair<const char*, double>>{
           {"gaussian", 0.5 * (std::log(2 * std::numbers::pi) + 0.3 + 0.5 * 0.5 / std::exp(0.3))},
           {"bernoulli", -0.8 * std::log(sigmoid(0.3)) - 0.2 * std::log(1 - sigmoid(0.3))},
           {"exponential", std::exp(0.3) * 0.8 - 0.3}}) {
    ComputationGraph net = networkOf(str("{name: v, type: variational_autoencoder, n_out: 2, weight_init: zero, "
                                         "bias_init: 0.3, num_samples: 3, reconstruction_distribution: ",
                                         distribution, '}'),
                                     InputType::feedForward(3));
    net.pretrainLayer("v", {nd::full({4, 3}, 0.8, kDouble)});
    EXPECT_NEAR(net.score(), divergence + 3 * surprise, kExact) << distribution;
  }
}

TEST(SequenceErrors, NameTheLayerAndTheCause) {
  for (const auto& [layer, message] : std::vector<std::pair<const char*, const char*>>{
           {"lstm, n_out: 3, inputs: [x, x]", "merge them first"},
           {"lstm, n_out: 9000000000000000000, inputs: x", ""},
           {"gru, n_out: 3, inputs: [x, row]", "a row of 3 for each of [h]"},
           {"embedding_sequence, n_in: 9, n_out: 2, inputs: x",
            R"(one index for each step, but its input is 3x? from "x")"},
           {"embedding_sequence, n_out: 2, inputs: row", "n_in is missing"},
           {"embedding, n_in: 9, n_out: 2, inputs: row", "use embedding_sequence"},
           {"self_attention, n_heads: 2, inputs: x", "3, does not divide among 2 heads"},
           {"positional_embedding, inputs: x", "Give max_length"},
           {"last_time_step, inputs: row", "needs a sequence"},
           {"time_distributed, layer: {type: output, n_out: 2}, inputs: x", "a layer with a loss"},
           {"dropout, inputs: x", "Give drop_rate or keep_probability"},
           {"add, inputs: [x, row]", R"(3x? from "x" and 4 from "row")"},
           {"add, inputs: x", "two inputs or more, but has 1"},
           {"merge, inputs: [x, row]", "may differ only along axis 1"},
           {"subset, from: 2, to: 4, inputs: row", "to is 4"},
           {"reshape, shape: [3, -1], inputs: row", "does not fit shape [3, -1]"},
           {"permute, axes: [1, 1], inputs: x", "must be [1, 2] in some order"},
       }) {
    const std::string error = errorOf([&] {
      modelOf(
          str("inputs: {x: {type: recurrent, size: 3}, row: {type: feed_forward, size: 4}}, "
              "layers: [{name: it, type: ",
              layer, "}]"));
    });
    EXPECT_THAT(error, ::testing::AllOf(HasSubstr(R"(layer "it")"), HasSubstr(message))) << layer;
  }
}

TEST(SequenceErrors, NameWhatShowsOnlyWithData) {
  const auto words = networkOf("{name: words, type: embedding_sequence, n_in: 4, n_out: 2}", InputType::recurrent(1));
  for (const double index : {4.0, -1.0, 1.5, HUGE_VAL}) {
    EXPECT_THAT(errorOf([&] { words.outputSingle(doubles({3, index}, {1, 1, 2})); }),
                HasSubstr(str(R"(layer "words": index )", index, " is not a whole number from 0 to 3")));
  }
  const Tensor x = noise({1, 3, 4});
  EXPECT_THAT(errorOf([&] { networkOf("{type: positional_embedding, max_length: 3}", kSequence).outputSingle(x); }),
              HasSubstr("4 steps, but max_length is 3"));
  EXPECT_THAT(
      errorOf([&] { networkOf("{type: bidirectional, layer: {type: gru, n_out: 2}}", kSequence).rnnTimeStep({x}); }),
      HasSubstr("needs whole sequences"));
  EXPECT_THAT(errorOf([&] { nn::decode(words, "words", x); }), HasSubstr(R"(unknown autoencoder "words")"));
}

TEST(SimpleRnn, StandardisesItsInputAndItsStateApart) {
  nn::ComputationGraph net =
      networkOf("{name: r, type: simple_rnn, n_out: 3, has_layer_norm: true}", nn::InputType::recurrent(2));
  net.setParams(nd::Random(1).normal({net.numParams()}, 0, 1, kDouble));
  const nd::Tensor x = nd::Random(2).normal({1, 2, 2}, 0, 1, kDouble);
  const auto standardised = [&](const nd::Tensor& row, const char* weights, int64_t half) {
    const nd::Tensor z = nd::matmul(row, net.getParam(weights));
    return (z - nd::mean(z)) / nd::sqrt(nd::mean(nd::square(z - nd::mean(z)))) *
           net.getParam("r_g").reshape({2, 3})[half];
  };
  const auto driven = [&](int64_t t) { return standardised(x.select(2, t), "r_W", 0) + net.getParam("r_b"); };
  const nd::Tensor second = nd::tanh(driven(1) + standardised(nd::tanh(driven(0)), "r_RW", 1));
  EXPECT_LT(distance(net.output(x).select(2, 1), second), 1e-9);
}

}  // namespace
}  // namespace dl4cpp::test
