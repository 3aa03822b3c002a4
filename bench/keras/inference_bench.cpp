// Times the inference of a Keras model, and prints the milliseconds of each run as a JSON list.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "dl4cpp/interop/keras.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/npy.h"

using namespace dl4cpp;

namespace {

using Clock = std::chrono::steady_clock;

double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// At least one run.
std::vector<double> timeRuns(const nn::ComputationGraph& net, const nd::Tensor& input, double seconds) {
  std::vector<double> times;
  for (const auto begin = Clock::now(); times.empty() || millisecondsSince(begin) < 1000 * seconds;) {
    const auto start = Clock::now();
    net.outputSingle(input);
    times.push_back(millisecondsSince(start));
  }
  return times;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words, words + count);
  const bool profiles = count == 7 && arguments[6] == "--profile";
  if (count != 6 && !profiles) {
    std::cerr << "Usage: inference_bench MODEL INPUT.npy OUTPUT.npy THREADS SECONDS [--profile]\n";
    return 2;
  }
  nd::setThreadCount(std::stoi(arguments[4]));
  const double seconds = std::stod(arguments[5]);
  const nd::Tensor input = nd::readNpy(arguments[2]);
  auto start = Clock::now();
  const nn::ComputationGraph net = interop::importKeras(arguments[1]);
  const double importing = millisecondsSince(start);
  start = Clock::now();
  net.outputSingle(input);
  const double compiling = millisecondsSince(start);

  timeRuns(net, input, seconds / 5);
  std::vector<double> times = timeRuns(net, input, seconds);
  nd::writeNpy(arguments[3], net.outputSingle(input));
  if (!profiles) {
    std::cout << str(times) << '\n';
    return 0;
  }

  std::ranges::sort(times);
  nd::Profiler profiler;
  const nd::ExecutionScope scope({.profiler = &profiler});
  net.outputSingle(input);
  profiler.reset();
  const size_t runs = timeRuns(net, input, seconds).size();
  std::cout << "Import " << importing << " ms, first run " << compiling << " ms, median " << times[times.size() / 2]
            << " ms. Over " << runs << " more runs:\n"
            << profiler.report();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
