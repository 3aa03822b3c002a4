// What the user's own columns do to a model: how much it needs each, and at which of their values it is weak.

#include <algorithm>
#include <cmath>

#include "assess/parts.h"
#include "dl4cpp/nd/ops.h"
#include "metrics/arithmetic.h"
#include "metrics/top_k.h"
#include "report/format.h"
#include "report/quotes.h"

namespace dl4cpp::eval {
namespace {

/// More columns than this are pixels or a spectrum, of which no single one matters.
constexpr size_t kMaxColumns = 200;
constexpr int64_t kMaxRepeats = 5;
constexpr int64_t kEnoughPasses = 4096;
constexpr int64_t kMaxSlices = 10;
constexpr int64_t kMinSlice = 20;
constexpr int64_t kBins = 4;

/// Returns the columns with their features, or nothing if those cannot be told apart in the model's layout.
std::vector<FeatureColumn> columnsOf(const data::Signature& signature, const data::MultiDataSet& sample) {
  std::vector<FeatureColumn> columns = featureColumns(signature);
  const auto isHidden = [&](const FeatureColumn& own) {
    const nd::Tensor& features = sample.features.at(own.input);
    const bool last = features.rank() > 2 && signature.inputs[own.input].layout == data::Layout::ChannelsLast;
    return own.column->width() > 0 && (last || features.rank() < 2 || features.dim(1) != own.features);
  };
  return columns.size() > kMaxColumns || std::ranges::any_of(columns, isHidden) ? std::vector<FeatureColumn>()
                                                                                : columns;
}

/// The columns of text in one input, or an image, move as that whole input.
data::MultiDataSet withShuffled(data::MultiDataSet sample, const data::MultiDataSet& shuffled,
                                const FeatureColumn& own) {
  nd::Tensor& features = sample.features[own.input];
  const int64_t end = own.first + own.column->width();
  if (end > own.first) {
    features = features.dup();
    features.slice(1, own.first, end).assign(shuffled.features[own.input].slice(1, own.first, end));
  } else {
    features = shuffled.features[own.input];
    if (!sample.featuresMasks.empty()) sample.featuresMasks[own.input] = shuffled.featuresMasks[own.input];
  }
  return sample;
}

/// Some examples that share a value of one column.
struct Group {
  std::string column;
  std::string values;
  std::vector<int64_t> examples;
};

/// A number with few values has a group for each, and any other has one for each quarter of its examples.
void addGroupsOfNumbers(std::vector<Group>& groups, const std::string& name,
                        const std::vector<std::pair<double, int64_t>>& sorted) {
  const int64_t count = std::ssize(sorted);
  for (int64_t start = 0, end = 0; start < count; start = end) {
    end = std::min(count, start + (count + kBins - 1) / kBins);
    const double last = sorted[end - 1].first;
    const auto isLast = [&](const auto& entry) { return entry.first == last; };
    const int64_t firstOfLast = std::ranges::find_if(sorted, isLast) - sorted.begin();
    const int64_t tied = std::ranges::count_if(sorted, isLast);
    end = firstOfLast > start && tied * kBins >= count ? firstOfLast : firstOfLast + tied;

    const std::string low = amountText(sorted[start].first);
    const std::string high = amountText(sorted[end - 1].first);
    groups.push_back({name, low == high ? low : str(low, " to ", high)});
    for (int64_t i = start; i < end; ++i) groups.back().examples.push_back(sorted[i].second);
  }
}

std::vector<Group> groupsOf(const data::Preprocessing& preprocessing, const data::MultiDataSet& sample) {
  std::map<std::pair<std::string, std::string>, std::vector<int64_t>> named;
  const std::optional<data::Column>& series = preprocessing.signature().sequence;
  for (int64_t i = 0; series && preprocessing.signature().window && i < sample.metadata.size(); ++i) {
    named[{series->name, sample.metadata[i].sequence}].push_back(i);
  }
  std::vector<Group> groups;
  std::map<size_t, CellReader> readers;
  for (const FeatureColumn& own : columnsOf(preprocessing.signature(), sample)) {
    if (sample.features[own.input].rank() != 2 || !(own.column->isNumber() || own.column->isCategory())) continue;
    const CellReader& cells =
        readers.try_emplace(own.input, preprocessing, sample.features[own.input], own.input).first->second;
    std::vector<std::pair<double, int64_t>> numbers;
    for (int64_t i = 0; i < sample.numExamples(); ++i) {
      if (const std::optional<double> number = cells.number(own, i)) {
        numbers.emplace_back(*number, i);
      } else {
        named[{own.column->name, cells.text(own, i)}].push_back(i);
      }
    }
    std::ranges::sort(numbers);
    addGroupsOfNumbers(groups, own.column->name, numbers);
  }
  for (auto& [key, examples] : named) groups.push_back({key.first, key.second, std::move(examples)});
  std::erase_if(groups, [](const Group& group) { return std::ssize(group.examples) < kMinSlice; });
  return groups;
}

}  // namespace

void addImportance(Assessment& assessment, const Subject& subject, const data::MultiDataSet& sample, int64_t passes) {
  std::vector<FeatureColumn> columns;
  std::vector<std::string> names;
  for (const FeatureColumn& own : columnsOf(subject.preprocessing.signature(), sample)) {
    if (own.column->width() == 0 && !columns.empty() && columns.back().input == own.input) {
      names.back() += " + " + own.column->name;
      continue;
    }
    columns.push_back(own);
    names.push_back(own.column->name);
  }
  if (columns.size() < 2) return;

  const int64_t each = std::clamp(passes / std::ssize(columns) / kRowsAtOnce * kRowsAtOnce, kRowsAtOnce, kEnoughPasses);
  const int64_t count = std::min(each, sample.numExamples());
  const int64_t repeats = std::min(each / count, kMaxRepeats);
  const data::MultiDataSet chosen = sample.shuffled(0).getRange(0, count);
  const auto errorOn = [&](const data::MultiDataSet& rows) {
    return subject.outcomesOn(rows).value(assessment.errorMetric);
  };

  const double before = errorOn(chosen);
  for (const std::string& name : names) assessment.importance.push_back({name, 0});
  for (int64_t repeat = 1; repeat <= repeats; ++repeat) {
    const data::MultiDataSet shuffled = chosen.shuffled(repeat);
    for (size_t i = 0; i < columns.size(); ++i) {
      assessment.importance[i].increase +=
          (errorOn(withShuffled(chosen, shuffled, columns[i])) - before) / static_cast<double>(repeats);
    }
  }
  std::erase_if(assessment.importance, [](const auto& entry) { return !std::isfinite(entry.increase); });
  std::ranges::stable_sort(assessment.importance, std::greater(), &Assessment::Importance::increase);
}

void addSlices(Assessment& assessment, const Subject& subject, const data::MultiDataSet& sample,
               const Outcomes& outcomes) {
  const auto term = assessment.errorMetric == Metric::Mae ? &Outcomes::Example::right : &Outcomes::Example::loss;
  std::vector<double> errors;
  for (const Outcomes::Example& example : outcomes.examples()) errors.push_back(ratio(example.*term, example.answers));
  const double mean = meanOfDefined(std::ssize(errors), [&](int64_t i) { return errors[i]; });
  const double variance = meanOfDefined(std::ssize(errors), [&](int64_t i) { return std::pow(errors[i] - mean, 2); });

  // Of m groups that differ by chance, the worst lies about sqrt(2 ln m) standard errors out. One must lie further.
  const std::vector<Group> groups = groupsOf(subject.preprocessing, sample);
  const double bar = std::sqrt(2 * std::log(100 * static_cast<double>(groups.size() + 1)));
  for (const auto& [column, values, examples] : groups) {
    const int64_t count = std::ssize(examples);
    const double own = meanOfDefined(count, [&](int64_t i) { return errors[examples[i]]; });
    // Errors have long tails, so a group's own variance counts if it is larger: one wild example makes no weak slice.
    const double spread = meanOfDefined(count, [&](int64_t i) { return std::pow(errors[examples[i]] - own, 2); });
    if (!(own - mean > bar * std::sqrt(std::max(variance, spread) / static_cast<double>(count)))) continue;
    assessment.slices.push_back({column, values, count, assessment.errorMetric == Metric::Rmse ? std::sqrt(own) : own});
  }
  assessment.slices = topK(std::move(assessment.slices), kMaxSlices,
                           [](const Assessment::Slice& slice) { return std::pair(-slice.error, slice.column); });
}

}  // namespace dl4cpp::eval
