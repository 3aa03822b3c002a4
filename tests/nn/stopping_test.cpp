#include <cmath>

#include "dl4cpp/nn/early_stopping.h"
#include "dl4cpp/nn/layers/autoencoder.h"
#include "dl4cpp/nn/layers/normalization.h"
#include "nn/networks.h"

// These test the ways in which `fit` ends early: by a listener, by early stopping and by divergence.
namespace dl4cpp::nn::testbed {
namespace {

using ::testing::ElementsAre;

/// Logs every event, and asks for a stop at the one with a given number.
struct StopAtEvent : TrainingListener {
  void iterationDone(ComputationGraph& net, const Step& step) override { log(net, str("step ", step.iteration)); }
  void onEpochEnd(ComputationGraph& net) override { log(net, str("end ", net.progress().epoch)); }

  void log(ComputationGraph& net, std::string event) {
    if (std::ssize(events) == stopAt) net.stopFitting();
    events.push_back(std::move(event));
  }

  int64_t stopAt = -1;
  std::vector<std::string> events;
};

TEST(Stopping, AtAnyEventResumesExactlyAndRepeatsNone) {
  const GraphConfig config = perceptron(builder().dropRate(0.2).updater(Adam(Schedule::step(0.1, 0.5, 1, Per::Epoch))));
  data::ListDataSetIterator batches(batch(5), {.batchSize = 3, .shuffle = true});
  ComputationGraph straight(config);
  straight.fit(batches, 2);

  for (int64_t event = 0; event < 6; ++event) {
    const auto listener = std::make_shared<StopAtEvent>();
    listener->stopAt = event;
    ComputationGraph stopped(config);
    stopped.addListener(listener);
    stopped.fit(batches, 2);
    const bool endsEpoch = event % 3 == 1;
    EXPECT_EQ(listener->events.size(), event + (endsEpoch ? 2 : 1));

    ComputationGraph resumed = stopped.clone();
    resumed.addListener(listener);
    resumed.fit(batches, 2 - resumed.progress().epoch);
    EXPECT_THAT(listener->events, ElementsAre("step 0", "step 1", "end 1", "step 2", "step 3", "end 2"));
    EXPECT_TRUE(resumed.params().equals(straight.params()));
  }
}

TEST(EarlyStop, AListenerResumesFromTheStateOfAnother) {
  const std::vector<double> scores{5, 3, 4, 3.5, 6, 1};
  const auto calculator = [&](const ComputationGraph& net) { return scores.at(net.progress().epoch - 1); };
  const EarlyStopping rule{.patience = 3};
  data::ListDataSetIterator batches(batch(), 3);
  ComputationGraph net(perceptron());
  ComputationGraph afterTwo = net.clone();
  afterTwo.fit(batches, 2);

  const auto first = std::make_shared<EarlyStoppingListener>(rule, calculator);
  net.addListener(first);
  net.fit(batches, 3);
  net.removeListener(*first);
  const auto second =
      std::make_shared<EarlyStoppingListener>(rule, calculator, first->state(), std::move(first->best()));
  net.addListener(second);
  net.fit(batches, 100);
  EXPECT_THAT(first->scores(), ElementsAre(5, 3, 4));
  EXPECT_THAT(second->scores(), ElementsAre(3.5, 6));
  EXPECT_EQ(second->state().bestEpoch, 1);
  EXPECT_TRUE(second->best().value().params().equals(afterTwo.params()));

  net.fit(batches, 1);
  EXPECT_THAT(second->scores(), ElementsAre(3.5, 6, 1));
}

TEST(EarlyStop, ScoresAnEpochThatAnotherListenerStopped) {
  const auto listener = std::make_shared<StopAtEvent>();
  listener->stopAt = 0;
  data::ListDataSetIterator batches(batch(), 3);
  ComputationGraph net(perceptron());
  net.addListener(listener);
  const EarlyStoppingResult result = fitWithEarlyStopping(net, batches, [](const ComputationGraph&) { return 1.0; });
  EXPECT_EQ(result.reason, EarlyStoppingResult::Reason::Stopped);
  EXPECT_EQ(result.bestModel.progress(), (Progress{1, 0, 1}));
}

/// Expects `diverge` to throw and change nothing, so that the network then trains as one that it never touched.
void expectNoTrace(ComputationGraph& net, const data::DataSet& good, const std::function<void()>& diverge) {
  net.fit(good);
  ComputationGraph untouched = net.clone();
  EXPECT_THAT(errorOf<NumericError>(diverge), HasSubstr(str("at iteration ", untouched.progress().iteration)));
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(net.params().equals(untouched.params()));
    EXPECT_TRUE(net.updaterState().equals(untouched.updaterState()));
    EXPECT_EQ(net.progress(), untouched.progress());
    EXPECT_EQ(net.score(), untouched.score());
    net.fit(good);
    untouched.fit(good);
  }
}

TEST(Divergence, LeavesTheNetworkAsItWas) {
  const data::DataSet good = batch(40);
  // The features are finite, so that the running statistics would move if they were let.
  const data::DataSet bad{good.features + 1, good.labels * NAN};
  for (const DataType dtype : {DataType::Float64, DataType::Float32, DataType::Float16}) {
    for (const int64_t microBatches : {1, 2}) {
      SCOPED_TRACE(str(dtype, " in ", microBatches));
      GraphBuilder start = builder().dataType(dtype).updater(Adam(0.01)).l2(0.01);
      start.addLayer("code", AutoEncoder().nOut(64)).addLayer(BatchNorm()).addLayer(Centering());
      ComputationGraph net(perceptron(start));
      net.setAccumulation(microBatches);
      data::ListDataSetIterator batches(bad, 20);
      expectNoTrace(net, good, [&] { net.fit(bad); });
      expectNoTrace(net, good, [&] { net.fit(batches); });
      expectNoTrace(net, good, [&] { net.pretrainLayer("code", data::DataSet{good.features * NAN}); });
      expectNoTrace(net, good, [&] {
        EXPECT_THROW(net.computeGradientAndScore(bad), NumericError);
        net.applyGradient();
      });
    }
  }
}

TEST(Divergence, ThroughAPenaltyAloneIsCaughtToo) {
  ComputationGraph net(perceptron(builder().updater(Adam()).l2(1)));
  net.setParam("hidden_W", nd::full({4, 5}, 1e200, DataType::Float64));
  const Tensor before = net.params();
  EXPECT_THAT(errorOf<NumericError>([&] { net.fit(batch()); }), HasSubstr("the score is inf"));
  EXPECT_TRUE(net.params().equals(before));
}

TEST(Divergence, UnderTruncatedBpttKeepsTheSegmentsBeforeIt) {
  const GraphConfig config =
      perceptron(builder(InputType::recurrent(4)).updater(Adam(0.05)).tbpttLength(2).addLayer(RunningTotal()));
  const data::DataSet sequences{noise({3, 4, 4}), classes({3, 3, 4})};
  sequences.features.select(2, 3).assign(NAN);
  ComputationGraph net(config);
  EXPECT_THAT(errorOf<NumericError>([&] { net.fit(sequences); }), HasSubstr("at iteration 1"));

  ComputationGraph firstSegment(config);
  firstSegment.fit(data::DataSet{sequences.features.slice(2, 0, 2), sequences.labels.slice(2, 0, 2)});
  EXPECT_TRUE(net.params().equals(firstSegment.params()));
  EXPECT_TRUE(net.updaterState().equals(firstSegment.updaterState()));
  EXPECT_EQ(net.progress(), firstSegment.progress());
}

TEST(Divergence, AfterWhichANewGradientCanBeApplied) {
  ComputationGraph net(perceptron(builder().updater(NoOp()).addLayer("centre", Centering())));
  const Tensor before = net.params();
  EXPECT_THROW(net.computeGradientAndScore(data::DataSet{batch().features * NAN, batch().labels}), NumericError);
  net.setGradient(nd::onesLike(before));
  net.applyGradient();
  EXPECT_TRUE(net.params().slice(0, 0, 4).equals(before.slice(0, 0, 4)));
  EXPECT_TRUE(net.params().slice(0, 4).equals(before.slice(0, 4) - 1));
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
