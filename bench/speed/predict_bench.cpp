// Times one row of named cells through the penguins model, from the cells to the class name, beside the network alone.
// Run it from the repository's root.

#include <algorithm>
#include <iostream>
#include <thread>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/stopwatch.h"
#include "dl4cpp/run/run.h"

using namespace dl4cpp;

namespace {

constexpr int kRounds = 21;
constexpr int kCalls = 5000;

/// Returns the median over the rounds of the microseconds that a call takes while `threads` threads make calls.
template <class Call>
double microseconds(int threads, const Call& call) {
  std::vector<double> rounds;
  for (int round = 0; round < kRounds; ++round) {
    const Stopwatch clock;
    std::vector<std::jthread> callers(threads);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int i = 0; i < kCalls; ++i) call();
      });
    }
    callers.clear();
    rounds.push_back(1e6 * clock.seconds() / kCalls);
  }
  std::ranges::sort(rounds);
  return rounds[kRounds / 2];
}

data::Rows penguin() {
  return {{{"island", "Dream"},
           {"bill_length_mm", 39.5},
           {"bill_depth_mm", 17.8},
           {"flipper_length_mm", 188},
           {"body_mass_g", 3300},
           {"sex", "female"}}};
}

}  // namespace

int main() {
  const run::Model model = run::train(run::Config::read("configs/penguins.yaml")).model;
  const nn::ComputationGraph& network = *model.network();
  const nd::Tensors features = network.preprocessing()->open(penguin(), {.labels = false}).batches->next().features;
  for (const int threads : {1, nd::threadCount()}) {
    const double whole = microseconds(threads, [&] { return model.predict(penguin())[0].label; });
    const double alone = microseconds(threads, [&] { return network.output(features); });
    std::cout << counted(threads, "thread") << ": " << fixed(whole, 1) << " µs a row, of which the network takes "
              << fixed(alone, 1) << " µs\n";
  }
}
