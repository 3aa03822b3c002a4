#include "pipeline/imported.h"

#include <algorithm>

namespace dl4cpp::data {
namespace {

/// Fewer bytes than this are more likely the counts of a table than a flattened image.
constexpr int64_t kMinPixels = 64;

bool isKept(const OutputSignature& output) { return output.size > 0 || !output.classes.empty(); }

bool hasCategories(const InputSignature& input) { return std::ranges::any_of(input.columns, &Column::isCategory); }

std::vector<std::string> namesOf(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Column::name);
  return names;
}

template <class Labelled>
void fillClasses(Labelled& source, const OutputSignature& known) {
  if (source.classes.empty() && known.task != Task::Regression) source.classes = known.classes;
  if constexpr (requires { source.task; }) {
    // Under a binary loss, one-hot labels alone would pass for several labels.
    if (!source.task && known.task == Task::Classification && known.size > 1) source.task = known.task;
  }
}

void fillTarget(Target& target, const OutputSignature& known) {
  if (!isKept(known)) return;
  if (target.label.empty()) target.label = namesOf(known.label);
  fillClasses(target, known);
}

void fillFeatures(CsvSource& table, const std::vector<InputSignature>& inputs) {
  for (const InputSignature& input : inputs) {
    for (const Column& column : input.columns) {
      if (column.isCategory()) table.categorical.push_back(column.name);
    }
  }
  // Whatever a model with a tokenizer is given is text.
  if (inputs.size() == 1 && inputs[0].subwords && table.text.empty())
    table.text = table.features.empty() ? namesOf(inputs[0].columns) : table.features;
  if (!table.features.empty() || !table.inputs.empty()) return;
  if (inputs.size() == 1) table.features = namesOf(inputs[0].columns);
  const auto isSettled = [](const InputSignature& input) {
    return !input.columns.empty() || (input.shape == nd::Shape{1} && !input.name.empty());
  };
  if (inputs.size() == 1 || !std::ranges::all_of(inputs, isSettled)) return;
  for (const InputSignature& input : inputs) {
    table.inputs.emplace_back(input.name, input.columns.empty() ? std::vector{input.name} : namesOf(input.columns));
  }
}

CsvSource withFacts(CsvSource table, const Signature& known) {
  fillFeatures(table, known.inputs);
  if (known.outputs.size() == 1 && table.outputs.empty()) fillTarget(table, known.outputs[0]);
  const auto hasLabel = [](const OutputSignature& output) { return isKept(output) && !output.label.empty(); };
  if (table.label.empty() && table.outputs.empty() && std::ranges::all_of(known.outputs, hasLabel)) {
    for (const OutputSignature& output : known.outputs) table.outputs.emplace_back(output.name, Target());
  }
  for (auto& [name, target] : table.outputs) {
    const auto output = std::ranges::find(known.outputs, name, &OutputSignature::name);
    if (output != known.outputs.end()) fillTarget(target, *output);
  }
  if (!table.sequence && known.sequence) table.sequence = known.sequence->name;
  if (!table.window) table.window = known.window;
  if (table.missing == Missing::Error) table.missing = known.missing.value_or(Missing::Error);
  return table;
}

/// Returns whether the source lists the classes of the output with this name.
bool statesClasses(const Source& source, const std::string& output) {
  if (const auto* arrays = dynamic_cast<const ArraySource*>(&source)) return !arrays->classes.empty();
  if (const auto* images = dynamic_cast<const ImageSource*>(&source)) return !images->classes.empty();
  const auto* table = dynamic_cast<const CsvSource*>(&source);
  if (table == nullptr) return false;
  const auto lists = [&](const auto& entry) { return entry.first == output && !entry.second.classes.empty(); };
  return !table->classes.empty() || std::ranges::any_of(table->outputs, lists);
}

/// Throws if the classes of a kept output are in an order that is only ours.
void requireKnownOrder(const OutputSignature& fitted, const OutputSignature& known, const Source& source) {
  const bool columnEach = !fitted.label.empty() && !fitted.label[0].isCategory();
  const bool folders = known.classesFromFolders && dynamic_cast<const ImageSource*>(&source) != nullptr;
  const bool text = dynamic_cast<const TextSource*>(&source) != nullptr;
  if (fitted.task == Task::Regression || columnEach || folders || text || statesClasses(source, fitted.name)) return;
  if (fitted.classes == numberedNames(std::ssize(fitted.classes))) return;
  if (known.signedLabels && fitted.classes == std::vector<std::string>{"-1", "1"}) return;
  throw InputError({.file = source.location(), .name = "classes"},
                   str("the model does not say which of its outputs stands for which class (", someOf(fitted.classes),
                       "). List them in its order under `classes`."));
}

/// Throws if the features that stand for categories or characters are in an order that is only ours.
void requireKnownOrder(const InputSignature& fitted, const InputSignature& known, const Source& source) {
  if (!fitted.vocabulary.empty() && known.vocabulary.empty()) {
    throw InputError({source.location()},
                     "the model does not say which character each feature stands for. State `vocabulary` under "
                     "`inputs` in its signature.");
  }
  for (const Column& column : fitted.columns) {
    const auto stated = std::ranges::find(known.columns, column.name, &Column::name);
    if (!column.isCategory() || (stated != known.columns.end() && stated->isCategory())) continue;
    throw InputError({.file = source.location(), .name = column.name},
                     str("the column ", quote(column.name), " holds categories, and the model does not say which ",
                         "features stand for them. State `columns` under `inputs` in its signature, with {name: ",
                         column.name, ", categories: [...]}."));
  }
}

bool holdsPixels(const LoadedSource& source, std::string_view format, const InputSignature& input, size_t index) {
  if (format == "images") return true;
  if (format == "text") return false;
  if (format == "csv") return input.shape.size() == 3;
  // Arrays of any type but bytes are taken to be those that the model was fed at home.
  const MultiDataSet first = source.stream ? source.stream->start()() : source.examples->get(indexRange(0, 1));
  const nd::Tensor& features = first.features.at(index);
  const bool large = features.rank() > 2 || features.size() >= kMinPixels * features.dim(0);
  return features.dtype() == nd::DataType::UInt8 && large && std::ranges::max(features.toVector<uint8_t>()) > 1;
}

void keepInput(InputSignature& fitted, const InputSignature& known) {
  if (known.image.order) fitted.image.order = known.image.order;
  fitted.scalesItself = known.scalesItself;
  if (known.scalesItself || (known.scaling && !known.scaling->empty()))
    fitted.scaling = known.scaling.value_or(Scaling());
}

void keepOutput(OutputSignature& fitted, const OutputSignature& known) {
  if (known.scaling && !known.scaling->empty()) fitted.scaling = known.scaling;
  if (fitted.task == Task::Regression || known.task == Task::Regression) return;
  if (known.logits) fitted.logits = known.logits;
  fitted.signedLabels = known.signedLabels;
  if (fitted.task != known.task || (!known.classes.empty() && fitted.classes != known.classes)) return;
  if (known.positive && !fitted.positive) fitted.positive = known.positive;
  if (known.threshold && !fitted.threshold) fitted.threshold = known.threshold;
}

}  // namespace

DataConfig withFactsOf(const Signature& known, DataConfig config) {
  const auto filled = [&](auto source) {
    if (known.outputs.size() == 1 && isKept(known.outputs[0])) fillClasses(source, known.outputs[0]);
    return std::make_shared<const decltype(source)>(std::move(source));
  };
  if (const auto* table = dynamic_cast<const CsvSource*>(config.train.get())) {
    config.train = std::make_shared<const CsvSource>(withFacts(*table, known));
  } else if (const auto* arrays = dynamic_cast<const ArraySource*>(config.train.get())) {
    config.train = filled(*arrays);
  } else if (const auto* images = dynamic_cast<const ImageSource*>(config.train.get())) {
    config.train = filled(*images);
  }
  return config;
}

Signature readingOf(const Signature& known, const Source& source) {
  Signature reading;
  const bool isText = dynamic_cast<const TextSource*>(&source) != nullptr;
  if ((isText || dynamic_cast<const CsvSource*>(&source) != nullptr) && !known.inputs.empty() &&
      known.inputs[0].subwords) {
    reading.inputs = {{.tokenizer = known.inputs[0].tokenizer, .subwords = known.inputs[0].subwords}};
    const int64_t units = known.outputs.empty() ? 0 : known.outputs[0].size;
    if (isText)
      reading.outputs = {
          {.task = Task::Classification, .size = std::max(units, known.inputs[0].subwords->size()), .sequence = true}};
  }
  if (dynamic_cast<const ImageSource*>(&source) == nullptr) return reading;
  if (!known.inputs.empty()) reading.inputs = {{.image = known.inputs[0].image}};
  for (const OutputSignature& output : known.outputs) {
    reading.outputs.push_back({.size = output.size, .classesFromFolders = output.classesFromFolders});
  }
  return reading;
}

void requirePixelScaling(const CompiledSignature& compiled, const LoadedSource& source, std::string_view format) {
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    if (!compiled.input(i).scaling && holdsPixels(source, format, compiled.input(i), i)) compiled.pixelScaling(i);
  }
}

void requireInputFacts(const Signature& known, const DataConfig& config, const LoadedSource& training) {
  const CompiledSignature compiled(known);
  for (size_t i = 0; i < std::min(known.inputs.size(), training.inputs.size()); ++i) {
    const InputSignature& input = known.inputs[i];
    compiled.readShape(i, training.channelsFirst);
    if (config.train->typeName() == "images" && training.inputs[i].shape[0] >= 3) compiled.channelOrder(i);
    const std::vector<Normalize>& methods = config.normalize;
    if (input.scaling || (!methods.empty() && methods[std::min(i, methods.size() - 1)] != Normalize::None)) continue;
    if (input.unscaledNumbers && !holdsPixels(training, config.train->typeName(), input, i)) continue;
    throw InputError({.file = config.train->location(), .name = "normalize"},
                     "the model does not say how its input was scaled. State `normalize` under `data`, such as "
                     "normalize: image for pixels from 0 to 1, or normalize: none.");
  }
}

void requireKnownOrder(const Signature& fitted, const Signature& known, const Source& source) {
  for (size_t i = 0; i < std::min(known.inputs.size(), fitted.inputs.size()); ++i) {
    requireKnownOrder(fitted.inputs[i], known.inputs[i], source);
  }
  for (size_t i = 0; i < std::min(known.outputs.size(), fitted.outputs.size()); ++i) {
    if (isKept(known.outputs[i])) requireKnownOrder(fitted.outputs[i], known.outputs[i], source);
  }
}

void keepMeaning(Signature& fitted, const Signature& known) {
  for (size_t i = 0; i < std::min(known.inputs.size(), fitted.inputs.size()); ++i) {
    keepInput(fitted.inputs[i], known.inputs[i]);
  }
  for (size_t i = 0; i < std::min(known.outputs.size(), fitted.outputs.size()); ++i) {
    // This throws, since neither the model nor anybody else has said whether the output holds logits.
    if (fitted.outputs[i].task != Task::Regression && isKept(known.outputs[i]) && !known.outputs[i].logits) {
      Signature withTask = known;
      withTask.outputs[i].task = fitted.outputs[i].task;
      CompiledSignature(std::move(withTask)).logits(i);
    }
    keepOutput(fitted.outputs[i], known.outputs[i]);
  }
}

std::optional<Signature> withEncodingsOf(const Signature& known, Signature fitted) {
  bool changed = false;
  for (size_t i = 0; i < std::min(known.inputs.size(), fitted.inputs.size()); ++i) {
    const InputSignature& stated = known.inputs[i];
    InputSignature& input = fitted.inputs[i];
    const bool text = !input.vocabulary.empty();
    if (!text && !hasCategories(input)) continue;
    changed = true;
    if (!stated.shape.empty()) input.shape = stated.shape;
    for (Column& column : input.columns) {
      if (column.isCategory())
        column.categories = std::ranges::find(stated.columns, column.name, &Column::name)->categories;
    }
    if (!text) continue;
    input.vocabulary = fitted.outputs.at(0).classes = stated.vocabulary;
    fitted.outputs[0].size = std::ssize(stated.vocabulary);
  }
  return changed ? std::optional(std::move(fitted)) : std::nullopt;
}

}  // namespace dl4cpp::data
