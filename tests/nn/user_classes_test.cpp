#include "dl4cpp/nn/layers/embedding.h"
#include "dl4cpp/nn/layers/normalization.h"
#include "dl4cpp/nn/mean_loss.h"
#include "dl4cpp/nn/model_data.h"
#include "dl4cpp/nn/transfer_learning.h"
#include "nn/networks.h"

// A user's classes, under names that say nothing, must be treated as the built-in ones are.
namespace dl4cpp::nn::testbed {
namespace {

using data::LabelForm;
using ::testing::Each;
using ::testing::ElementsAre;

/// Cross-entropy with class numbers as labels.
class Apple : public LossFunction {
 public:
  Tensor terms(const Tensor& labels, const Prediction& prediction) const override {
    const int64_t count = prediction.output.dim(1);
    const Tensor numbers = nd::toIndices(labels.select(1, 0), count, "the labels");
    return -(nd::oneHot(numbers, count, 1, labels.dtype()) * nd::log(prediction.output));
  }
  Activation impliedActivation() const override { return Activation::Softmax; }
  int64_t labelSize(int64_t /*nOut*/) const override { return 1; }
  LabelForm labelForm(const std::optional<Activation>& /*activation*/) const override { return LabelForm::ClassNumber; }
};

/// Embeds a sequence of indices in two features.
class Banana : public LayerOf<Banana, TrainableLayer> {
 public:
  std::optional<int64_t> vocabularySize() const override { return words_; }
  void setVocabularySize(int64_t size) override { words_ = size; }

  InputType setUp(Setup& setup) override {
    setup.takesIndices();
    setup.weight("W", {words_, 2}, Fans::of(words_, 2), nd::Order::F);
    return setup.input().withSize(2);
  }
  Tensor forward(Pass& pass) const override {
    const Tensor indices = nd::toIndices(pass.input().select(1, 0), words_, pass.name());
    return nd::gather(pass.parameter("W"), indices).moveAxis(-1, 1);
  }

 private:
  int64_t words_ = kUnknown;
};

/// Runs the layer inside, and does nothing more.
class Cherry : public LayerOf<Cherry, WrapperLayer> {
 public:
  using LayerOf::LayerOf;
  InputType setUp(Setup& setup) override { return setup.nested("", inner(), setup.inputs()); }
  Tensor forward(Pass& pass) const override { return pass.nested("", inner(), pass.inputs()).value; }
};

/// SGD times a gain, with another key for its rate.
class Damson : public Updater {
 public:
  explicit Damson(double pace = 1, double gain = 1) : Updater(pace), gain_(gain) {}
  Tensor update(const Tensor& g, nd::Tensors& /*state*/, const nd::Tensors& scalars) const override {
    return g * scalars[0] * gain_;
  }
  void fields(Fields& f) override {
    f("pace", learningRate_, "The size of a step.");
    f("gain", gain_, "A factor on the step.");
  }

 private:
  double gain_;
};

/// SGD that keeps its rate to itself.
class Elder : public Updater {
 public:
  Elder() : Updater(1) {}
  Tensor update(const Tensor& g, nd::Tensors& /*state*/, const nd::Tensors& /*scalars*/) const override {
    return g * pace_;
  }
  void fields(Fields& f) override { f("pace", pace_, "The size of a step."); }

 private:
  double pace_ = 0.5;
};

// They are unlisted so that the reference and the table of layers do not take them in.
const bool kRegistered =
    LossFunction::registry().addUnlisted<Apple>("apple") && Layer::registry().addUnlisted<Banana>("banana") &&
    Layer::registry().addUnlisted<Cherry>("cherry") && Updater::registry().addUnlisted<Damson>("damson") &&
    Updater::registry().addUnlisted<Elder>("elder");

/// A model of characters that leaves its input, its vocabulary and its output's size to the data.
GraphConfig textModel(const AnyLayer& embedding, const AnyLayer& output, const AnyUpdater& updater) {
  GraphConfig config{.seed = 3, .dataType = DataType::Float64};
  config.model.defaults.updater = updater;
  config.model.layers = {{"embed", embedding}, {"out", output}};
  return config;
}

TEST(UserClasses, AreSizedFedAndTrainedAsBuiltInOnesAre) {
  const data::Preprocessing text({{.shape = {1, 6}, .vocabulary = {"a", "b", "c", "d", "e"}}},
                                 {{.task = data::Task::Classification, .size = 5, .sequence = true}});
  std::vector<Tensor> trained;
  for (const GraphConfig& config : {textModel(EmbeddingSequence().nOut(2), RnnOutput(Loss::SparseMCXENT), Sgd(7)),
                                    textModel(Cherry(Banana()), Cherry(RnnOutput(Apple())), Damson(7))}) {
    EXPECT_TRUE(needsData(config));
    const data::ModelHints::Output hint = modelHints(config).outputs.at(0);
    EXPECT_EQ(hint.form, LabelForm::ClassNumber);
    EXPECT_EQ(hint.size, 0);
    EXPECT_EQ(hint.sequence, true);

    const GraphConfig sized = sizedFor(config, text);
    EXPECT_FALSE(needsData(sized));
    ComputationGraph net(sized);
    EXPECT_THAT(net.getParam("embed_W").shape(), ElementsAre(5, 2));
    EXPECT_THAT(net.getParam("out_W").shape(), ElementsAre(2, 5));
    EXPECT_TRUE(net.layers().back().activation.value().isSoftmax());
    EXPECT_EQ(TransferLearning(net).nOutReplace("out", 3).build().layers().back().output.size, 3);

    const Tensor start = net.params();
    net.setLearningRate(0.1);
    for (const data::MultiDataSet& set : randomBatches(sized, 8, 3)) {
      EXPECT_THAT(set.labels.at(0).shape(), ElementsAre(8, 1, 6));
      EXPECT_THAT(set.features.at(0).toVector(), Each(::testing::AnyOf(0.0, 1.0, 2.0, 3.0, 4.0)));
      net.fit(set);
    }
    EXPECT_GT(distance(net.params(), start), 1e-3);
    trained.push_back(net.params());
  }
  EXPECT_LT(distance(trained[0], trained[1]), 1e-12);
}

TEST(UserClasses, AnUpdaterTakesANewRateOrRefusesIt) {
  // The loss is w x, so the gradient of the one weight is x.
  const auto line = [](const AnyUpdater& updater) {
    const Output layer = Output(Loss::Wasserstein).nOut(1).hasBias(false).updater(updater);
    return ComputationGraph(builder(InputType::feedForward(1)).addLayer("out", Cherry(layer)).build(),
                            {{"out_W", doubles({10}, {1, 1})}});
  };
  ComputationGraph net = line(Damson(1, /*gain=*/3));
  net.setLearningRate(0.5);
  net.fit(data::DataSet{doubles({2}, {1, 1}), doubles({1})});
  EXPECT_EQ(net.params().item(), 10 - (2 * 0.5 * 3));
  EXPECT_THAT(errorOf<UnsupportedError>([&] { line(Elder()).setLearningRate(0.1); }), HasSubstr(R"("elder")"));
}

TEST(ModelData, LossesSayWhatLabelsTheyNeed) {
  const std::vector<std::pair<Output, LabelForm>> cases{
      {Output(), LabelForm::OneHot},
      {Output(Loss::XENT), LabelForm::Binary},
      {Output(Loss::FMeasure), LabelForm::Binary},
      {Output(Loss::MSE), LabelForm::Values},
      {Output(Loss::MSE).activation(Activation::Tanh), LabelForm::RawValues},
      {Output(Loss::MSE).activation(Activation::Softmax), LabelForm::OneHot},
      {Output(Loss::Poisson), LabelForm::Magnitudes},
      {Output(Loss::KLD), LabelForm::RawValues},
      {Output(MeanLoss(Apple())), LabelForm::ClassNumber},
  };
  for (const auto& [output, form] : cases) {
    EXPECT_EQ(modelHints(textModel(Dense().nOut(2), output, Sgd())).outputs.at(0).form, form);
  }
}

TEST(ModelData, HintsAndRandomBatchesAreLaidOutAsTheNetworkTakesThem) {
  InputType steps = InputType::recurrent(4, 7);
  steps.channelsLast = true;
  GraphConfig config = perceptron(builder(steps));
  EXPECT_EQ(modelHints(config).outputs.at(0).layout, data::Layout::ChannelsFirst);
  config.model.channelsLastOutputs = {"out"};
  const data::ModelHints hints = modelHints(config);
  EXPECT_THAT(hints.inputs.at(0).shape, ElementsAre(7, 4));
  EXPECT_EQ(hints.inputs.at(0).layout, data::Layout::ChannelsLast);
  EXPECT_EQ(hints.outputs.at(0).layout, data::Layout::ChannelsLast);

  const data::MultiDataSet set = randomBatches(config, 2, 1).at(0);
  EXPECT_THAT(set.features.at(0).shape(), ElementsAre(2, 7, 4));
  EXPECT_THAT(set.labels.at(0).shape(), ElementsAre(2, 7, 3));
}

TEST(ModelData, BatchNormNeedsTwoExamplesEvenInsideWrappers) {
  EXPECT_EQ(minimumBatch(perceptron()), 1);
  EXPECT_EQ(minimumBatch(perceptron(builder().addLayer(Frozen(Cherry(BatchNorm()))))), 2);
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
