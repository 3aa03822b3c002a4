#include "signature/compiled.h"

#include <algorithm>

#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

/// A label column that a person states has only a name, and the task says the rest.
void completeLabel(OutputSignature& output) {
  if (output.label.size() != 1 || output.label[0].position || output.label[0].source != ColumnSource::Cell) return;
  Column& column = output.label[0];
  if (output.task == Task::Classification) {
    column.kind = ColumnKind::Category;
    column.classNumbers = true;
  } else if (output.task == Task::MultiLabel && output.size > 1) {
    column.kind = ColumnKind::Category;
    column.separator = column.separator.value_or("|");
  }
}

/// A pretrained tokenizer gives sequences, and takes whichever columns a person names as text.
void completeText(InputSignature& input) {
  if (!input.tokenizer) input.tokenizer.emplace();
  input.tokenizer->sequence = true;
  for (Column& column : input.columns) column.kind = ColumnKind::Text;
}

Signature completed(Signature signature) {
  for (OutputSignature& output : signature.outputs) {
    output.check();
    const bool columnEach = output.size == 0 || output.size == std::ssize(output.label);
    if (output.task == Task::Regression && output.classes.empty() && columnEach) {
      for (const Column& column : output.label) output.classes.push_back(column.name);
    }
    if (output.size == 0) output.size = std::ssize(output.classes);
    if (output.task && output.classes.empty() && output.size <= kMaxClasses) {
      output.classes = numberedNames(output.task == Task::Classification && output.size == 1 ? 2 : output.size);
    }
    completeLabel(output);
  }
  for (InputSignature& input : signature.inputs) {
    if (input.subwords) completeText(input);
    const auto isText = [](const Column& column) { return column.kind == ColumnKind::Text; };
    const int64_t texts = std::ranges::count_if(input.columns, isText);
    const bool alone = input.columns.size() == 1;
    if (texts != (input.tokenizer ? std::ssize(input.columns) : 0) ||
        (!alone && std::ranges::count(input.columns, ColumnKind::Image, &Column::kind) > 0)) {
      throw InputError({.name = "inputs.columns"},
                       "columns of text need an input of their own with a `tokenizer`, and each of images needs one.");
    }
  }
  if (signature.weight) signature.weight->kind = ColumnKind::Number;
  if (signature.sequence) signature.sequence->kind = ColumnKind::Category;
  if (signature.time) signature.time->kind = ColumnKind::Category;  // Its cells are kept as text until all are seen.
  return signature;
}

int64_t indicesOf(const InputSignature& input) {
  if (input.subwords) return input.subwords->size();
  if (input.tokenizer) return Vocabulary::kFirstIndex + (input.tokens ? input.tokens->size() : 0);
  int64_t count = 0;
  for (const Column& column : input.columns) count += column.indexed ? 1 + std::ssize(column.categories) : 0;
  return count;
}

bool describesInput(const InputSignature& input) {
  return !input.name.empty() || !input.shape.empty() || !input.columns.empty() || !input.vocabulary.empty();
}

bool describesOutput(const OutputSignature& output) {
  return output.task || !output.name.empty() || output.size > 0 || !output.label.empty();
}

template <class Entry>
std::vector<Scaling> scalingsOf(const Signature& signature, const std::vector<Entry>& entries) {
  std::vector<Scaling> scalings;
  for (const Entry& entry : entries) scalings.push_back(entry.scaling.value_or(Scaling()));
  if (!signature.training && std::ranges::all_of(scalings, &Scaling::empty)) scalings.clear();
  return scalings;
}

/// Throws for a fact that nobody stated. `{}` in `question` stands for the input or output.
template <class Entry>
[[noreturn]] void failUnknown(const std::vector<Entry>& entries, size_t index, std::string_view key,
                              std::string question, std::string_view example) {
  const std::string noun = std::is_same_v<Entry, InputSignature> ? "input" : "output";
  std::string subject = entries.size() > 1 ? str(noun, ' ', index) : "the " + noun;
  if (index < entries.size() && !entries[index].name.empty()) subject = str(noun, ' ', quote(entries[index].name));
  question.replace(question.find("{}"), 2, subject);
  throw InputError({.name = str(noun, "s.", key)}, str("the model's signature does not say ", question, ". State `",
                                                       key, "` under `", noun, "s`, such as ", example, "."));
}

constexpr std::string_view kLayoutExample = "layout: channels_first or layout: channels_last";

const Signature& conventions() {
  static const Signature kConventions = Signature{{InputSignature()}, {OutputSignature()}}.withDefaults();
  return kConventions;
}

}  // namespace

Slots::Slots(const Signature& signature, bool labels) {
  const auto add = [&](const std::vector<Column>& group, std::vector<size_t>& starts) {
    starts.push_back(columns.size());
    for (const Column& column : group) columns.push_back(&column);
  };
  for (const InputSignature& input : signature.inputs) add(input.columns, inputs);
  inputs.push_back(firstLabel = columns.size());
  for (size_t i = 0; labels && i < signature.outputs.size(); ++i) add(signature.outputs[i].label, outputs);
  outputs.push_back(endOfLabels = columns.size());
  const auto addKey = [&](const std::optional<Column>& column, std::optional<size_t>& slot) {
    if (!column) return;
    slot = columns.size();
    columns.push_back(&*column);
  };
  addKey(signature.sequence, sequence);
  if (signature.window) addKey(signature.time, time);
  if (labels) addKey(signature.weight, weight);
}

CompiledSignature::CompiledSignature(Signature facts)
    : stated(std::move(facts)),
      signature(completed(stated)),
      normalizer(scalingsOf(stated, stated.inputs), scalingsOf(stated, stated.outputs)),
      withLabels_(signature, true),
      withoutLabels_(signature, false) {
  if (std::ranges::any_of(signature.inputs, describesInput)) {
    for (const InputSignature& own : signature.inputs) {
      inputs.push_back({own.name, own.shape, own.vocabulary, indicesOf(own)});
    }
  }
  if (std::ranges::any_of(signature.outputs, describesOutput)) {
    for (const OutputSignature& own : signature.outputs) {
      outputs.push_back({own.name, own.task.value_or(Task::Regression), own.size, own.classes, own.sequence,
                         own.classNumbers, own.quantiles,
                         signature.window && own.task == Task::Regression ? signature.window->horizon : 0});
    }
  }
  for (size_t slot = 0; slot < withLabels_.firstLabel; ++slot) categories.emplace_back(withLabels_[slot].categories);
  for (const OutputSignature& own : signature.outputs) classes.emplace_back(own.classes);
  for (const InputSignature& own : signature.inputs) tokens.emplace_back(own.tokens.value_or(TokenCounts()));
  int32_t number = 0;
  for (const std::string& character : input(0).vocabulary) characters.emplace(character, number++);
}

const InputSignature& CompiledSignature::input(size_t index) const {
  return index < signature.inputs.size() ? signature.inputs[index] : conventions().inputs[0];
}

const OutputSignature& CompiledSignature::output(size_t index) const {
  return index < signature.outputs.size() ? signature.outputs[index] : conventions().outputs[0];
}

Layout CompiledSignature::inputLayout(size_t index) const {
  if (const std::optional<Layout>& fact = input(index).layout) return *fact;
  failUnknown(signature.inputs, index, "layout", "where {} has its channels", kLayoutExample);
}

const Scaling& CompiledSignature::inputScaling(size_t index) const {
  if (!input(index).scaling && input(index).unscaledNumbers) return *conventions().inputs[0].scaling;
  return pixelScaling(index);
}

const Scaling& CompiledSignature::pixelScaling(size_t index) const {
  if (const std::optional<Scaling>& fact = input(index).scaling) return *fact;
  failUnknown(signature.inputs, index, "scaling", "how {} is scaled", "scaling: none or scaling: {divide_by: 255}");
}

ChannelOrder CompiledSignature::channelOrder(size_t index) const {
  if (const std::optional<ChannelOrder>& fact = input(index).image.order) return *fact;
  failUnknown(signature.inputs, index, "image.order", "in which order {} takes colours", "image: {order: rgb}");
}

Resize CompiledSignature::resize(size_t index) const {
  if (const std::optional<Resize>& fact = input(index).image.resize) return *fact;
  failUnknown(signature.inputs, index, "image.resize", "how an image of another size is fitted to {}",
              "image: {resize: stretch}");
}

Task CompiledSignature::task(size_t index) const {
  if (const std::optional<Task>& fact = output(index).task) return *fact;
  failUnknown(signature.outputs, index, "task", "what {} predicts", "task: classification or task: regression");
}

Layout CompiledSignature::outputLayout(size_t index) const {
  if (const std::optional<Layout>& fact = output(index).layout) return *fact;
  failUnknown(signature.outputs, index, "layout", "on which axis {} has its units", kLayoutExample);
}

const Scaling& CompiledSignature::outputScaling(size_t index) const {
  if (const std::optional<Scaling>& fact = output(index).scaling) return *fact;
  if (task(index) != Task::Regression) return *conventions().outputs[0].scaling;
  failUnknown(signature.outputs, index, "scaling", "how the amounts of {} are scaled",
              "scaling: none or scaling: {mean: 50, std: 10}");
}

bool CompiledSignature::logits(size_t index) const {
  if (task(index) == Task::Regression) return false;
  if (const std::optional<bool>& fact = output(index).logits) return *fact;
  failUnknown(signature.outputs, index, "logits", "whether {} holds logits or probabilities",
              "logits: true or logits: false");
}

size_t CompiledSignature::positiveClass(size_t index) const {
  const OutputSignature& own = output(index);
  const std::vector<std::string>& names = own.classes.empty() ? numberedNames(2) : own.classes;
  const auto found = own.positive ? std::ranges::find(names, *own.positive) : names.end();
  if (found != names.end()) return found - names.begin();
  failUnknown(signature.outputs, index, "positive", "which class of {} the threshold is for",
              str("positive: ", names.back()));
}

void CompiledSignature::requireClasses(size_t index) const {
  if (!output(index).classes.empty()) return;
  failUnknown(signature.outputs, index, "classes", "which classes {} has", "classes: [cat, dog]");
}

void CompiledSignature::requireClassNames(size_t index, std::string_view label) const {
  if (index >= stated.outputs.size() || !stated.outputs[index].classes.empty()) return;
  failUnknown(signature.outputs, index, "classes", str("which class of {} is ", quote(label)),
              "classes: [cat, dog], in the model's order");
}

void CompiledSignature::requireColumns(bool labels) const {
  for (size_t i = 0; i < std::max<size_t>(1, signature.inputs.size()); ++i) {
    if (!input(i).columns.empty()) continue;
    failUnknown(signature.inputs, i, "columns", "which columns {} takes", "columns: [width, height]");
  }
  for (size_t i = 0; labels && i < signature.outputs.size(); ++i) {
    if (!output(i).label.empty()) continue;
    failUnknown(signature.outputs, i, "label", "which column holds the labels of {}", "label: species");
  }
}

nd::Shape CompiledSignature::readShape(size_t index, bool channelsFirst) const {
  const nd::Shape& shape = input(index).shape;
  return channelsFirst && shape.size() > 1 ? toChannelsFirst(shape, inputLayout(index)) : shape;
}

bool CompiledSignature::readsByPosition() const { return signature.columnsByPosition && withLabels_.firstLabel == 0; }

const std::shared_ptr<const CompiledSignature>& CompiledSignature::positional() const {
  std::call_once(madePositional_, [&] {
    Signature table = signature;
    int64_t position = 0;
    const auto take = [&](int64_t count, ColumnKind kind) {
      std::vector<Column> columns(count, {.kind = kind, .classNumbers = true});
      for (Column& column : columns) {
        column.name = str(position);
        column.position = position++;
      }
      return columns;
    };
    for (InputSignature& own : table.inputs) own.columns = take(nd::elementCount(own.shape), ColumnKind::Number);
    for (OutputSignature& own : table.outputs) {
      if (!own.task || own.size > kMaxClasses) continue;
      own.label = own.task == Task::Classification ? take(1, ColumnKind::Category) : take(own.size, ColumnKind::Number);
    }
    for (size_t i = 0; i < table.outputs.size(); ++i) {
      // Classes without names stay so.
      if (table.outputs[i].task == Task::Classification) table.outputs[i].classes = stated.outputs[i].classes;
    }
    positional_ = compile(std::move(table));
  });
  return positional_;
}

std::vector<double> logUnitsOf(const OutputSignature& output) {
  std::vector<double> units;
  const int64_t steps = output.label.empty() ? 0 : output.size / std::ssize(output.label);
  for (const Column& column : output.label) units.insert(units.end(), steps, column.logUnit.value_or(0));
  return units;
}

void setScalings(Signature& signature, const Normalizer& normalizer) {
  const auto set = [](auto& entries, const std::vector<Scaling>& scalings) {
    entries.resize(std::max(entries.size(), scalings.size()));
    for (size_t i = 0; i < scalings.size(); ++i) entries[i].scaling = scalings[i];
  };
  set(signature.inputs, normalizer.features());
  set(signature.outputs, normalizer.labels());
}

}  // namespace dl4cpp::data
