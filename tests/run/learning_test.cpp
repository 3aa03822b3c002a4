#include <gmock/gmock.h>

#include <cmath>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/run/run.h"
#include "support/errors.h"
#include "support/scratch.h"

// These test that a run learns what its config says.
namespace dl4cpp::run {
namespace {

using test::errorOf;
using testing::HasSubstr;
using Settings = std::vector<Override>;

class Learning : public testing::Test {
 protected:
  /// Gives a config for 200 rows whose label is a function of x, which runs from `first` in steps of `step`.
  Config configFor(double (*label)(double), const std::string& layers, const Settings& settings = {}, double first = -1,
                   double step = 0.01, int period = 200) const {
    std::string rows = "x,y\n";
    for (int i = 0; i < 200; ++i) {
      const double x = first + (step * (i % period));
      rows += str(significant(x, 12), ',', significant(label(x), 12), '\n');
    }
    const std::string path = scratch.write("rows.csv", rows).string();
    return Config::parse(str("{seed: 1, model: {layers: [", layers, "]}, data: {train: {path: ", path,
                             ", label: y}, normalize: standardize}, train: {epochs: 40, batch_size: 25, updater: ",
                             "{learning_rate: 0.02}}}"),
                         settings);
  }

  static data::Prediction answerAt(const Model& model, double x) { return model.predict(data::Rows{{{"x", x}}})[0]; }
  static double price(double x) { return 2e5 + (5e4 * x); }
  static double sign(double x) { return x > 0 ? 1 : -1; }

  test::Scratch scratch;
};

TEST_F(Learning, LargeAmountsAreLearntUnderEveryLoss) {
  for (const char* output : {"huber", "log_cosh", "mape", "msle", "poisson", "mse, activation: softplus",
                             "{type: mean, loss: msle}", "{type: mixture_density, mixtures: 2}"}) {
    const Config config = configFor(price, str("{type: output, loss: ", output, '}'));
    const Model model = train(config).model;
    for (const double x : {-0.5, 0.6}) EXPECT_NEAR(answerAt(model, x).amount, price(x), 1e4) << output;
    EXPECT_NO_THROW(model.evaluate(scratch / "rows.csv")) << output;
  }
}

TEST_F(Learning, LabelsThatTheOutputCannotReachAreRefused) {
  const auto refusal = [&](const char* layers) { return errorOf([&] { train(configFor(price, layers)); }); };
  EXPECT_THAT(refusal("{type: output, loss: mse, activation: sigmoid}"), HasSubstr("Set `activation: identity`"));
  EXPECT_THAT(refusal("{type: dense, n_out: 1, activation: tanh}, {type: loss, loss: mae}"), HasSubstr("tanh"));
  EXPECT_THAT(errorOf([&] { train(configFor(sign, "{type: output, loss: poisson}")); }), HasSubstr("`loss: mse`"));
  EXPECT_NO_THROW(train(configFor(price, "{type: output, loss: mse, activation: sigmoid}",
                                  {"data.normalize=min_max", "data.normalize_labels=true", "train.epochs=1"})));
}

TEST_F(Learning, AHingeLossChoosesAClassByItsSign) {
  for (const char* output : {"{type: output, loss: hinge}", "{type: output, loss: squared_hinge, n_out: 1}"}) {
    const Model model = train(configFor(sign, output)).model;
    EXPECT_EQ(answerAt(model, 0.1).label, "1");
    EXPECT_EQ(answerAt(model, -0.1).label, "-1");
  }
}

TEST_F(Learning, IndicesAreNeitherScaledNorRounded) {
  constexpr double kFirst = 0x1p24;
  const auto parity = [](double x) { return std::fmod(x, 2); };
  const Settings brief{"train={epochs: 2, batch_size: 200, updater: {type: sgd, learning_rate: 3}}"};
  const char* layers = "{type: embedding, n_in: 16777220, n_out: 1, weight_init: zero}, {type: loss, loss: xent}";
  const Model model = train(configFor(parity, layers, brief, kFirst, 1, 4)).model;
  EXPECT_EQ(answerAt(model, kFirst).label, "0");
  EXPECT_EQ(answerAt(model, kFirst + 1).label, "1");
}

TEST_F(Learning, NoRunTrainsAtARateOfZeroThroughout) {
  const std::string layers = "{type: output, loss: mse}";
  train(configFor(price, layers, {"train.updater.learning_rate=0"}), {scratch / "still"});
  const Config inheriting =
      Config::parse(str("{model: {from: ", scratch / "still", "}, data: {train: ", scratch / "rows.csv", "}}"));
  EXPECT_THAT(errorOf([&] { train(inheriting); }), HasSubstr("the learning rate is 0 in every step"));
  EXPECT_THAT(
      errorOf([&] { train(configFor(price, layers, {"train.updater.learning_rate={type: map, values: {0: 0}}"})); }),
      HasSubstr("the learning rate is 0 in every step"));

  for (const char* schedule :
       {"{type: cosine, max: 0.01, length: 2, per: epoch}", "{type: map, values: {0: 0.01, 16: 0}}",
        "{type: exponential, initial: 0.01, gamma: 0.3}"}) {
    const auto first = [&](int epochs) {
      return configFor(price, layers, {str("train.updater.learning_rate=", schedule), str("train.epochs=", epochs)});
    };
    const std::filesystem::path folder = scratch / "first";
    const TrainResult before = train(first(2), {folder, IfExists::Overwrite});
    EXPECT_THAT(errorOf([&] { train(first(4), {folder, IfExists::Resume}); }), HasSubstr("starts the schedule anew"));
    EXPECT_TRUE(train(first(2), {folder, IfExists::Resume}).finished);

    const TrainResult after = train(
        configFor(price, layers, {str("model={from: ", folder.string(), '}'), "train={epochs: 2, batch_size: 25}"}));
    EXPECT_EQ(after.model.network()->progress(), before.model.network()->progress());
    EXPECT_LT(after.epochs.back().score, before.epochs.back().score * 0.99) << schedule;
  }
}

TEST_F(Learning, NewOutputsHaveFreshStateAndTheStatedUpdater) {
  const std::filesystem::path folder = scratch / "first";
  const std::string layers = "{name: out, type: output, loss: {type: mixture_density, mixtures: 2}, updater: adam}";
  train(configFor(price, layers, {"train.epochs=2"}), {folder});
  const auto oneStep = [&](const std::string& updater) {
    const Settings settings{str("model={from: ", folder.string(), ", new_outputs: true}"),
                            str("train={epochs: 1, batch_size: 200", updater, '}')};
    return train(configFor(price, layers, settings)).model;
  };
  // After one step from zeros, m = 0.1 g and v = 0.001 g^2.
  const nn::NamedTensors state = oneStep("").network()->updaterStateTable();
  EXPECT_LT(nd::normMax(nd::square(state.at("out_W_m")) * 0.1 - state.at("out_W_v")).item(),
            1e-5 * nd::max(state.at("out_W_v")).item());
  EXPECT_THAT(oneStep(", updater: {type: sgd}").network()->updaterStateTable(), testing::IsEmpty());
}

TEST_F(Learning, TrainingAndValidationScoresAreOfOneExample) {
  // The rate is too small to change anything, and both sets hold the same text.
  std::string text;
  for (int i = 0; i < 401; ++i) text += static_cast<char>('a' + (i * i % 7));
  const std::string source = str("{format: text, path: ", scratch.write("a.txt", text).string(), ", length: 10}");
  for (const char* setting : {"model.tbptt_length=4", "model.mini_batch=false", "model.defaults.l2=1"}) {
    const TrainResult result = train(
        Config::parse(str("{model: {layers: [{type: lstm, n_out: 3}, {type: rnn_output}]}, data: {train: ", source,
                          ", validation: ", source, "}, train: {epochs: 1, updater: {learning_rate: 1e-12}}}"),
                      {setting}));
    const EpochResult& epoch = result.epochs[0];
    EXPECT_NEAR(epoch.score, epoch.validationScore.value() + result.model.network()->penalty(), 1e-3) << setting;
  }
}

}  // namespace
}  // namespace dl4cpp::run
