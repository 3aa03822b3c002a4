#include <set>

#include "dl4cpp/nn/nn.h"
#include "nn/networks.h"

namespace dl4cpp::nn::testbed {
namespace {

TEST(RepeatedCalls, DrawNewDropoutAndLeaveTrainingAsItIs) {
  ComputationGraph net(perceptron(builder().dropRate(0.5)));
  ComputationGraph untouched = net.clone();
  const std::vector<std::function<double()>> calls{
      [&] { return net.score(batch(), /*training=*/true); },
      [&] { return net.computeGradientAndScore(batch()); },
      [&] { return net.feedForward({batch().features}, {}, /*training=*/true).at("out").toVector()[0]; },
  };
  for (const auto& call : calls) {
    const std::vector draws{call(), call(), call()};
    EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), 3);
    net.setProgress(net.progress());
    EXPECT_EQ((std::vector{call(), call(), call()}), draws);
  }
  net.fit(batch());
  untouched.fit(batch());
  EXPECT_TRUE(net.params().equals(untouched.params()));
}

TEST(RepeatedCalls, FitTrainsAfterAStop) {
  struct Stopper : TrainingListener {
    void iterationDone(ComputationGraph& net, const Step& step) override {
      if (step.iteration == iteration) net.stopFitting();
    }
    int64_t iteration = 0;
  };
  data::ListDataSetIterator three(batch(), 2);
  data::ListDataSetIterator one(batch(), 6);
  // Each case has the step that stops, the data that follow and the progress after one more epoch.
  const std::vector<std::tuple<int64_t, data::ListDataSetIterator*, Progress>> cases{
      {0, &three, {3, 1, 0}}, {2, &three, {6, 2, 0}}, {1, &one, {3, 2, 0}}};
  for (const auto& [iteration, next, expected] : cases) {
    const auto stopper = std::make_shared<Stopper>();
    stopper->iteration = iteration;
    ComputationGraph net(perceptron());
    net.addListener(stopper);
    net.fit(three, 5);
    net.fit(*next, 1);
    EXPECT_EQ(net.progress(), expected) << iteration;
  }
}

}  // namespace
}  // namespace dl4cpp::nn::testbed
