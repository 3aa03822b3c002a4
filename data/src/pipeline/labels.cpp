#include "pipeline/labels.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/files.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

/// With nothing else to go by, whole numbers with more values than this are amounts.
constexpr size_t kMaxGuessedClasses = 100;

std::optional<int64_t> indexBelow(const std::string& label, int64_t count) {
  const std::optional<double> value = parseNumber(label, '.');
  if (!value || *value < 0 || *value >= static_cast<double>(count)) return std::nullopt;
  const auto index = static_cast<int64_t>(*value);
  return str(index) == label ? std::optional(index) : std::nullopt;
}

std::string layerName(const ModelHints::Output& hint) {
  return hint.name.empty() ? "the output layer" : str("output ", quote(hint.name));
}

Task impliedTask(const LabelEvidence& labels, const ModelHints::Output& hint) {
  if (labels.text) return Task::Classification;
  const bool single = labels.columns == 1;
  const bool forecast = labels.horizon > 1;  // Then several units are steps, and no sign of classes.
  switch (hint.form) {
    case LabelForm::OneHot:
      return single && hint.size == 1 ? Task::Regression : Task::Classification;
    case LabelForm::ClassNumber:
      return Task::Classification;
    case LabelForm::Binary:
      if (labels.fraction) return Task::Regression;  // The labels are probabilities.
      return single ? Task::Classification : Task::MultiLabel;
    case LabelForm::Values:
    case LabelForm::RawValues:
    case LabelForm::Magnitudes:
      if (forecast) return Task::Regression;
      if (single && hint.logits && !labels.fraction) return Task::Classification;
      return (single ? hint.size > 1 && !labels.fraction : labels.oneHot) ? Task::Classification : Task::Regression;
    case LabelForm::Any:
      break;
  }
  if (forecast) return Task::Regression;
  if (!single) return labels.oneHot ? Task::Classification : labels.binary ? Task::MultiLabel : Task::Regression;
  if (labels.fraction || hint.size == 1) return labels.binary ? Task::Classification : Task::Regression;
  return hint.size > 1 || labels.distinct.size() <= kMaxGuessedClasses ? Task::Classification : Task::Regression;
}

}  // namespace

std::string tooManyClasses() {
  return str("there are more than ", kMaxClasses, " classes. If the labels are amounts, use loss: mse.");
}

void LabelEvidence::add(double value) {
  if (count++ == 0) min = max = value;
  min = std::min(min, value);
  max = std::max(max, value);
  binary = binary && (value == 0 || value == 1);
  if (value != std::floor(value)) {
    if (!fraction) fraction = value;
  } else if (columns == 1 && !fraction && distinct.size() <= kMaxClasses) {
    distinct.insert(value);
  }
}

Task chooseTask(const LabelEvidence& labels, std::optional<Task> stated, const ModelHints::Output& hint,
                const DataPlace& source) {
  const Task task = stated.value_or(impliedTask(labels, hint));
  const bool wantsClasses = hint.form == LabelForm::OneHot || hint.form == LabelForm::ClassNumber;
  const std::string loss = str("the loss of ", layerName(hint));
  const auto refuse = [&](const auto&... parts) { throw source.error(parts...); };

  if (task == Task::Classification && labels.columns == 1 && labels.fraction && !labels.text && !stated) {
    refuse("the label ", *labels.fraction, " is an amount, but ", loss,
           " is for classes. Use loss: mse, or set task: classification.");
  }
  if (wantsClasses && stated && task != Task::Classification) {
    refuse("the task is ", toNode(task).asString(), ", but ", loss,
           " is for one class per example. Use loss: ", task == Task::Regression ? "mse." : "xent.");
  }
  if (labels.text && task == Task::Regression) refuse("the labels are text, so they cannot be amounts to predict.");
  if (hint.form == LabelForm::ClassNumber && labels.columns > 1) {
    refuse("labels have ", labels.columns, " columns, but ", loss, " takes one class number. Use loss: mcxent.");
  }
  const bool probabilities = labels.min >= 0 && labels.max <= 1;
  if (wantsClasses && labels.columns > 1 && !probabilities && !stated) {
    refuse("the ", labels.columns, " label columns run from ", labels.min, " to ", labels.max, ", but ", loss,
           " takes each class's probability. For amounts, use loss: mse.");
  }
  if (wantsClasses && labels.multiHot && !stated) {
    refuse("some examples have several classes, but ", loss,
           " is for one class per example. Use loss: xent, or set task: classification.");
  }
  if ((hint.form == LabelForm::Binary || task == Task::MultiLabel) && task != Task::Classification && !probabilities) {
    refuse("labels run from ", labels.min, " to ", labels.max, ", but ",
           hint.form == LabelForm::Binary ? loss : "a multi-label task", " takes 0 to 1. For amounts, use loss: mse.");
  }
  return task;
}

std::vector<std::string> chooseClasses(std::vector<std::string> found, const std::vector<std::string>& stated,
                                       const ModelHints::Output& hint) {
  if (!stated.empty()) {
    if (std::set(stated.begin(), stated.end()).size() < stated.size())
      throw InputError({.name = "classes"}, "a class is listed twice.");
    return stated;
  }
  const int64_t units = hint.size == 1 ? 2 : hint.size;
  if (units > 0 && std::ranges::all_of(found, [&](auto& name) { return indexBelow(name, units).has_value(); })) {
    return numberedNames(units);
  }
  std::ranges::sort(found, naturalLess);
  if (std::ranges::all_of(found, [](auto& name) { return parseNumber(name, '.').has_value(); })) {
    std::ranges::stable_sort(found, {}, [](const std::string& name) { return parseNumber(name, '.'); });
  }
  return found;
}

bool numbersIndexNames(const std::vector<std::string>& found, const std::vector<std::string>& stated) {
  return !stated.empty() && std::ranges::all_of(found, isNumber) && std::ranges::none_of(stated, isNumber);
}

void warnOfTwins(const std::vector<std::string>& names, const DataPlace& source, const ReadContext& context) {
  std::unordered_map<std::string, std::string_view> first;
  for (const std::string& name : names) {
    const auto [twin, isNew] = first.emplace(looseKey(name), name);
    if (isNew || name.size() == 1) continue;  // A letter's case is likely to be meant.
    context.warn(str("twins ", source.place.name),
                 source.warning(quote(twin->second), " and ", quote(name),
                                " are kept apart. If they mean the same, spell them one way."));
  }
}

int64_t classNumber(const std::string& label, size_t output, bool numbered, ReadContext& context,
                    const std::function<DataPlace()>& place) {
  if (const int64_t index = context.compiled->classes.at(output).find(label); index >= 0) return index;
  const std::vector<std::string>& names = context.compiled->output(output).classes;
  if (context.compiled->output(output).signedLabels && names.size() == 2 && label == "-1") return 0;
  if (!isNumber(label)) context.compiled->requireClassNames(output, label);
  numbered = numbered && std::ranges::none_of(names, isNumber);
  if (const auto index = indexBelow(label, std::ssize(names)); index && numbered) return *index;
  if (context.purpose != Purpose::HeldOut || numbered) {
    throw place().error(quote(label), " is not one of the ", names.size(), " classes (", someOf(names), ").");
  }
  context.newClasses.resize(std::max(context.newClasses.size(), output + 1));
  NewClasses& added = context.newClasses[output];
  if (const int64_t index = added.index.find(label); index >= 0) return std::ssize(names) + index;
  context.warn(str("class ", label),
               place().warning("no training example has the class ", quote(label),
                               ", so the model will not learn it and its examples count as mistakes."));
  added.names.push_back(label);
  added.index.add(label);
  return std::ssize(names) + std::ssize(added.names) - 1;
}

Scaling withoutShift(Scaling standardized) {
  for (size_t i = 0; i < standardized.center.size(); ++i) {
    standardized.scale[i] = 1 / std::hypot(std::exchange(standardized.center[i], 0), 1 / standardized.scale[i]);
  }
  return standardized;
}

void finishOutputs(std::vector<OutputSignature>& outputs, const ModelHints& model, const DataPlace& source) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    OutputSignature& output = outputs[i];
    const ModelHints::Output hint = model.output(i, output.name);
    output.size = std::ssize(output.classes);
    if (output.task == Task::Regression) output.quantiles = hint.quantiles;
    output.season = hint.season;
    if (hint.logits && output.task != Task::Regression) output.logits = true;
    if (output.task == Task::Classification) {
      if (output.size < 2) {
        throw source.error("every example has the class ", quote(join(output.classes)),
                           ", so there is nothing to learn. Check which column or folder gives the labels.");
      }
      const bool oneUnit = hint.size == 1 || (hint.size == 0 && hint.form == LabelForm::Binary);
      const bool softmax = hint.form == LabelForm::OneHot || hint.form == LabelForm::ClassNumber;
      if (output.size == 2 && oneUnit && !softmax) output.size = 1;
      output.classNumbers = hint.form == LabelForm::ClassNumber;
    }
    if (hint.size > 0 && hint.size != output.size) {
      // Class numbers need not all occur, so one that is out of range is the likelier mistake.
      const auto isInRange = [&](const std::string& name) { return indexBelow(name, hint.size).has_value(); };
      const auto stray = std::ranges::find_if_not(output.classes, isInRange);
      const bool hasStray = output.task == Task::Classification && output.size < hint.size &&
                            stray != output.classes.end() && std::ranges::any_of(output.classes, isInRange);
      throw source.error(
          "the labels have ", output.classes.size(), output.task == Task::Regression ? " columns (" : " classes (",
          someOf(output.classes), "), but ", layerName(hint), " has n_out: ", hint.size, ". Set it to ", output.size,
          " or leave it out.",
          hasStray
              ? str(" If the labels are class numbers, ", quote(*stray), " is not one from 0 to ", hint.size - 1, ".")
              : "");
    }
  }
}

}  // namespace dl4cpp::data
