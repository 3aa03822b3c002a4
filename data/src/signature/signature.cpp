#include "dl4cpp/data/signature.h"

#include <algorithm>
#include <cmath>

#include "signature/layouts.h"
#include "signature/names.h"

namespace dl4cpp::data {
namespace {

constexpr double kDefaultThreshold = 0.5;
/// Sums in another order, as on another processor, change statistics by less than this share.
constexpr double kRounding = 1e-10;

template <class T>
void take(std::optional<T>& own, const std::optional<T>& stated) {
  if (stated) own = stated;
}

template <class T>
void take(std::vector<T>& own, const std::vector<T>& stated) {
  if (!stated.empty()) own = stated;
}

template <class T>
void defaultTo(std::optional<T>& fact, T value) {
  if (!fact) fact = std::move(value);
}

void takeFacts(InputSignature& own, const InputSignature& stated) {
  take(own.shape, stated.shape);
  take(own.layout, stated.layout);
  take(own.scaling, stated.scaling);
  take(own.columns, stated.columns);
  take(own.vocabulary, stated.vocabulary);
  take(own.tokenizer, stated.tokenizer);
  take(own.tokens, stated.tokens);
  take(own.subwords, stated.subwords);
  own.known = own.known || stated.known;
  take(own.image.height, stated.image.height);
  take(own.image.width, stated.image.width);
  take(own.image.channels, stated.image.channels);
  take(own.image.order, stated.image.order);
  take(own.image.resize, stated.image.resize);
  take(own.image.loader, stated.image.loader);
  take(own.image.interpolation, stated.image.interpolation);
  take(own.image.whiteLevel, stated.image.whiteLevel);
  take(own.image.cropFraction, stated.image.cropFraction);
  own.scalesItself = own.scalesItself || stated.scalesItself;
  own.unscaledNumbers = own.unscaledNumbers || stated.unscaledNumbers;
}

void takeFacts(OutputSignature& own, const OutputSignature& stated) {
  if (stated.task && own.task && stated.task != own.task) {
    // What was known of the other task means nothing for this one.
    own.classes.clear();
    own.positive.reset();
    own.threshold.reset();
  }
  if (own.positive && !stated.classes.empty() && std::ranges::count(stated.classes, *own.positive) == 0) {
    // The classes get new names, and the positive one keeps its place.
    const size_t place = std::ranges::find(own.classes, *own.positive) - own.classes.begin();
    own.positive = place < stated.classes.size() ? std::optional(stated.classes[place]) : std::nullopt;
  }
  if (stated.size > 0) own.size = stated.size;
  own.sequence = own.sequence || stated.sequence;
  own.classNumbers = own.classNumbers || stated.classNumbers;
  own.classesFromFolders = own.classesFromFolders || stated.classesFromFolders;
  own.signedLabels = own.signedLabels || stated.signedLabels;
  take(own.task, stated.task);
  take(own.classes, stated.classes);
  take(own.positive, stated.positive);
  take(own.logits, stated.logits);
  take(own.threshold, stated.threshold);
  take(own.layout, stated.layout);
  take(own.scaling, stated.scaling);
  take(own.label, stated.label);
  take(own.temperature, stated.temperature);
  take(own.quantiles, stated.quantiles);
  take(own.season, stated.season);
  take(own.maskColors, stated.maskColors);
  own.nonNegative = own.nonNegative || stated.nonNegative;

  const int64_t classes = std::ssize(stated.classes);
  const bool shareOneUnit = own.task == Task::Classification && classes == 2 && own.size == 1;
  if (classes > 0 && own.size > 0 && classes != own.size && !shareOneUnit) {
    throw InputError({.name = "outputs.classes"}, str("the signature lists ", classes, " under `classes`, but the ",
                                                      "model's output has a size of ", own.size, "."));
  }
  own.check();
}

template <class Entry>
void takeEntries(std::vector<Entry>& own, const std::vector<Entry>& stated, const std::string& noun) {
  if (own.empty()) own.resize(stated.size());
  std::vector<std::string> names;
  for (const Entry& entry : own) {
    if (!entry.name.empty()) names.push_back(entry.name);
  }
  if (stated.size() > own.size()) {
    throw InputError({.name = noun + 's'},
                     str("the signature states ", stated.size(), ' ', noun, "s, but the model has ", own.size(), "."));
  }
  for (size_t i = 0; i < stated.size(); ++i) {
    auto entry = own.begin() + i;
    if (const std::string& name = stated[i].name; !name.empty()) {
      if (!names.empty()) entry = std::ranges::find(own, name, &Entry::name);
      if (entry == own.end()) throw InputError({.name = noun + "s.name"}, unknownName(noun, name, names));
      entry->name = name;
    }
    takeFacts(*entry, stated[i]);
  }
}

/// Gives `fitted`, which was fitted on new data, the way of scaling and the colours that the kept layers have learnt.
void keepConventions(InputSignature& fitted, const InputSignature& kept) {
  if (kept.scaling && !kept.scaling->empty()) {
    fitted.scaling = kept.scaling;
  } else if (kept.image.order && kept.image.order != fitted.image.order && fitted.image.channels >= 3 &&
             fitted.scaling && fitted.scaling->center.size() >= 3) {
    std::swap(fitted.scaling->center[0], fitted.scaling->center[2]);
    std::swap(fitted.scaling->scale.at(0), fitted.scaling->scale.at(2));
  }
  take(fitted.image.order, kept.image.order);
  take(fitted.image.loader, kept.image.loader);
  take(fitted.image.interpolation, kept.image.interpolation);
  take(fitted.image.cropFraction, kept.image.cropFraction);
  if (kept.image.loader) fitted.image.whiteLevel = kept.image.whiteLevel;
}

/// Replaces `value` with `reference` if the two differ only by rounding.
void roundTo(double& value, double reference) {
  if (std::abs(value - reference) <= kRounding * std::abs(reference)) value = reference;
}

template <class T, class Action>
void forEachPair(std::vector<T>& values, const std::vector<T>& references, Action action) {
  for (size_t i = 0; i < std::min(values.size(), references.size()); ++i) action(values[i], references[i]);
}

void roundScaling(std::optional<Scaling>& scaling, const std::optional<Scaling>& reference) {
  if (!scaling || !reference) return;
  forEachPair(scaling->center, reference->center, roundTo);
  forEachPair(scaling->scale, reference->scale, roundTo);
}

}  // namespace

Signature Signature::overriddenBy(const Signature& stated) const {
  Signature result = *this;
  takeEntries(result.inputs, stated.inputs, "input");
  takeEntries(result.outputs, stated.outputs, "output");
  take(result.sequence, stated.sequence);
  take(result.window, stated.window);
  take(result.time, stated.time);
  take(result.weight, stated.weight);
  take(result.dateFormat, stated.dateFormat);
  take(result.calendar, stated.calendar);
  take(result.missing, stated.missing);
  take(result.missingValues, stated.missingValues);
  take(result.training, stated.training);
  result.columnsByPosition = columnsByPosition || stated.columnsByPosition;
  return result;
}

Signature Signature::withOutputsOf(const Signature& other) const {
  Signature result = other;
  if (result.training) {
    // The kept layers have been trained on this signature's examples, and not yet on the other's.
    const TrainingData own = training.value_or(TrainingData());
    result.training->examples = own.examples;
    take(result.training->splitSeed, own.splitSeed);
  }
  if (training && inputs.size() != other.inputs.size()) {
    throw InputError(str("the model has ", inputs.size(), " inputs, but the data have ", other.inputs.size(), "."));
  }
  for (size_t i = 0; i < std::min(inputs.size(), other.inputs.size()); ++i) {
    InputSignature& input = result.inputs[i];
    if (!training) {
      keepConventions(input, inputs[i]);
      continue;
    }
    // Data of another format are read in their own way, and then prepared as before.
    const InputSignature& fitted = other.inputs[i];
    input = inputs[i];
    if (input.columns.empty() || fitted.columns.empty()) input.columns = fitted.columns;
    if (!input.image.height && fitted.image.height) input.image = fitted.image;
    take(input.image.order, inputs[i].image.order);
    if (!input.vocabulary.empty() && !fitted.vocabulary.empty()) {
      // The labels of a text are its own characters.
      OutputSignature& output = result.outputs.at(0);
      output.classes = input.vocabulary;
      output.size = std::ssize(input.vocabulary);
      output.positive.reset();
      output.threshold.reset();
    }
  }
  // The kept layers' outputs mean what they did, whatever their number.
  for (size_t i = 0; i < std::min(outputs.size(), result.outputs.size()); ++i) {
    if (outputs[i].task == result.outputs[i].task) take(result.outputs[i].logits, outputs[i].logits);
  }
  return result;
}

Signature Signature::withLayouts(const ModelHints& model) const {
  Signature result = *this;
  for (size_t i = 0; i < inputs.size(); ++i) {
    InputSignature& input = result.inputs[i];
    const std::optional<Layout> layout = model.input(i, input.name).layout;
    if (!layout) continue;
    // Other data were read as the model takes them, so their shape is right already.
    if (trainedChannelsFirst(*this))
      input.shape = fromChannelsFirst(toChannelsFirst(input.shape, input.layout), layout);
    input.layout = layout;
  }
  for (size_t i = 0; i < outputs.size(); ++i) take(result.outputs[i].layout, model.output(i, outputs[i].name).layout);
  return result;
}

Signature Signature::withPositive(const std::optional<std::string>& positive) const {
  Signature result = *this;
  bool found = !positive;
  for (OutputSignature& output : result.outputs) {
    if (!positive || output.task != Task::Classification || output.classes.size() != 2) continue;
    if (std::ranges::count(output.classes, *positive) == 0) continue;
    output.positive = positive;
    found = true;
  }
  if (found) return result;
  throw InputError({.name = "positive"}, str("`positive` must be one of two classes, but it is ", quote(*positive),
                                             " and the labels are ", someOf(outputs.at(0).classes), '.'));
}

Signature Signature::withImageSize(int64_t height, int64_t width) const {
  Signature result = *this;
  if (result.inputs.empty()) result.inputs.emplace_back();
  result.inputs[0].image.height = height;
  result.inputs[0].image.width = width;
  return result;
}

Signature Signature::withDefaults() const {
  Signature result = *this;
  for (InputSignature& input : result.inputs) {
    defaultTo(input.layout, Layout::ChannelsFirst);
    defaultTo(input.scaling, Scaling());
    defaultTo(input.image.order, ChannelOrder::Rgb);
    defaultTo(input.image.resize, Resize::Stretch);
  }
  for (OutputSignature& output : result.outputs) {
    defaultTo(output.layout, Layout::ChannelsFirst);
    defaultTo(output.scaling, Scaling());
    defaultTo(output.logits, false);
    const bool twoClasses = output.task == Task::Classification && output.classes.size() == 2;
    if (twoClasses) defaultTo(output.positive, output.classes[1]);
    if (twoClasses || output.task == Task::MultiLabel) defaultTo(output.threshold, kDefaultThreshold);
  }
  const auto hasColumns = [](const InputSignature& input) { return !input.columns.empty(); };
  result.columnsByPosition = std::ranges::none_of(inputs, hasColumns);
  return result;
}

bool nearlyEqual(const Signature& first, const Signature& second) {
  Signature rounded = second;
  forEachPair(rounded.inputs, first.inputs, [](InputSignature& input, const InputSignature& reference) {
    roundScaling(input.scaling, reference.scaling);
    forEachPair(input.columns, reference.columns, [](Column& column, const Column& other) {
      if (column.fill && other.fill) roundTo(*column.fill, *other.fill);
      if (column.logUnit && other.logUnit) roundTo(*column.logUnit, *other.logUnit);
      column.missingShare = other.missingShare;
      column.range = other.range;
    });
  });
  forEachPair(rounded.outputs, first.outputs, [](OutputSignature& output, const OutputSignature& reference) {
    roundScaling(output.scaling, reference.scaling);
    forEachPair(output.label, reference.label, [](Column& column, const Column& other) {
      if (column.logUnit && other.logUnit) roundTo(*column.logUnit, *other.logUnit);
    });
  });
  if (rounded.training && first.training) {
    TrainingData& own = *rounded.training;
    const TrainingData& other = *first.training;
    own.encoding = other.encoding;
    if (!own.splitRule || !other.splitRule) {
      own.splitRule = other.splitRule;
      own.splitSeed = other.splitSeed;
      own.examples = other.examples;
    }
  }
  // A model file of version 1 records neither these nor the shares and ranges above.
  rounded.time = first.time;
  rounded.dateFormat = first.dateFormat;
  rounded.calendar = first.calendar;
  return rounded == first;
}

}  // namespace dl4cpp::data
