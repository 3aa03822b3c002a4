// How time and memory grow: with the batch, with the depth, and over many steps on batches of random shapes.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "dl4cpp/nd/random.h"
#include "dl4cpp/nn/nn.h"

using namespace dl4cpp;

namespace {

double millisecondsToFit(nn::ComputationGraph& net, const data::DataSet& batch) {
  const auto start = std::chrono::steady_clock::now();
  net.fit(batch);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

long peakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

/// Each batch is fitted twice. The second time its plan is always at hand, which shows what the first spent compiling.
void fitRandomShapes(int64_t maxExamples, int64_t maxSteps) {
  constexpr int64_t kWidth = 64;
  nn::ComputationGraph net(nn::GraphBuilder()
                               .updater(nn::Adam())
                               .addInput("in", nn::InputType::recurrent(kWidth))
                               .addLayer(nn::LSTM().nOut(kWidth))
                               .addLayer(nn::RnnOutput(nn::Loss::MSE).nOut(kWidth))
                               .build());
  const nd::Tensor values = nd::Random(1).normal({maxExamples * kWidth * maxSteps});
  std::mt19937 engine(1);
  std::printf("\n1 to %ld examples of 1 to %ld steps:\n", maxExamples, maxSteps);
  for (int period = 1; period <= 5; ++period) {
    double first = 0;
    double second = 0;
    for (int step = 0; step < 2000; ++step) {
      const int64_t examples = std::uniform_int_distribution<int64_t>(1, maxExamples)(engine);
      const int64_t steps = std::uniform_int_distribution<int64_t>(1, maxSteps)(engine);
      const nd::Tensor x = values.slice(0, 0, examples * kWidth * steps).reshape({examples, kWidth, steps});
      first += millisecondsToFit(net, {x, x});
      second += millisecondsToFit(net, {x, x});
    }
    std::printf("  to step %5d: %.2f times the time with no compiling, peak %ld MB\n", 2000 * period, first / second,
                peakMegabytes());
  }
}

nn::GraphConfig convolutions(int depth) {
  nn::GraphBuilder builder;
  builder.updater(nn::Adam()).convolutionMode(nn::ConvolutionMode::Same);
  builder.addInput("in", nn::InputType::convolutional(16, 16, 32));
  for (int block = 0; block < depth; ++block) {
    builder.addLayer(nn::Conv2D().kernelSize(3).nOut(32)).addLayer(nn::BatchNorm().activation(nn::Activation::Relu));
  }
  return builder.addLayer(nn::GlobalPooling()).addLayer(nn::Output(nn::Loss::MSE).nOut(1)).build();
}

struct Workload {
  Workload(int64_t examples, int depth)
      : net(convolutions(depth)),
        batch{nd::Random(1).normal({examples, 32, 16, 16}), nd::Random(2).normal({examples, 1})} {}

  /// The mean of some steps, after one that warms the caches.
  double milliseconds(int steps) {
    net.fit(batch);
    double total = 0;
    for (int step = 0; step < steps; ++step) total += millisecondsToFit(net, batch);
    return total / steps;
  }

  double bytes() const { return static_cast<double>(net.workingBytes(batch)); }

  nn::ComputationGraph net;
  data::DataSet batch;
};

/// The two take turns, so that a busy spell of the machine slows both.
void printGrowth(const char* what, int64_t examples, int depth) {
  Workload small(32, 4);
  Workload large(examples, depth);
  std::vector<double> ratios(31);
  for (double& ratio : ratios) ratio = large.milliseconds(1) / small.milliseconds(10);
  std::ranges::sort(ratios);
  std::printf("Ten times the %s: %.1f times the time, %.1f times the working memory\n", what, ratios[ratios.size() / 2],
              large.bytes() / small.bytes());
}

}  // namespace

int main() {
  fitRandomShapes(32, 32);
  fitRandomShapes(64, 100);
  printGrowth("batch", 320, 4);
  printGrowth("depth", 32, 40);
}
