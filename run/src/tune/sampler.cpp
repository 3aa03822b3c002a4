#include "tune/sampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace dl4cpp::run {
namespace {

constexpr size_t kEvenDraws = 8;
constexpr size_t kMaxGood = 20;
constexpr size_t kMaxRest = 400;
constexpr int kCandidates = 12;
/// This is the deviation of the bell around a number.
constexpr double kBandwidth = 0.15;
/// Around a choice, this share goes evenly to all choices.
constexpr double kStray = 0.3;
/// Most changes make a good config worse, so a first draw leaves each key as it is with this probability.
constexpr double kKeep = 0.5;

/// Unlike those of <random>, these draws are the same with every standard library.
double uniform(std::mt19937_64& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

double normal(std::mt19937_64& random) {
  const double radius = std::sqrt(-2 * std::log(1 - uniform(random)));
  return radius * std::cos(2 * std::numbers::pi * uniform(random));
}

double drawNear(double centre, size_t choices, std::mt19937_64& random) {
  if (choices > 0) return uniform(random) < kStray ? uniform(random) : centre;
  const double at = std::abs(centre + kBandwidth * normal(random));
  return std::clamp(at > 1 ? 2 - at : at, 0.0, 1.0);
}

/// Returns the density along one axis of a mixture that has a part around each point, and an even one.
double densityAt(double at, std::span<const Point> points, size_t axis, size_t choices) {
  double sum = 1;
  for (const Point& point : points) {
    if (choices > 0) {
      sum +=
          kStray +
          (choiceAt(at, choices) == choiceAt(point[axis], choices) ? (1 - kStray) * static_cast<double>(choices) : 0);
    } else {
      sum += std::exp(-std::pow((at - point[axis]) / kBandwidth, 2) / 2) / kBandwidth / std::sqrt(2 * std::numbers::pi);
    }
  }
  return sum / static_cast<double>(points.size() + 1);
}

}  // namespace

Point propose(const std::vector<Dimension>& dimensions, const std::vector<Point>& ranked, std::mt19937_64& random) {
  Point best;
  for (const auto& [choices, own] : dimensions) best.push_back(own && uniform(random) < kKeep ? *own : uniform(random));
  if (ranked.size() < kEvenDraws) return best;

  const auto good = std::span(ranked).first(std::min(kMaxGood, ranked.size() / 4));
  const auto rest = std::span(ranked).last(std::min(kMaxRest, ranked.size() - good.size()));
  double bestGain = -HUGE_VAL;
  for (int i = 0; i < kCandidates; ++i) {
    Point candidate = good[random() % good.size()];
    double gain = 0;
    for (size_t axis = 0; axis < dimensions.size(); ++axis) {
      const size_t choices = dimensions[axis].choices;
      const double at = candidate[axis] = drawNear(candidate[axis], choices, random);
      gain += std::log(densityAt(at, good, axis, choices) / densityAt(at, rest, axis, choices));
    }
    if (gain > bestGain) std::tie(best, bestGain) = std::pair(candidate, gain);
  }
  return best;
}

}  // namespace dl4cpp::run
