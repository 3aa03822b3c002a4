#include "dl4cpp/nn/listeners.h"

#include <cmath>
#include <ostream>

#include "dl4cpp/nn/computation_graph.h"

namespace dl4cpp::nn {
namespace {

int64_t checkedInterval(int64_t every) {
  if (every < 1) throw InputError(str("a listener's interval must be at least 1, but is ", every, '.'));
  return every;
}

std::string describe(const Step& step) {
  return str("iteration ", step.iteration, ": score ", static_cast<float>(step.score));
}

}  // namespace

ScoreIterationListener::ScoreIterationListener(std::ostream& out, int64_t every)
    : out_(out), every_(checkedInterval(every)) {}

void ScoreIterationListener::iterationDone(ComputationGraph& /*net*/, const Step& step) {
  if (step.iteration % every_ == 0) out_ << describe(step) << '\n' << std::flush;
}

PerformanceListener::PerformanceListener(std::ostream& out, int64_t every)
    : out_(out), every_(checkedInterval(every)) {}

void PerformanceListener::iterationDone(ComputationGraph& /*net*/, const Step& step) {
  if (step.endsBatch) examples_ += step.examples;
  if ((step.iteration + 1) % every_ != 0) return;
  const auto now = std::chrono::steady_clock::now();
  const double rate = static_cast<double>(examples_) / std::chrono::duration<double>(now - since_).count();
  out_ << str(describe(step), ", ", std::llround(rate), " examples/s\n") << std::flush;
  examples_ = 0;
  since_ = now;
}

EpochListener::EpochListener(std::function<void(ComputationGraph&)> action, int64_t every)
    : action_(std::move(action)), every_(checkedInterval(every)) {}

void EpochListener::onEpochEnd(ComputationGraph& net) {
  if (net.progress().epoch % every_ == 0) action_(net);
}

}  // namespace dl4cpp::nn
