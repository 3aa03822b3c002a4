#include "dl4cpp/eval/calibration.h"

#include "metrics/arithmetic.h"
#include "metrics/rows.h"
#include "metrics/saving.h"

namespace dl4cpp::eval {
namespace {

constexpr int64_t kMaxBins = 1000;
constexpr int64_t kMaxBinsInAll = 10'000'000;

double surpriseAt(double probability) {
  return -std::log(std::max(probability, std::numeric_limits<double>::epsilon()));
}

}  // namespace

EvaluationCalibration::EvaluationCalibration(std::vector<std::string> names, CalibrationOptions options)
    : Evaluator(options.multiLabel ? Reading::Labels : Reading::Classes, std::move(names)), options_(options) {
  if (options.bins < 1 || options.bins > kMaxBins) {
    throw InputError(str("evaluation: bins must be from 1 to ", kMaxBins, ", but is ", options.bins));
  }
  EvaluationCalibration::resize(this->names().size());
}

void EvaluationCalibration::resize(size_t count) {
  if (count * options_.bins > kMaxBinsInAll) {
    throw InputError(str("evaluation: ", options_.bins, " bins for each of ", count, " classes are more than ",
                         kMaxBinsInAll, " in all"));
  }
  bins_.resize((count + 1) * options_.bins);
}

std::vector<ReliabilityBin> EvaluationCalibration::diagram(size_t index) const {
  std::vector<ReliabilityBin> diagram;
  const double bins = options_.bins;
  for (int64_t i = 0; i < options_.bins && probabilities_; ++i) {
    const Bin& bin = bins_[index * options_.bins + i];
    if (bin.count == 0) continue;
    diagram.push_back(
        {i / bins, (i + 1) / bins, bin.count, bin.probabilitySum / bin.count, share(bin.positives, bin.count)});
  }
  return diagram;
}

std::vector<ReliabilityBin> EvaluationCalibration::reliability(int64_t index) const { return diagram(checked(index)); }

std::vector<ReliabilityBin> EvaluationCalibration::reliability() const { return diagram(names().size()); }

double EvaluationCalibration::perAnswer(double sum) const {
  double answers = 0;
  for (const ReliabilityBin& bin : reliability()) answers += bin.count;
  return ratio(sum, answers);
}

double EvaluationCalibration::expectedCalibrationError() const {
  double gaps = 0;
  for (const ReliabilityBin& bin : reliability()) gaps += bin.count * std::abs(bin.meanProbability - bin.frequency);
  return perAnswer(gaps);
}

double EvaluationCalibration::brierScore() const { return perAnswer(squaredError_) / (twoClasses() ? 2 : 1); }

double EvaluationCalibration::logLoss() const { return perAnswer(surprise_); }

void EvaluationCalibration::addTo(size_t diagram, double probability, bool positive) {
  const double place = probability * options_.bins;
  const int64_t index = place <= 1 ? 0 : static_cast<int64_t>(std::ceil(place)) - 1;
  bins_[diagram * options_.bins + index].add({1, positive, probability});
}

void EvaluationCalibration::add(const Row& row) {
  const int64_t predicted = options_.multiLabel ? -1 : predictedClass(row);
  forEachAnswer(row, options_.multiLabel, [&](int64_t index, double probability, bool positive) {
    if (probability < 0 || probability > 1) {
      probabilities_ = false;
      return;
    }
    addTo(index, probability, positive);
    if (options_.multiLabel || index == predicted) addTo(names().size(), probability, positive);
    squaredError_ += (probability - positive) * (probability - positive);
    if (options_.multiLabel || positive) surprise_ += surpriseAt(positive ? probability : 1 - probability);
  });
}

void EvaluationCalibration::addAll(const Evaluator& other) {
  const auto& from = static_cast<const EvaluationCalibration&>(other);
  for (size_t i = 0; i < bins_.size(); ++i) bins_[i].add(from.bins_[i]);
  squaredError_ += from.squaredError_;
  surprise_ += from.surprise_;
  probabilities_ = probabilities_ && from.probabilities_;
}

bool EvaluationCalibration::countsEqual(const Evaluator& other) const {
  const auto& that = static_cast<const EvaluationCalibration&>(other);
  const auto sameBin = [](const Bin& a, const Bin& b) {
    return a.count == b.count && a.positives == b.positives && sameSum(a.probabilitySum, b.probabilitySum);
  };
  return probabilities_ == that.probabilities_ && sameSum(squaredError_, that.squaredError_) &&
         sameSum(surprise_, that.surprise_) && std::ranges::equal(bins_, that.bins_, sameBin);
}

Node EvaluationCalibration::settings() const {
  return Node::map({{"type", "calibration"}, {"multi_label", options_.multiLabel}, {"bins", options_.bins}});
}

Node EvaluationCalibration::save() const {
  std::string table;
  for (const Bin& bin : bins_) pack(table, bin.count, bin.positives, bin.probabilitySum);
  return Node::map(
      {{"bins", table}, {"squared_error", squaredError_}, {"surprise", surprise_}, {"probabilities", probabilities_}});
}

void EvaluationCalibration::load(const Node& counts) {
  Unpacker table(counts.at("bins"));
  for (Bin& bin : bins_) {
    bin.count = table.count(kMaxCounted);
    bin.positives = table.count(bin.count);
    bin.probabilitySum = table.number();
  }
  squaredError_ = counts.at("squared_error").asDouble();
  surprise_ = counts.at("surprise").asDouble();
  probabilities_ = counts.at("probabilities").asBool();
}

}  // namespace dl4cpp::eval
