#include <algorithm>
#include <cmath>
#include <span>

#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "signature/compiled.h"
#include "table/series/calendar.h"

namespace dl4cpp::data {
namespace {

constexpr double kEvenOdds = 0.5;
constexpr int kFloat64Digits = 17;
constexpr int kFloat32Digits = 9;

void softmax(std::span<double> values) {
  const double largest = *std::ranges::max_element(values);
  double sum = 0;
  for (double& value : values) sum += value = std::exp(value - largest);
  for (double& value : values) value /= sum;
}

/// Turns the units of one output into an Answer.
class AnswerMaker {
 public:
  AnswerMaker(const CompiledSignature& compiled, size_t output, const OutputInfo& info, int64_t units)
      : info_(info),
        output_(compiled.output(output)),
        logUnits_(logUnitsOf(output_)),
        scaling_(compiled.outputScaling(output)),
        logits_(compiled.logits(output)),
        threshold_(compiled.output(output).threshold.value_or(kEvenOdds)) {
    const bool twoClasses = info.task == Task::Classification && info.names.size() == 2;
    if (units != std::ssize(info.names) && !(twoClasses && units == 1)) {
      throw InputError({.name = "outputs.classes"},
                       str("the model's output has ", units, " units, but its signature names ", info.names.size(),
                           info.task == Task::Regression ? " amounts." : " classes."));
    }
    const int64_t scalings = std::ssize(scaling_.center);
    if ((scalings > 1 && scalings != units) || std::ssize(scaling_.scale) != scalings) {
      throw InputError({.name = "outputs.scaling"},
                       str("the model's output has ", units, " units, but its scaling has ", scalings, "."));
    }
    if (twoClasses && threshold_ != kEvenOdds) positive_ = compiled.positiveClass(output);
  }

  bool isScaled() const { return !scaling_.empty(); }

  /// Scaled amounts go back to their units in float64. Where they lie far from zero, as timestamps do, the digits that
  /// they all share come on top of float32's.
  int scaledDigits() const {
    double distance = 1;
    for (size_t i = 0; i < scaling_.center.size(); ++i) {
      distance = std::max(distance, std::abs(scaling_.center[i] * scaling_.scale[i]));
    }
    return static_cast<int>(std::min<double>(kFloat32Digits + std::ceil(std::log10(distance)), kFloat64Digits));
  }

  /// A logit of minus infinity rules its class out, as long as another is left.
  bool canAnswer(const std::vector<double>& values) const {
    const auto isFinite = [](double value) { return std::isfinite(value); };
    const auto isUsable = [&](double value) { return isFinite(value) || (logits_ && value < 0); };
    return std::ranges::all_of(values, isUsable) && std::ranges::any_of(values, isFinite);
  }

  void fill(Answer& answer, std::vector<double> values) const {
    if (info_.task == Task::Regression) return fillAmounts(answer, std::move(values));
    if (output_.temperature) temper(values);
    if ((logits_ || output_.temperature) && competes(values)) {
      softmax(values);
    } else if (logits_ || output_.temperature) {
      for (double& value : values) value = 1 / (1 + std::exp(-value));
    }
    answer.probabilities = std::move(values);
    if (info_.task == Task::Classification) {
      chooseClass(answer);
      return;
    }
    for (size_t i = 0; i < info_.names.size(); ++i) {
      if (answer.probabilities[i] > threshold_) answer.labels.push_back(info_.names[i]);
    }
  }

 private:
  bool competes(const std::vector<double>& values) const {
    return info_.task == Task::Classification && values.size() > 1;
  }

  /// Leaves logits.
  void temper(std::vector<double>& values) const {
    for (double& value : values) {
      if (!logits_) value = std::log(value) - (competes(values) ? 0 : std::log1p(-value));
      value /= *output_.temperature;
    }
  }

  void fillAmounts(Answer& answer, std::vector<double> values) const {
    const size_t count = info_.names.size();
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t unit = i % count;
      double& value = values[i];
      if (isScaled()) {
        const size_t pair = std::min(unit, scaling_.center.size() - 1);
        value = (value + scaling_.center[pair] * scaling_.scale[pair]) * (1 / scaling_.scale[pair]);
      }
      if (unit < logUnits_.size() && logUnits_[unit] > 0) value = std::sinh(value) * logUnits_[unit];
      if (output_.nonNegative) value = std::max(0.0, value);
    }

    // Quantiles that cross are put in order.
    answer.quantiles.resize(info_.quantiles.size());
    for (size_t unit = 0; !info_.quantiles.empty() && unit < count; ++unit) {
      std::vector<double> own;
      for (size_t at = unit; at < values.size(); at += count) own.push_back(values[at]);
      std::ranges::sort(own);
      for (size_t k = 0; k < own.size(); ++k) answer.quantiles[k].push_back(own[k]);
    }
    const size_t median = std::ranges::find(info_.quantiles, 0.5) - info_.quantiles.begin();
    answer.amounts = info_.quantiles.empty() ? std::move(values) : answer.quantiles[median];
    answer.amount = answer.amounts[0];
  }

  void chooseClass(Answer& answer) const {
    std::vector<double>& probabilities = answer.probabilities;
    if (probabilities.size() < info_.names.size()) probabilities.insert(probabilities.begin(), 1 - probabilities[0]);
    size_t best = std::ranges::max_element(probabilities) - probabilities.begin();
    if (positive_) best = probabilities[*positive_] > threshold_ ? *positive_ : 1 - *positive_;
    answer.label = info_.names[best];
    answer.probability = probabilities[best];
  }

  const OutputInfo& info_;
  const OutputSignature& output_;
  std::vector<double> logUnits_;
  const Scaling& scaling_;
  bool logits_;
  double threshold_;
  std::optional<size_t> positive_;  ///< This is set where a threshold decides instead of the larger probability.
};

/// Returns a mask of [examples, steps], or nothing where no step is hidden.
std::vector<bool> shownSteps(const MultiDataSet& batch, int64_t examples, int64_t steps) {
  for (const nd::Tensor& mask : batch.featuresMasks) {
    if (mask.defined() && mask.shape() == nd::Shape{examples, steps}) return mask.toVector<bool>();
  }
  return {};
}

/// `values` are [examples, units], or [examples, steps, units].
std::vector<Prediction> predictionsOf(const nd::Tensor& values, const MultiDataSet& batch, const AnswerMaker& maker) {
  const std::vector<double> numbers = values.toVector();
  const int64_t units = values.dim(-1);
  const auto row = [&](int64_t index, const Provenance& origin) {
    std::vector<double> result(numbers.begin() + index * units, numbers.begin() + (index + 1) * units);
    if (!maker.canAnswer(result)) {
      throw NumericError({origin.file, origin.line},
                         str("the model's output", origin.index >= 0 ? str(" for example ", origin.index) : "",
                             " is not a finite number. A value of the example may be far larger than those that the "
                             "model was trained on, or the model's training may have diverged."));
    }
    return result;
  };
  const int64_t steps = values.rank() == 3 ? values.dim(1) : 0;
  const std::vector<bool> shown = steps > 0 ? shownSteps(batch, values.dim(0), steps) : std::vector<bool>();
  std::vector<Prediction> predictions(values.dim(0));
  for (int64_t example = 0; example < std::ssize(predictions); ++example) {
    Prediction& prediction = predictions[example];
    if (!batch.metadata.empty()) prediction.origin = batch.metadata[example];
    if (values.rank() == 2) maker.fill(prediction, row(example, prediction.origin));
    for (int64_t step = 0; step < steps; ++step) {
      if (!shown.empty() && !shown[example * steps + step]) continue;
      StepAnswer& answer = prediction.steps.emplace_back();
      answer.step = step;
      maker.fill(answer, row(example * steps + step, prediction.origin));
    }
    if (!prediction.steps.empty())
      static_cast<Answer&>(prediction) = static_cast<const Answer&>(prediction.steps.back());
  }
  return predictions;
}

/// `values` are [examples, units, height, width].
std::vector<Prediction> masksOf(const nd::Tensor& values, const MultiDataSet& batch, bool logits) {
  const nd::Tensor classes =
      values.dim(1) > 1 ? nd::argMax(values, {1}) : nd::greater(values.select(1, 0), logits ? 0 : kEvenOdds);
  std::vector<Prediction> predictions(values.dim(0));
  for (int64_t example = 0; example < values.dim(0); ++example) {
    predictions[example].mask = classes[example].castTo(nd::DataType::UInt8).dup();
    if (!batch.metadata.empty()) predictions[example].origin = batch.metadata[example];
  }
  return predictions;
}

void addTimes(std::vector<Prediction>& predictions, const Signature& signature) {
  if (!signature.window || !signature.calendar) return;
  for (Prediction& prediction : predictions) {
    std::optional<double> time = prediction.origin.time;
    for (int64_t step = 0; time && step < signature.window->horizon; ++step) {
      time = nextTime(*signature.calendar, *time);
      prediction.times.push_back(timeText(*signature.calendar, *time));
    }
  }
}

}  // namespace

Predictions Preprocessing::answers(const MultiDataSet& batch, const nd::Tensors& outputs) const {
  if (compiled_->outputs.empty()) compiled_->task(0);
  if (outputs.size() != compiled_->outputs.size()) {
    throw InputError(
        str("the signature has ", compiled_->outputs.size(), " outputs, but was given ", outputs.size(), "."));
  }
  Predictions predictions;
  for (size_t i = 0; i < batch.features.size(); ++i) {
    if (batch.features[i].rank() == 3 && !compiled_->input(i).tokenizer) predictions.fromSequences_ = true;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Task task = compiled_->task(i);
    nd::Tensor values = outputs[i].rank() == 1 ? outputs[i].expandDims(1) : outputs[i];
    if (values.rank() == 4 && !compiled_->output(i).maskColors.empty()) {
      if (compiled_->outputLayout(i) == Layout::ChannelsLast) values = values.moveAxis(-1, 1);
      predictions.outputs_.push_back(
          {.info = {compiled_, &compiled_->outputs[i]}, .examples = masksOf(values, batch, compiled_->logits(i))});
      continue;
    }
    if (values.rank() < 2 || values.rank() > 3) {
      throw UnsupportedError(
          str("an output of shape ", values.shape(), " has no answer for each example or step. Take it as a tensor."));
    }
    if (values.rank() == 3 && compiled_->outputLayout(i) == Layout::ChannelsFirst) values = values.transpose();
    const int64_t each = std::max<int64_t>(1, std::ssize(compiled_->output(i).quantiles));
    const int64_t units = values.dim(-1) % each == 0 ? values.dim(-1) / each : 0;
    if (units == 0) throw InputError(str("an output of shape ", outputs[i].shape(), " has no units."));

    std::shared_ptr<const OutputInfo> info(compiled_, &compiled_->outputs[i]);
    if (info->names.empty()) {
      const auto numbered = std::make_shared<OutputInfo>(*info);
      numbered->size = units;
      numbered->names = numberedNames(task == Task::Classification && units == 1 ? 2 : units);
      info = numbered;
    }
    const AnswerMaker maker(*compiled_, i, *info, units);
    const int digits = values.dtype() == nd::DataType::Float64 ? kFloat64Digits
                       : maker.isScaled()                      ? maker.scaledDigits()
                                                               : 0;
    predictions.outputs_.push_back({info, values.rank() == 3, digits, predictionsOf(values, batch, maker)});
    addTimes(predictions.outputs_.back().examples, compiled_->signature);
  }
  return predictions;
}

const Predictions::Output& Predictions::outputAt(size_t output) const {
  if (output >= outputs_.size()) throw InputError(str("there is no output ", output, " among ", outputs_.size(), "."));
  return outputs_[output];
}

const Prediction& Predictions::at(int64_t example, size_t output) const {
  const std::vector<Prediction>& examples = outputAt(output).examples;
  if (example < 0 || example >= std::ssize(examples)) {
    throw InputError(str("there is no example ", example, " among ", examples.size(), " predictions."));
  }
  return examples[example];
}

const Prediction& Predictions::at(int64_t example, std::string_view output) const {
  std::vector<std::string> names;
  for (const Output& own : outputs_) {
    if (own.info->name == output) return at(example, names.size());
    names.push_back(own.info->name);
  }
  throw InputError(unknownName("output", output, names));
}

std::vector<Prediction>::const_iterator Predictions::begin() const {
  return outputs_.empty() ? std::vector<Prediction>::const_iterator() : outputs_[0].examples.begin();
}

std::vector<Prediction>::const_iterator Predictions::end() const {
  return outputs_.empty() ? std::vector<Prediction>::const_iterator() : outputs_[0].examples.end();
}

void Predictions::keep(const std::function<std::vector<std::string>(const Provenance&)>& cellsAt) {
  for (int64_t example = 0; example < size(); ++example) {
    Prediction& prediction = outputs_[0].examples[example];
    prediction.kept = cellsAt(prediction.origin);
  }
}

void Predictions::append(Predictions next) {
  if (outputs_.empty()) {
    *this = std::move(next);
    return;
  }
  if (!next.outputs_.empty() && next.outputs_.size() != outputs_.size()) {
    throw InputError(str("predictions of ", next.outputs_.size(), " outputs cannot follow ", outputs_.size(), "."));
  }
  for (size_t i = 0; i < next.outputs_.size(); ++i) {
    std::ranges::move(next.outputs_[i].examples, std::back_inserter(outputs_[i].examples));
  }
}

}  // namespace dl4cpp::data
