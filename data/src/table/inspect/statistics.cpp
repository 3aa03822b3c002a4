#include "table/inspect/statistics.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "normalize/sample.h"
#include "sets/random.h"

namespace dl4cpp::data {
namespace {

using Values = std::vector<double>;
using Pairs = std::vector<std::pair<double, double>>;

/// Fewer rows than this agree by chance.
constexpr size_t kMinRows = 30;
/// A feature restates the label if it leaves no more than this share of the errors or of the variance.
constexpr double kUnexplained = 0.02;
/// An amount often follows a feature closely, so only a rank correlation above this is suspect.
constexpr double kSameRanks = 0.9995;

/// Returns the rows that have both values.
Pairs pairsOf(const Values& first, const Values& second) {
  Pairs pairs;
  for (size_t i = 0; i < first.size(); ++i) {
    if (!std::isnan(first[i]) && !std::isnan(second[i])) pairs.emplace_back(first[i], second[i]);
  }
  return pairs;
}

/// Returns the share of the second values' variance that is left within the groups of the first, which is 1 - η².
double varianceWithin(const Pairs& pairs) {
  std::map<double, std::pair<Moments, double>> groups;
  Moments all;
  for (const auto& [group, value] : pairs) {
    groups[group].first.add(value);
    ++groups[group].second;
    all.add(value);
  }
  if (5 * groups.size() > pairs.size() || all.deviation() == 0) return 1;
  double within = 0;
  for (const auto& entry : groups) within += std::pow(entry.second.first.deviation(), 2) * entry.second.second;
  return within / static_cast<double>(pairs.size()) / std::pow(all.deviation(), 2);
}

/// Returns whether a few first values each go with one class, by Goodman and Kruskal's λ.
bool determineClasses(const Pairs& pairs) {
  std::map<double, int64_t> classes;
  for (const auto& pair : pairs) ++classes[pair.second];
  const size_t maxValues = std::min(4 * classes.size() + 2, pairs.size() / 5);
  std::map<double, std::map<double, int64_t>> table;
  for (const auto& [value, label] : pairs) {
    ++table[value][label];
    if (table.size() > maxValues) return false;
  }
  const auto commonest = [](const std::map<double, int64_t>& counts) {
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->second;
  };
  int64_t errors = std::ssize(pairs);
  for (const auto& entry : table) errors -= commonest(entry.second);
  const int64_t baseline = pairs.empty() ? 0 : std::ssize(pairs) - commonest(classes);
  return baseline >= 10 && static_cast<double>(errors) <= kUnexplained * static_cast<double>(baseline);
}

/// Returns Spearman's correlation, with ties at their mean rank.
double rankCorrelation(const Pairs& pairs) {
  const auto centredRanks = [&](double std::pair<double, double>::* member) {
    Values ranks;
    for (const auto& pair : pairs) ranks.push_back(pair.*member);
    Values sorted = ranks;
    std::ranges::sort(sorted);
    for (double& rank : ranks) {
      const auto ties = std::ranges::equal_range(sorted, rank);
      rank = static_cast<double>((ties.begin() - sorted.begin()) - (sorted.end() - ties.end()));
    }
    return ranks;
  };
  const Values x = centredRanks(&std::pair<double, double>::first);
  const Values y = centredRanks(&std::pair<double, double>::second);
  const auto dot = [](const Values& a, const Values& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  return dot(x, x) * dot(y, y) > 0 ? dot(x, y) / std::sqrt(dot(x, x) * dot(y, y)) : 0;
}

/// Returns the column's values in the order of the key. Rows of one key keep their order.
Pairs inOrderOf(const SampledColumn& key, const SampledColumn& column) {
  Pairs pairs = pairsOf(key.values, column.values);
  std::ranges::stable_sort(pairs, {}, &std::pair<double, double>::first);
  return pairs;
}

double distance(double a, double b, bool categories) { return categories ? (a != b ? 1 : 0) : std::abs(a - b); }

}  // namespace

double SampledColumn::valueOf(std::string_view text) {
  return static_cast<double>(std::hash<std::string_view>()(text) >> 11);
}

Values SampledColumn::present() const {
  Values numbers = values;
  std::erase_if(numbers, [](double value) { return std::isnan(value); });
  return numbers;
}

bool isFlattenedByOutliers(const SampledColumn& column, double deviation) {
  const Values values = column.present();
  const Quantiles quantiles(values);
  const auto dwarfs = [&](double tail, double times) {
    const double low = quantiles.at(tail);
    const double high = quantiles.at(1 - tail);
    if (!(deviation > times * (high - low))) return false;
    // Where most values are a few small counts, the large ones are what the column tells.
    const std::set<double> distinct(values.begin(), values.end());
    return std::distance(distinct.lower_bound(low), distinct.upper_bound(high)) >= 10;
  };
  return dwarfs(0.1, 10) || dwarfs(0.25, 30);
}

bool hasLongTail(const SampledColumn& column) {
  constexpr double kManyTimes = 4;
  std::vector<double> positive = column.present();
  std::erase_if(positive, [](double value) { return value <= 0; });
  const Quantiles quantiles(std::move(positive));
  return quantiles.at(0.99) > kManyTimes * quantiles.at(0.5);
}

bool restates(const SampledColumn& feature, const SampledColumn& label) {
  if (label.values.size() < kMinRows) return false;
  if (!label.isCategory) {
    const Pairs pairs = pairsOf(feature.values, label.values);
    if (pairs.size() < kMinRows) return false;
    return feature.isCategory ? varianceWithin(pairs) < kUnexplained / 10
                              : std::abs(rankCorrelation(pairs)) > kSameRanks;
  }
  // That a value is missing, or is 0, may tell all: only those who left have a leaving date.
  Values filled = feature.values;
  std::ranges::replace_if(filled, [](double value) { return std::isnan(value); }, std::numeric_limits<double>::max());
  Values states = filled;
  std::ranges::replace_if(
      states, [](double value) { return value != 0 && value != std::numeric_limits<double>::max(); }, 1);
  return determineClasses(pairsOf(filled, label.values)) || determineClasses(pairsOf(states, label.values)) ||
         (!feature.isCategory && varianceWithin(pairsOf(label.values, feature.values)) < kUnexplained);
}

bool isClusteredBy(const SampledColumn& column, const SampledColumn& key) {
  // Rows that are neighbours in the file may be alike for that reason alone, as those of a series are.
  Pairs pairs = pairsOf(key.values, column.values);
  Generator(0, Generator::Use::Shuffle).shuffle(pairs);
  std::ranges::stable_sort(pairs, {}, &std::pair<double, double>::first);
  struct Distances {
    double sum = 0;
    double count = 0;
  } within, between;
  for (size_t i = 1; i < pairs.size(); ++i) {
    Distances& distances = pairs[i].first == pairs[i - 1].first ? within : between;
    distances.sum += distance(pairs[i].second, pairs[i - 1].second, column.isCategory);
    ++distances.count;
  }
  return within.count >= 10 && between.count >= 5 && within.sum / within.count < 0.4 * between.sum / between.count;
}

bool driftsWith(const SampledColumn& column, const SampledColumn& time) {
  const Pairs pairs = inOrderOf(time, column);
  if (pairs.size() < kMinRows) return false;
  double neighbours = 0;
  double any = 0;
  std::minstd_rand random;
  for (size_t i = 1; i < pairs.size(); ++i) {
    neighbours += distance(pairs[i].second, pairs[i - 1].second, column.isCategory);
    any += distance(pairs[i].second, pairs[random() % pairs.size()].second, column.isCategory);
  }
  // The second term is about three standard errors of the ratio.
  return neighbours < (0.95 - 3 / std::sqrt(static_cast<double>(pairs.size()))) * any;
}

}  // namespace dl4cpp::data
