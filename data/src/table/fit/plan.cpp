#include "table/fit/plan.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "pipeline/labels.h"
#include "table/inspect/profile.h"
#include "table/read/match.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

constexpr std::string_view kAutoencoderAdvice = "For an autoencoder, give `features` and `label` the same list.";

/// Puts the entries in the order of the model's, if it has all their names.
template <class Value, class Hint>
Named<Value> inModelOrder(Named<Value> entries, const std::vector<Hint>& hints) {
  const auto rank = [&](const auto& entry) { return std::ranges::find(hints, entry.first, &Hint::name); };
  if (std::ranges::none_of(entries, [&](const auto& entry) { return rank(entry) == hints.end(); })) {
    std::ranges::stable_sort(entries, {}, rank);
  }
  return entries;
}

/// Returns the outputs that a source asks for, in the model's order.
Named<Target> targetsOf(const CsvSource& source, const ModelHints& hints) {
  if (source.outputs.empty()) return {{"", static_cast<const Target&>(source)}};
  if (!source.label.empty()) throw InputError({source.path}, "give `label` or `outputs`, not both.");
  return inModelOrder(source.outputs, hints.outputs);
}

std::optional<Task> statedTask(const Target& target) {
  if (target.labelSeparator) return Task::MultiLabel;
  if (!target.task && !target.classes.empty() && target.label.size() <= 1) return Task::Classification;
  return target.task;
}

/// Takes the sum of a row's labels, which have been added.
void endRow(LabelEvidence& evidence, double sum) {
  evidence.oneHot = evidence.oneHot && evidence.binary && sum == 1;
  evidence.multiHot = evidence.multiHot || (evidence.columns > 1 && evidence.binary && sum > 1);
}

/// Returns what the rows show of an output's labels, or nothing if those are not all numbers.
std::optional<LabelEvidence> evidenceIn(const Table& table, size_t output, int64_t horizon) {
  const size_t first = table.slots->outputs[output];
  const size_t end = table.slots->outputs[output + 1];
  LabelEvidence evidence{.columns = static_cast<int64_t>(end - first), .horizon = horizon, .oneHot = end - first > 1};
  for (const std::string& text : table.dictionaries[first].texts()) {
    const std::optional<double> value = parseAnyNumber(text, 0);
    if (!value) return std::nullopt;
    evidence.add(*value);
  }
  for (int64_t row = 0; !(*table.slots)[first].isCategory() && row < table.size(); ++row) {
    double sum = 0;
    for (const double value : std::span(table.row(row) + first, end - first)) {
      if (!std::isnan(value)) evidence.add(value);
      sum += value;
    }
    if (!std::isnan(sum)) endRow(evidence, sum);
  }
  return evidence;
}

bool holdsOnlyCounts(const Table& table, size_t slot) {
  for (int64_t row = 0; row < table.size(); ++row) {
    if (const double value = table.row(row)[slot]; value < 0 || value > std::floor(value)) return false;
  }
  return true;
}

class Planner {
 public:
  Planner(const CsvSource& source, const TableFile& file, const ReadContext& context)
      : source_(source),
        file_(withoutMarkers(file, source.missingValues)),
        context_(context),
        ignored_(resolveColumns(file, source.ignore)),
        logs_(resolveColumns(file, source.log)),
        known_(resolveColumns(file, source.known)),
        profiles_(profileColumns(file_, source)) {}

  Signature plan() && {
    signature_.window = source_.window;
    signature_.missing = source_.missing;
    signature_.missingValues = source_.missingValues;
    signature_.training = TrainingData{.encoding = source_.encoding,
                                       .delimiter = source_.delimiter,
                                       .decimal = file_.decimal != 0 ? std::optional(str(file_.decimal)) : std::nullopt,
                                       .header = file_.header,
                                       .width = std::ssize(file_.names)};
    if (source_.sequence) {
      const int64_t position = resolveColumn(file_, *source_.sequence);
      signature_.sequence = columnAt(position, ColumnKind::Category);
      ignored_.insert(position);
    } else if (is_directory(source_.path)) {
      signature_.sequence = Column{.kind = ColumnKind::Category, .source = ColumnSource::FileName};
    }
    for (const auto& [name, target] : targetsOf(source_, *context_.hints)) addOutput(name, target);
    for (const auto* key : {&source_.group, &source_.time, &source_.weight}) {
      if (*key) usedOtherwise_.insert(resolveColumn(file_, **key));
    }
    if (source_.window) addTime();
    if (source_.weight) addWeight();
    if (!source_.known.empty() && !source_.window) refuse("`known` is for forecasts, so it needs a `window`.");
    for (const int64_t date : resolveColumns(file_, source_.dates)) usedOtherwise_.erase(date);

    if (!source_.inputs.empty() && !source_.features.empty()) refuse("give `features` or `inputs`, not both.");
    if (source_.inputs.empty()) addInput("", source_.features);
    for (const auto& [name, keys] : inModelOrder(source_.inputs, context_.hints->inputs)) addInput(name, keys);
    return std::move(signature_);
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const { throw InputError({file_.path}, message); }

  int64_t horizon() const { return source_.window ? source_.window->horizon : 1; }

  Column columnAt(int64_t position, ColumnKind kind) const {
    return {.name = file_.names[position], .kind = kind, .position = position};
  }

  /// A logarithm gets its unit, and a date its range, when they are fitted.
  Column featureAt(int64_t position) const {
    Column column = columnAt(position, profiles_[position].kind);
    if (logs_.contains(position)) takeLog(column);
    if (column.kind != ColumnKind::Date) return column;
    column.dateFormat = source_.dateFormat ? *source_.dateFormat : timeFormatOf(file_, position);
    column.dateParts = source_.dateParts;
    return column;
  }

  void takeLog(Column& column) const {
    if (!column.isNumber()) throw file_.placeOf(*column.position).error("it is under `log`, but holds no amounts.");
    column.logUnit = 1;
  }

  void addWeight() {
    if (signature_.sequence || signature_.window) refuse("only single rows take a `weight`, not sequences or windows.");
    signature_.weight = columnAt(resolveColumn(file_, *source_.weight), ColumnKind::Number);
  }

  /// A forecast obeys its table's time column even if the config ignores it, since no window is right without it.
  void addTime() {
    const std::optional<int64_t> sequence = signature_.sequence ? signature_.sequence->position : std::nullopt;
    const std::optional<int64_t> position =
        source_.time ? resolveColumn(file_, *source_.time) : findTimeColumn(file_, sequence, labels_);
    if (!position) return;
    signature_.time = columnAt(*position, ColumnKind::Category);
    const bool listed = resolveColumns(file_, source_.categorical).contains(*position);
    if (profiles_[*position].kind == ColumnKind::Category && !listed) usedOtherwise_.insert(*position);
  }

  void addOutput(const std::string& name, const Target& target) {
    const ModelHints::Output hint = context_.outputHint(signature_.outputs.size(), name);
    std::vector<Column> columns;
    LabelEvidence evidence{.columns = std::max<int64_t>(1, std::ssize(target.label)), .horizon = horizon()};
    for (const std::string& key : target.label) {
      const int64_t position = resolveColumn(file_, key);
      columns.push_back(columnAt(position, ColumnKind::Number));
      labels_.insert(position);
      evidence.text = evidence.text || profiles_[position].kind == ColumnKind::Category;
    }
    if (columns.empty()) {
      if (!is_directory(source_.path) || source_.window) {
        refuse(str("say which column to predict with `label`, such as label: ", quote(file_.names.back()), "."));
      }
      columns.push_back({.source = ColumnSource::FolderName});
      evidence.text = true;
    }
    if (evidence.text && columns.size() > 1) {
      refuse("several label columns must all be numbers. Give each column of classes its own entry under `outputs`.");
    }
    if (!evidence.text && !target.labelSeparator) addNumbers(columns, evidence);

    const DataPlace about{{.file = file_.path, .name = columns[0].name}};
    OutputSignature output{
        .name = name, .task = chooseTask(evidence, statedTask(target), hint, about), .classes = target.classes};
    if (columns.size() == 1 && output.task == Task::MultiLabel && (evidence.text || target.labelSeparator)) {
      columns[0].separator = target.labelSeparator.value_or("|");
    }
    if (columns.size() == 1 && (output.task == Task::Classification || columns[0].separator)) {
      columns[0].kind = ColumnKind::Category;
    } else {
      output.classes = namesOf(columns, *output.task, about);
    }
    for (Column& column : columns) {
      if (column.position && logs_.contains(*column.position)) takeLog(column);
    }
    output.nonNegative = target.nonNegative && output.task == Task::Regression;
    output.label = std::move(columns);
    signature_.outputs.push_back(std::move(output));
  }

  std::vector<std::string> namesOf(const std::vector<Column>& columns, Task task, const DataPlace& about) const {
    if (horizon() > 1 && task != Task::Regression) throw about.error("only amounts have a horizon beyond 1.");
    std::vector<std::string> names;
    for (const Column& column : columns) {
      for (int64_t step = 1; step <= horizon(); ++step) {
        names.push_back(horizon() == 1 ? column.name : str(column.name, '+', step));
      }
    }
    return names;
  }

  void addNumbers(const std::vector<Column>& columns, LabelEvidence& evidence) const {
    evidence.oneHot = columns.size() > 1;
    for (const SampleRow& row : file_.sample) {
      double sum = 0;
      for (const Column& column : columns) {
        const std::optional<double> value = parseAnyNumber(row.cells[*column.position], file_.decimal);
        if (value) evidence.add(*value);
        sum += value.value_or(0);
      }
      endRow(evidence, sum);
    }
  }

  /// Returns whether an output has just these columns as its labels, as in an autoencoder. No typing error gives that.
  bool isReconstructed(const std::set<int64_t>& features) const {
    const auto isFeature = [&](const Column& label) { return label.position && features.contains(*label.position); };
    return features.size() > 1 && std::ranges::any_of(signature_.outputs, [&](const OutputSignature& output) {
             return output.label.size() == features.size() && std::ranges::all_of(output.label, isFeature);
           });
  }

  void addInput(const std::string& name, const std::vector<std::string>& keys) {
    std::vector<Column> columns;
    const bool mayBeLabels = source_.window || isReconstructed(resolveColumns(file_, keys));
    for (const std::string& key : keys) {
      const int64_t position = resolveColumn(file_, key);
      if (ignored_.contains(position)) continue;
      if (labels_.contains(position) && !mayBeLabels) {
        refuse(str("column ", quote(file_.names[position]), " is a label, so as a feature it would give the answer ",
                   "away. Take it out of `", source_.inputs.empty() ? "features" : "inputs",
                   "`, or set `window` to forecast it from its past. ", kAutoencoderAdvice));
      }
      columns.push_back(featureAt(position));
    }
    for (int64_t position = 0; keys.empty() && position < std::ssize(file_.names); ++position) {
      // The past of a series is the best guide to its future.
      if (ignored_.contains(position) || (labels_.contains(position) && !source_.window)) continue;
      if (usedOtherwise_.contains(position)) continue;
      const ColumnProfile profile = profiles_[position];
      const bool isTime = signature_.time && signature_.time->position == position;
      const bool expected =
          (isTime || labels_.contains(position)) && !profile.isLeftOut() && profile.doubt != Doubt::Mixed;
      if (profile.doubt != Doubt::None && !expected) {
        context_.warn(str("column ", position), file_.placeOf(position).warning(warningOf(profile.doubt)));
      }
      if (!profile.isLeftOut()) columns.push_back(featureAt(position));
    }
    if (columns.empty()) {
      refuse(str("no column is left to learn from. Check `features`, `ignore` and `delimiter`.",
                 labels_.size() > 1 ? str(' ', kAutoencoderAdvice) : ""));
    }
    std::multiset<std::string_view> names(file_.names.begin(), file_.names.end());
    for (const Column& column : columns) {
      if (names.count(column.name) > 1) file_.find(column.name);  // This throws, and names both.
    }
    signature_.inputs.push_back(inputOf(name, std::move(columns)));
  }

  /// The kinds of its columns, and the layers that read it, decide what an input holds.
  InputSignature inputOf(const std::string& name, std::vector<Column> columns) const {
    const auto count = [&](ColumnKind kind) { return std::ranges::count(columns, kind, &Column::kind); };
    const int64_t size = std::ssize(columns);
    const int64_t texts = count(ColumnKind::Text);
    const int64_t images = count(ColumnKind::Image);
    if ((texts > 0 && texts < size) || (images > 0 && size > 1)) {
      refuse("text, and each column of images, need an input of their own. List the columns of each under `inputs`.");
    }
    if (texts + images > 0 && (signature_.sequence || signature_.window)) {
      refuse("sequences and windows cannot have columns of text or images.");
    }

    InputSignature input{.name = name};
    if (texts > 0) input.tokenizer = source_.tokenizer;
    if (const InputSignature& known = context_.compiled->input(signature_.inputs.size()); known.subwords) {
      if (texts < size) refuse("the model reads only text. List its columns under `features`, and under `text`.");
      const std::optional<int64_t> limit = known.tokenizer.value().maxLength;
      const std::optional<int64_t> stated = source_.tokenizer.maxLength;
      if (limit && stated > limit)
        refuse(str("the model takes at most ", *limit, " tokens, so `max_length` cannot be more."));
      input.tokenizer = Tokenizer{.sequence = true, .maxLength = stated ? stated : limit};
      input.subwords = known.subwords;
    }
    const bool embedded = context_.hints->holdsIndices(signature_.inputs.size(), name);
    for (Column& column : columns) column.indexed = embedded && count(ColumnKind::Category) == size;
    const auto isKnown = [&](const Column& column) { return known_.contains(*column.position); };
    input.known = std::ranges::any_of(columns, isKnown);
    if (input.known && !std::ranges::all_of(columns, isKnown)) {
      refuse("the `known` columns span the horizon too, so they need an input of their own under `inputs`.");
    }
    for (const Column& column : columns) {
      if (input.known && labels_.contains(*column.position)) refuse("a label cannot be `known` in advance.");
    }
    input.columns = std::move(columns);
    return input;
  }

  const CsvSource& source_;
  TableFile file_;
  const ReadContext& context_;
  Signature signature_;
  std::set<int64_t> ignored_;
  std::set<int64_t> logs_;
  std::set<int64_t> known_;
  std::vector<ColumnProfile> profiles_;
  std::set<int64_t> usedOtherwise_;  ///< These are features only where the source lists them.
  std::set<int64_t> labels_;
};

}  // namespace

Signature planTable(const CsvSource& source, const TableFile& file, const ReadContext& context) {
  return Planner(source, file, context).plan();
}

std::optional<CsvSource> revisedSource(const CsvSource& source, const TableFile& file, const Table& table,
                                       const ReadContext& planned) {
  std::optional<CsvSource> revised;
  const auto revise = [&]() -> CsvSource& { return revised ? *revised : revised.emplace(source); };
  const Slots& slots = planned.slots();
  const std::set<int64_t> numeric = resolveColumns(file, source.numeric);
  const std::set<int64_t> labels = resolveColumns(file, labelKeys(source));
  for (const size_t slot : table.padded) {
    const int64_t position = slots[slot].position.value();
    if (numeric.contains(position) || labels.contains(position) || !holdsOnlyCounts(table, slot)) continue;
    revise().categorical.push_back(slots[slot].name);
  }

  const std::set<int64_t> categorical = resolveColumns(file, source.categorical);
  const Named<Target> targets = targetsOf(source, *planned.hints);
  for (size_t i = 0; i < targets.size(); ++i) {
    const OutputSignature& output = planned.signature().outputs[i];
    const ModelHints::Output hint = planned.outputHint(i, output.name);
    const Column& column = output.label[0];
    if (output.task == Task::Regression && hint.form != LabelForm::Binary) continue;  // Any number is an amount.
    if (!column.position || column.separator || categorical.contains(*column.position)) continue;
    const std::optional<LabelEvidence> evidence = evidenceIn(table, i, source.window ? source.window->horizon : 1);
    if (!evidence) continue;
    const DataPlace about{{.file = file.path, .name = column.name}};
    // More rows can show that classes are amounts, or that several come at once, but never the reverse.
    const Task task = chooseTask(*evidence, statedTask(targets[i].second), hint, about);
    if (task <= *output.task) continue;
    if (source.outputs.empty()) revise().task = task;
    for (auto& [name, target] : revise().outputs) {
      if (name == output.name) target.task = task;
    }
  }
  return revised;
}

}  // namespace dl4cpp::data
