#include "table/series/seasons.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace dl4cpp::data {
namespace {

using SeriesValues = std::vector<std::vector<double>>;

constexpr int64_t kLongestSeason = 400;
/// A season must explain this share of what a trend leaves, and a longer one so much more than a shorter one.
constexpr double kMinStrength = 0.1;

/// Returns the distances from a centred moving average over `season` steps.
std::vector<double> withoutTrend(const std::vector<double>& values, int64_t season) {
  std::vector<double> sums(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  const int64_t half = season / 2;
  std::vector<double> rest;
  for (int64_t at = half; at + half < std::ssize(values); ++at) {
    const double ends = season % 2 == 0 ? (values[at - half] + values[at + half]) / 2 : 0;
    rest.push_back(values[at] - (sums[at + half + 1] - sums[at - half] - ends) / static_cast<double>(season));
  }
  return rest;
}

/// Returns the share of the detrended variance that the mean of each phase explains (adjusted R²), over the series that
/// have the season `cycles` times.
double strengthOf(const SeriesValues& series, int64_t season, double cycles) {
  double total = 0;
  int64_t count = 0;
  for (const std::vector<double>& values : series) {
    if (static_cast<double>(values.size()) < cycles * static_cast<double>(season)) continue;
    const std::vector<double> rest = withoutTrend(values, season);
    const auto size = static_cast<double>(rest.size());
    const double mean = std::reduce(rest.begin(), rest.end()) / size;
    double all = 0;
    double explained = 0;
    for (size_t phase = 0; phase < static_cast<size_t>(season); ++phase) {
      double sum = 0;
      int64_t times = 0;
      for (size_t at = phase; at < rest.size(); at += season, ++times) {
        sum += rest[at] - mean;
        all += (rest[at] - mean) * (rest[at] - mean);
      }
      explained += sum * sum / static_cast<double>(times);
    }
    if (all <= 1e-18 * values.back() * values.back() * size || std::ssize(rest) <= season) continue;
    total += 1 - (1 - explained / all) * (size - 1) / (size - static_cast<double>(season));
    ++count;
  }
  return count == 0 ? 0 : total / static_cast<double>(count);
}

}  // namespace

bool isMultiplicative(const SeriesValues& series, int64_t span) {
  // Over blocks of the series, ln(mean change) has a slope of 1 in ln(level) if they are, and of 0 if they are not.
  std::vector<std::pair<double, double>> blocks;
  for (const std::vector<double>& values : series) {
    if (std::ranges::any_of(values, [](double value) { return value <= 0; })) return false;
    for (int64_t end = std::ssize(values); end >= span; end -= span) {
      const std::span<const double> block(values.data() + end - span, span);
      double change = 0;
      for (size_t i = 1; i < block.size(); ++i) change += std::abs(block[i] - block[i - 1]);
      if (change > 0) blocks.emplace_back(std::log(std::reduce(block.begin(), block.end())), std::log(change));
    }
  }
  const auto count = static_cast<double>(blocks.size());
  double meanX = 0;
  double meanY = 0;
  for (const auto& [x, y] : blocks) {
    meanX += x / count;
    meanY += y / count;
  }
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const auto& [x, y] : blocks) {
    xx += (x - meanX) * (x - meanX);
    xy += (x - meanX) * (y - meanY);
    yy += (y - meanY) * (y - meanY);
  }
  // The slope must also lie two standard errors above 0.
  return count >= 4 && xy > 0.5 * xx && xy * xy * (count - 2) > 4 * (xx * yy - xy * xy);
}

int64_t findSeason(const SeriesValues& series, const std::vector<int64_t>& cycles) {
  int64_t best = 1;
  double strongest = 0;
  const auto consider = [&](int64_t season, double strength, double margin) {
    if (strength <= strongest + margin) return;
    best = season;
    strongest = strength;
  };
  for (const int64_t cycle : cycles) consider(cycle, strengthOf(series, cycle, 2.2), kMinStrength);
  if (best > 1) return best;

  // Among hundreds of lengths, one that comes only a few times fits by chance. A multiple fits as well as the season.
  size_t steps = 0;
  for (const std::vector<double>& values : series) steps += values.size();
  for (int64_t season = 2; season <= kLongestSeason; ++season) {
    const double chance = std::sqrt(static_cast<double>(season) / static_cast<double>(steps));
    const double strength = strengthOf(series, season, 4);
    if (strength > 2 * kMinStrength + chance) consider(season, strength, 2 * season < 3 * best ? 0 : kMinStrength);
  }
  return best;
}

}  // namespace dl4cpp::data
