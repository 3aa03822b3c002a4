#pragma once

#include <map>
#include <optional>
#include <span>

#include "dl4cpp/nn/handle.h"

namespace dl4cpp::nn {

/// How far training has come. Iterations and epochs count from 0.
struct Clock {
  int64_t iteration = 0;
  int64_t epoch = 0;
  double share =
      0;  ///< In `fit` over epochs, this share of the way to its last epoch's end is done. Otherwise it is 0.
  /// Each epoch that has ended has a score here: that of validation if one was given, and else that of training.
  std::span<const double> epochScores;
};

/// The base of schedules. To write your own, implement `at` and `fields`, and add it to the registry.
class ScheduleFunction {
 public:
  virtual ~ScheduleFunction() = default;

  virtual double at(Clock clock) const = 0;
  virtual void fields(Fields& /*f*/) {}
  virtual void check() const {}

  static Registry<ScheduleFunction>& registry();
};

/// What a schedule counts.
enum class Per : uint8_t { Iteration, Epoch };
std::vector<std::string> enumNames(Per);

/// A number that may change as training goes on. A plain number is one that does not. Below, i is the count.
class Schedule : public Handle<ScheduleFunction> {
 public:
  using Handle::Handle;
  Schedule(double value = 0);

  /// Gives the entry with the largest key that is at most i.
  static Schedule map(const std::map<int64_t, double>& values, Per per = Per::Iteration);
  /// initial gamma^i
  static Schedule exponential(double initial, double gamma, Per per = Per::Iteration);
  /// initial / (1 + gamma i)^power
  static Schedule inverse(double initial, double gamma, double power, Per per = Per::Iteration);
  /// initial decayRate^floor(i / step)
  static Schedule step(double initial, double decayRate, double step, Per per = Per::Iteration);
  /// initial / (1 + exp(-gamma (i - step)))
  static Schedule sigmoid(double initial, double gamma, double step, Per per = Per::Iteration);
  /// initial (1 + i / length)^power, and 0 from `length` on. The plus is DL4J's.
  static Schedule poly(double initial, double power, int64_t length, Per per = Per::Iteration);
  /// base min(1, (iteration + 1) / iterations)
  static Schedule ramp(Schedule base, int64_t iterations);
  /// Goes from `initial` to `max` and back, then decays by `annealingDecay` a step. It repeats every `length` steps.
  static Schedule cycle(double initial, double max, int64_t length, int64_t annealingLength, double annealingDecay,
                        Per per = Per::Iteration);
  /// Rises linearly to `max` over `warmUp` steps, then falls along half a cosine to `min` at step `length`.
  static Schedule cosine(double max, int64_t length, int64_t warmUp = 0, double min = 0, Per per = Per::Iteration);
  /// Rises from max / 25 to `max` in the share `warmUp` of training, and falls to 0 in the rest, each along half a
  /// cosine. Training lasts `length` iterations, or by default until the last epoch of the call of `fit`.
  static Schedule oneCycle(double max, double warmUp = 0.25, std::optional<int64_t> length = {});
  /// end + (initial - end) (1 - i / length)^power, and `end` from `length` on
  static Schedule polynomialDecay(double initial, double end, double power, int64_t length, Per per = Per::Iteration);
  /// Goes linearly from `initial` to the first value of `next`, which starts after `iterations`.
  static Schedule warmUp(double initial, int64_t iterations, Schedule next);
  /// Multiplies `initial` by `factor`, down to `min`, whenever more than `patience` epochs in a row have not improved
  /// on the best of `Clock::epochScores`.
  static Schedule plateau(double initial, double factor = 0.1, int64_t patience = 10, double min = 0);

  double at(Clock clock) const { return (*this)->at(clock); }
  /// Gives the value, if it is a plain number.
  std::optional<double> constant() const;
};

}  // namespace dl4cpp::nn

/// A config gives a number, or `{type: step, initial: 0.1, decay_rate: 0.5, step: 10, per: epoch}`.
template <>
struct dl4cpp::Codec<dl4cpp::nn::Schedule> {
  static void read(const Node& node, nn::Schedule& schedule);
  static Node write(const nn::Schedule& schedule);
  static void validate(const nn::Schedule& schedule);
  static Node schema();
};
