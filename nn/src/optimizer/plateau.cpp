#include <algorithm>
#include <cmath>

#include "dl4cpp/nn/schedule.h"

namespace dl4cpp::nn {
namespace {

/// It keeps no state but goes through the scores again, so a network that was saved resumes exactly.
struct Plateau final : ScheduleFunction {
  double at(Clock clock) const override {
    double value = initial;
    std::optional<double> best;
    int64_t waited = 0;
    for (const double score : clock.epochScores) {
      if (!best || score < *best - std::abs(*best) * threshold) {
        best = score;
        waited = 0;
      } else if (++waited > patience) {
        value = std::max(value * factor, min);
        waited = 0;
      }
    }
    return value;
  }

  void fields(Fields& f) override {
    f("initial", initial, "The first value.").required().atLeast(0);
    f("factor", factor, "What each reduction multiplies it by.").above(0).below(1);
    f("patience", patience, "How many epochs in a row may fail to improve before a reduction.").atLeast(0);
    f("threshold", threshold, "An improvement is more than this share of the best score.").atLeast(0).below(1);
    f("min", min, "The lowest value.").atLeast(0);
  }

  double initial = 0;
  double factor = 0.1;
  int64_t patience = 10;
  double threshold = 1e-4;
  double min = 0;
};

const bool kHasPlateau = ScheduleFunction::registry().add<Plateau>(
    "plateau", "Falls by a factor whenever the epochs' scores stop improving.");

}  // namespace

Schedule Schedule::plateau(double initial, double factor, int64_t patience, double min) {
  Plateau plateau;
  plateau.initial = initial;
  plateau.factor = factor;
  plateau.patience = patience;
  plateau.min = min;
  validate(plateau);
  return plateau;
}

}  // namespace dl4cpp::nn
