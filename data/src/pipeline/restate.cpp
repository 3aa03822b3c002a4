#include "pipeline/restate.h"

#include <algorithm>
#include <map>

#include "table/inspect/table_file.h"
#include "table/read/match.h"

namespace dl4cpp::data {
namespace {

constexpr std::string_view kNewOutputs = "Leave the key out, or give the model new outputs with `new_outputs: true`.";
constexpr std::string_view kNewModel = "Leave the key out, or train a new model.";

template <class... Parts>
[[noreturn]] void refuse(const Source& source, const std::string& key, std::string_view advice, const Parts&... model) {
  throw InputError({.file = source.location(), .name = key},
                   str('`', key, "` does not agree with the model, which ", model..., ". ", advice));
}

void requireOutput(const Source& source, std::optional<Task> task, const std::vector<std::string>& classes,
                   const OutputSignature& output) {
  if (task && output.task && task != output.task) {
    refuse(source, "task", kNewOutputs, "was trained for ", toNode(*output.task).asString());
  }
  // Held-out sources may have added classes after those that were stated.
  if (std::ranges::mismatch(classes, output.classes).in1 != classes.end()) {
    refuse(source, "classes", kNewOutputs, "has the classes ", output.classes);
  }
}

/// Changes the signature of a model that has columns.
class TableRestater {
 public:
  TableRestater(Signature& model, const CsvSource& source, const ReadContext& context)
      : model_(model), source_(source) {
    const std::filesystem::path path = listTables(source)[0];
    CsvDialect dialect = static_cast<const CsvDialect&>(source);
    dialect.encoding = context.encodingOf(path, source.encoding);
    file_ = inspectTableFile(path, dialect, Expected::of(model));
    for (const InputSignature& input : model.inputs) {
      for (const Column& column : input.columns) features_.emplace(positionOf(column), &column);
    }
  }

  void restate() {
    requireFeatures();
    restateRows();
    if (source_.outputs.empty() && model_.outputs.size() > 1 && !source_.label.empty()) {
      refuse(source_, "label", "Give each its label under `outputs`.", "has ", model_.outputs.size(), " outputs");
    }
    if (source_.outputs.empty() && !model_.outputs.empty()) restateOutput(source_, model_.outputs[0]);
    for (size_t i = 0; i < source_.outputs.size(); ++i) {
      const auto& [name, target] = source_.outputs[i];
      restateOutput(target, entryFor(model_.outputs, name, i, "outputs"));
    }
  }

 private:
  /// Returns -1 for a column that the file lacks.
  int64_t positionOf(const Column& column) const {
    if (column.source != ColumnSource::Cell) return -1;
    const bool byName = file_.header && (model_.training->header || !column.position);
    return (byName ? file_.find(column.name) : column.position).value_or(-1);
  }

  template <class Entry>
  Entry& entryFor(std::vector<Entry>& entries, const std::string& name, size_t index, const std::string& key) const {
    if (const auto named = std::ranges::find(entries, name, &Entry::name); named != entries.end()) return *named;
    if (index >= entries.size()) refuse(source_, key, kNewModel, "has only ", entries.size());
    return entries[index];
  }

  void requireColumns(const std::vector<std::string>& keys, const InputSignature& input, const std::string& key) const {
    std::set<int64_t> stated = resolveColumns(file_, keys);
    for (const int64_t ignored : resolveColumns(file_, source_.ignore)) stated.erase(ignored);
    if (model_.sequence) stated.erase(positionOf(*model_.sequence));
    std::set<int64_t> own;
    std::vector<std::string> names;
    for (const Column& column : input.columns) {
      own.insert(positionOf(column));
      names.push_back(column.name);
    }
    if (!keys.empty() && stated != own) refuse(source_, key, kNewModel, "takes the columns ", names);
  }

  void requireFeatures() const {
    const auto refuseAny = [&](const std::string& key, const std::vector<std::string>& keys, auto contradicts) {
      for (const int64_t position : resolveColumns(file_, keys)) {
        const auto feature = features_.find(position);
        if (feature == features_.end() || !contradicts(*feature->second)) continue;
        refuse(source_, key, "Take the column out of that list, or train a new model.", "takes column ",
               quote(feature->second->name), " as ", "a ", toNode(feature->second->kind).asString());
      }
    };
    refuseAny("ignore", source_.ignore, [](const Column&) { return true; });
    const auto isNot = [](ColumnKind kind) { return [kind](const Column& column) { return column.kind != kind; }; };
    refuseAny("categorical", source_.categorical, isNot(ColumnKind::Category));
    refuseAny("numeric", source_.numeric, isNot(ColumnKind::Number));
    refuseAny("dates", source_.dates, isNot(ColumnKind::Date));
    refuseAny("text", source_.text, isNot(ColumnKind::Text));
    refuseAny("images", source_.images, isNot(ColumnKind::Image));
    refuseAny("log", source_.log, [](const Column& column) { return !column.logUnit; });
    requireColumns(source_.features, model_.inputs[0], "features");
    for (size_t i = 0; i < source_.inputs.size(); ++i) {
      const auto& [name, keys] = source_.inputs[i];
      requireColumns(keys, entryFor(model_.inputs, name, i, "inputs"), "inputs");
    }
  }

  void restateRows() {
    if (source_.sequence) {
      if (!model_.sequence && !model_.window) refuse(source_, "sequence", kNewModel, "takes single rows");
      pointAt(model_.sequence ? *model_.sequence : model_.sequence.emplace(), *source_.sequence);
    }
    if (const std::optional<Window>& window = source_.window) {
      if (!model_.window) refuse(source_, "window", kNewModel, "was not trained on windows");
      if (window->length != model_.window->length || window->horizon != model_.window->horizon) {
        refuse(source_, "window", kNewModel, "has a length of ", model_.window->length, " and a horizon of ",
               model_.window->horizon);
      }
      model_.window = window;
    }
    if (source_.time && model_.window) pointAt(model_.time ? *model_.time : model_.time.emplace(), *source_.time);
    if (source_.weight && (model_.window || model_.sequence)) refuse(source_, "weight", kNewModel, "takes sequences");
    if (!source_.weight) model_.weight.reset();
    if (source_.weight) pointAt(model_.weight ? *model_.weight : model_.weight.emplace(), *source_.weight);
    if (source_.dateFormat) model_.dateFormat = source_.dateFormat;
    if (!source_.missingValues.empty()) model_.missingValues = source_.missingValues;
  }

  /// Returns whether the column is now another one.
  bool pointAt(Column& column, const std::string& key) const {
    const int64_t position = resolveColumn(file_, key);
    if (position == positionOf(column)) return false;
    column.name = file_.names[position];
    column.source = ColumnSource::Cell;
    // Positions are those in the first training file.
    column.position = std::ssize(file_.names) == model_.training->width ? std::optional(position) : std::nullopt;
    return true;
  }

  void restateOutput(const Target& target, OutputSignature& output) const {
    requireOutput(source_, target.task, target.classes, output);
    output.nonNegative = output.nonNegative || target.nonNegative;
    if (target.labelSeparator) {
      if (output.label.size() != 1 || !output.label[0].separator) {
        refuse(source_, "label_separator", kNewOutputs, "does not read several classes from one cell");
      }
      output.label[0].separator = target.labelSeparator;
    }
    if (target.label.empty()) return;
    if (target.label.size() != output.label.size()) {
      refuse(source_, "label", kNewOutputs, "has ", output.label.size(), " label columns");
    }
    const std::set<int64_t> labels = resolveColumns(file_, target.label);
    const auto isFeature = [&](int64_t position) { return features_.contains(position); };
    const bool rebuilds = labels.size() > 1 && std::ranges::all_of(labels, isFeature);
    if (const auto leak = std::ranges::find_if(labels, isFeature);
        leak != labels.end() && !rebuilds && !model_.window) {
      refuse(source_, "label", "Train a new model.", "takes column ", quote(file_.names[*leak]), " as a feature");
    }
    // The model's units keep their columns, in whatever order those are listed.
    const auto isListed = [&](const Column& column) { return labels.contains(positionOf(column)); };
    if (std::ranges::all_of(output.label, isListed)) return;
    const size_t steps = output.classes.size() / output.label.size();
    for (size_t i = 0; i < output.label.size(); ++i) {
      Column& column = output.label[i];
      if (!pointAt(column, target.label[i]) || column.isCategory()) continue;
      for (size_t step = 0; step < steps; ++step) {
        output.classes[i * steps + step] = steps == 1 ? column.name : str(column.name, '+', step + 1);
      }
    }
  }

  Signature& model_;
  const CsvSource& source_;
  TableFile file_;
  std::map<int64_t, const Column*> features_;
};

/// Gives a model that was trained on arrays or images the columns that a table's keys choose.
void takeColumns(Signature& model, const Signature& fitted, const CsvSource& source) {
  if (fitted.inputs.size() != model.inputs.size() || fitted.outputs.size() != model.outputs.size()) {
    refuse(source, "label", kNewModel, "has ", model.inputs.size(), " inputs and ", model.outputs.size(), " outputs");
  }
  for (size_t i = 0; i < model.inputs.size(); ++i) model.inputs[i].columns = fitted.inputs[i].columns;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    requireOutput(source, fitted.outputs[i].task, source.classes, model.outputs[i]);
    model.outputs[i].label = fitted.outputs[i].label;
  }
  model.sequence = fitted.sequence;
  model.missing = fitted.missing;
  model.columnsByPosition = false;
  model.training.value().header = fitted.training.value().header;
  model.training.value().width = fitted.training.value().width;
}

void takeFills(Signature& model, const Signature& fitted) {
  std::map<std::string, std::optional<double>> fills;
  for (const InputSignature& input : fitted.inputs) {
    for (const Column& column : input.columns) fills[column.name] = column.fill;
  }
  for (InputSignature& input : model.inputs) {
    for (Column& column : input.columns) column.fill = fills[column.name];
  }
}

void restateTable(Signature& model, const CsvSource& source, const ReadContext& context,
                  const std::function<Signature()>& fit) {
  const bool labelled = !source.label.empty() || !source.outputs.empty();
  if (model.inputs[0].columns.empty()) {
    if (labelled && model.inputs[0].vocabulary.empty()) takeColumns(model, fit(), source);
    return;
  }
  TableRestater(model, source, context).restate();
  if (source.missing == Missing::Error || source.missing == model.missing) return;
  model.missing = source.missing;
  if (source.missing != Missing::Zero) takeFills(model, fit());
}

void restateImages(Signature& model, const ImageSource& source) {
  ImageSignature& image = model.inputs[0].image;
  const auto require = [&](const std::string& key, std::optional<int64_t> stated, std::optional<int64_t> own) {
    if (stated && own && stated != own) refuse(source, key, kNewModel, "was trained with ", key, ": ", *own);
  };
  require("height", source.height, image.height);
  require("width", source.width, image.width);
  require("channels", source.channels, image.channels);
  if (source.resize != ImageSource().resize) image.resize = source.resize;
  if (!model.outputs.empty()) requireOutput(source, std::nullopt, source.classes, model.outputs[0]);
}

void requireText(const TextSource& source, const ReadContext& context) {
  const nd::Shape shape = context.compiled->readShape(0, true);
  if (shape.size() != 2) return;
  if (source.length != TextSource().length && source.length != shape[1]) {
    refuse(source, "length", kNewModel, "was trained with length: ", shape[1]);
  }
  if (!source.oneHot && shape[0] > 1) refuse(source, "one_hot", kNewModel, "takes one-hot rows");
}

}  // namespace

Signature restated(Signature model, const Source& source, const ReadContext& context,
                   const std::function<Signature()>& fit) {
  if (model.inputs.empty()) return model;
  if (const auto* table = dynamic_cast<const CsvSource*>(&source)) restateTable(model, *table, context, fit);
  if (const auto* images = dynamic_cast<const ImageSource*>(&source)) restateImages(model, *images);
  if (const auto* text = dynamic_cast<const TextSource*>(&source)) requireText(*text, context);
  if (const auto* arrays = dynamic_cast<const ArraySource*>(&source)) {
    for (const OutputSignature& output : model.outputs) requireOutput(source, arrays->task, arrays->classes, output);
    if (arrays->channelsLast == false && model.training.value().channelsLast) {
      refuse(source, "channels_last", kNewModel, "was trained on arrays with their channels last");
    }
  }
  return model;
}

}  // namespace dl4cpp::data
