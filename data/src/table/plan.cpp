#include "table/plan.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "io/files.h"
#include "pipeline/labels.h"
#include "table/numbers.h"

namespace dl4cpp::data {
namespace {

/// With fewer rows, that all texts differ is no sign of an identifier.
constexpr int64_t kRowsToSpotIdentifiers = 20;

/// Texts that come fewer times than this on average are more likely names or identifiers than categories.
constexpr int64_t kRowsPerCategory = 5;

constexpr std::string_view kAutoencoderAdvice = "For an autoencoder, give `features` and `label` the same list.";

/// What the first rows hold in one column.
struct Profile {
  int64_t numbers = 0;
  int64_t texts = 0;
  int64_t distinctTexts = 0;
  bool dates = false;  ///< Whether most distinct texts look like dates or times.
  bool allDifferent = false;
  bool counting = false;  ///< Whether each number is one more than that above it.

  bool isText() const { return texts > numbers; }
  bool seldomRepeats() const {
    return distinctTexts >= kRowsToSpotIdentifiers && texts < kRowsPerCategory * distinctTexts;
  }
};

/// As `2024-03-01`, `2024-03`, `1/3/24`, `1 Mar 2024`, `March 1, 2024` or `09:30` do, whatever follows them.
bool looksLikeDate(std::string_view text) {
  static constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                                      "jul", "aug", "sep", "oct", "nov", "dec"};
  // A digit stands for a run of so many digits, `m` for a month, `a` for another word and `-` for other marks.
  std::string form;
  for (size_t at = 0; at < text.size();) {
    const auto kindOf = [](unsigned char c) { return std::isdigit(c) != 0 ? '0' : std::isalpha(c) != 0 ? 'a' : '-'; };
    const size_t start = at;
    const char kind = kindOf(text[start]);
    while (at < text.size() && kindOf(text[at]) == kind) ++at;
    const std::string part = lowercase(std::string(text.substr(start, at - start)));
    const bool isMonth = std::ranges::any_of(kMonths, [&](const char* month) { return part.starts_with(month); });
    form += kind == '0' ? static_cast<char>('0' + std::clamp<size_t>(part.size(), 2, 9)) : isMonth ? 'm' : kind;
  }
  const auto starts = [&](const char* start) { return form.starts_with(start); };
  return std::ranges::any_of(std::array{"4-2", "2-4", "2-2-2", "2-2-4", "2-m-2", "2-m-4", "m-2-4", "m-4"}, starts) ||
         (form.starts_with("2-2") && text.find(':') <= 2);
}

Profile profileOf(const Layout& layout, int64_t column) {
  Profile profile;
  std::set<std::string_view> distinct;
  for (const SampleRow& row : layout.sample) {
    const std::string& cell = row.cells[column];
    if (isNumber(cell)) {
      ++profile.numbers;
    } else if (!isMissing(cell)) {
      ++profile.texts;
      distinct.insert(cell);
    }
  }
  profile.distinctTexts = std::ssize(distinct);
  profile.dates = 2 * std::ranges::count_if(distinct, looksLikeDate) > profile.distinctTexts;
  profile.allDifferent = profile.texts >= kRowsToSpotIdentifiers && std::ssize(distinct) == profile.texts;
  profile.counting =
      profile.numbers >= kRowsToSpotIdentifiers && profile.texts == 0 &&
      std::ranges::adjacent_find(layout.sample, [&](const SampleRow& above, const SampleRow& row) {
        return parseNumber(row.cells[column], '.') != parseNumber(above.cells[column], '.').value_or(0) + 1;
      }) == layout.sample.end();
  return profile;
}

/// By name, or else by number from 0; -1 is the last.
int64_t resolve(const Layout& layout, const std::string& key) {
  if (const std::optional<int64_t> named = layout.find(key)) return *named;
  const int64_t width = std::ssize(layout.names);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), number);
  if (error == std::errc() && end == key.data() + key.size()) {
    if (number >= -width && number < width) return number < 0 ? number + width : number;
    throw InputError(str(layout.path, ": there is no column ", key, ". The ", width, " columns count from 0."));
  }
  if (!layout.header) {
    throw InputError(str(layout.path, ": there is no column ", quote(key),
                         ", since the file has no header. Give columns by number, from 0 to ", width - 1, "."));
  }
  throw InputError(str(layout.path, ':', layout.firstLine - 1, ": ", unknownName("column", key, layout.names)));
}

std::set<int64_t> resolveAll(const Layout& layout, const std::vector<std::string>& keys) {
  std::set<int64_t> positions;
  for (const std::string& key : keys) positions.insert(resolve(layout, key));
  return positions;
}

/// Puts the entries in the order of the model's, if it has all their names.
template <class Value, class Hint>
Named<Value> inModelOrder(Named<Value> entries, const std::vector<Hint>& hints) {
  const auto rank = [&](const auto& entry) { return std::ranges::find(hints, entry.first, &Hint::name); };
  if (std::ranges::none_of(entries, [&](const auto& entry) { return rank(entry) == hints.end(); })) {
    std::ranges::stable_sort(entries, {}, rank);
  }
  return entries;
}

class Planner {
 public:
  Planner(const CsvSource& source, const Layout& layout, Opening& opening)
      : source_(source),
        layout_(layout),
        opening_(opening),
        table_(opening.schema->table.emplace()),
        ignored_(resolveAll(layout, source.ignore)),
        categorical_(resolveAll(layout, source.categorical)) {}

  void plan() {
    table_.window = source_.window;
    table_.missing = source_.missing;
    table_.header = layout_.header;
    table_.width = std::ssize(layout_.names);
    table_.delimiter = source_.delimiter;
    if (layout_.decimal != 0) table_.decimal = std::string(1, layout_.decimal);
    if (source_.sequence) {
      table_.sequence = columnAt(resolve(layout_, *source_.sequence), true);
      ignored_.insert(table_.sequence->position);
    } else if (is_directory(source_.path)) {
      table_.sequence = Column{.position = Column::kFileName, .text = true};
    }
    for (const auto& [name, target] : targetsOf(source_, opening_.hints)) addOutput(name, target);

    if (!source_.inputs.empty() && !source_.features.empty()) refuse("give `features` or `inputs`, not both.");
    if (source_.inputs.empty()) addInput("", source_.features);
    for (const auto& [name, keys] : inModelOrder(source_.inputs, opening_.hints.inputs)) addInput(name, keys);
  }

 private:
  [[noreturn]] void refuse(std::string_view message) const { throw InputError(str(layout_.path, ": ", message)); }

  int64_t horizon() const { return source_.window ? source_.window->horizon : 1; }

  Column columnAt(int64_t position, bool text) const {
    return {.name = layout_.names[position], .position = position, .text = text};
  }

  void addOutput(const std::string& name, const Target& target) {
    const ModelHints::Output hint = opening_.outputHint(table_.outputs.size(), name);
    std::vector<Column> columns;
    LabelEvidence evidence{.columns = std::max<int64_t>(1, std::ssize(target.label)), .horizon = horizon()};
    for (const std::string& key : target.label) {
      const int64_t position = resolve(layout_, key);
      columns.push_back(columnAt(position, false));
      labels_.insert(position);
      evidence.text = evidence.text || categorical_.contains(position) || profileOf(layout_, position).isText();
    }
    if (columns.empty()) {
      if (!is_directory(source_.path) || source_.window) {
        refuse(str("say which column to predict with `label`, such as label: ", quote(layout_.names.back()), "."));
      }
      columns.push_back({.position = Column::kFolderName});
      evidence.text = true;
    }
    if (evidence.text && columns.size() > 1) {
      refuse("several label columns must all be numbers. Give each column of classes its own entry under `outputs`.");
    }
    if (!evidence.text && !target.labelSeparator) addNumbers(columns, evidence);

    std::optional<Task> stated = target.task;
    if (!stated && !target.classes.empty() && columns.size() == 1) stated = Task::Classification;
    if (target.labelSeparator) stated = Task::MultiLabel;
    const std::string about = str(layout_.path, ": column ", quote(columns[0].name), ": ");
    OutputInfo output{.name = name, .task = chooseTask(evidence, stated, hint, about), .names = target.classes};
    if (columns.size() == 1 && output.task == Task::MultiLabel && (evidence.text || target.labelSeparator)) {
      columns[0].separator = target.labelSeparator.value_or("|");
    }
    columns[0].text = columns.size() == 1 && (output.task == Task::Classification || columns[0].separator);
    if (!columns[0].text) output.names = namesOf(columns, output.task, about);
    table_.outputs.push_back(std::move(columns));
    opening_.schema->outputs.push_back(std::move(output));
  }

  std::vector<std::string> namesOf(const std::vector<Column>& columns, Task task, const std::string& about) const {
    if (horizon() > 1 && task != Task::Regression)
      throw InputError(str(about, "only amounts have a horizon beyond 1."));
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
    for (const SampleRow& row : layout_.sample) {
      double sum = 0;
      for (const Column& column : columns) {
        const std::string& cell = row.cells[column.position];
        const std::optional<double> value = parseNumber(cell, layout_.decimal != 0         ? layout_.decimal
                                                              : decimalMarkOf(cell) == ',' ? ','
                                                                                           : '.');
        if (value) evidence.add(*value);
        sum += value.value_or(0);
      }
      evidence.oneHot = evidence.oneHot && evidence.binary && sum == 1;
      evidence.multiHot = evidence.multiHot || (columns.size() > 1 && evidence.binary && sum > 1);
    }
  }

  /// Whether an output has just these columns as its labels, as in an autoencoder. No slip of the pen gives that.
  bool isReconstructed(const std::set<int64_t>& features) const {
    return features.size() > 1 && std::ranges::any_of(table_.outputs, [&](const std::vector<Column>& labels) {
             return labels.size() == features.size() &&
                    std::ranges::all_of(labels, [&](const Column& label) { return features.contains(label.position); });
           });
  }

  void addInput(const std::string& name, const std::vector<std::string>& keys) {
    std::vector<Column> columns;
    const bool mayBeLabels = source_.window || isReconstructed(resolveAll(layout_, keys));
    for (const std::string& key : keys) {
      const int64_t position = resolve(layout_, key);
      if (ignored_.contains(position)) continue;
      if (labels_.contains(position) && !mayBeLabels) {
        refuse(str("column ", quote(layout_.names[position]), " is a label, so as a feature it would give the answer ",
                   "away. Take it out of `", source_.inputs.empty() ? "features" : "inputs",
                   "`, or set `window` to forecast it from its past. ", kAutoencoderAdvice));
      }
      columns.push_back(columnAt(position, categorical_.contains(position) || profileOf(layout_, position).isText()));
    }
    for (int64_t position = 0; keys.empty() && position < table_.width; ++position) {
      // The past of a series is the best guide to its future.
      if (ignored_.contains(position) || (labels_.contains(position) && !source_.window)) continue;
      const Profile profile = profileOf(layout_, position);
      const bool stated = categorical_.contains(position);
      if (const std::string reason = stated ? "" : reasonToSkip(position, profile); !reason.empty()) {
        warn(position, str("left out, since ", reason, ". To use it, list it under `features`."));
      } else {
        if (!stated) warnOfDoubt(position, profile);
        columns.push_back(columnAt(position, stated || profile.isText()));
      }
    }
    if (columns.empty()) {
      refuse(str("no column is left to learn from. Check `features`, `ignore` and `delimiter`.",
                 labels_.size() > 1 ? str(' ', kAutoencoderAdvice) : ""));
    }
    std::multiset<std::string_view> names(layout_.names.begin(), layout_.names.end());
    for (const Column& column : columns) {
      if (names.count(column.name) > 1) layout_.find(column.name);  // Throws, and names both.
    }
    table_.inputs.push_back(std::move(columns));
    opening_.schema->inputs.push_back({.name = name});
  }

  void warn(int64_t position, std::string_view message) const {
    const int64_t line = layout_.header ? layout_.firstLine - 1 : layout_.firstLine;
    opening_.warn(str("column ", position), str(layout_.place(line, position), message));
  }

  void warnOfDoubt(int64_t position, const Profile& profile) const {
    if (profile.isText() && profile.numbers > 0) {
      warn(position,
           "it has more text than numbers, so it is read as categories. List it under `categorical` to confirm.");
    } else if (profile.isText() && !labels_.contains(position) && (profile.dates || profile.seldomRepeats())) {
      warn(position, str(profile.dates ? "it looks like a date or a time" : "its texts seldom repeat, like identifiers",
                         ", and each one becomes a category of its own. List it under `ignore`, or under "
                         "`categorical` to confirm."));
    } else if (profile.counting && !labels_.contains(position)) {
      warn(position, "it counts the rows. If it is an identifier, list it under `ignore`.");
    }
  }

  std::string reasonToSkip(int64_t position, const Profile& profile) const {
    const std::string& name = layout_.names[position];
    if (name.empty() || name.starts_with("Unnamed: ")) return "it has no name, like the row numbers that pandas writes";
    if (profile.isText() && profile.allDifferent)
      return "its text is different in every row, like an identifier or a date";
    return {};
  }

  const CsvSource& source_;
  const Layout& layout_;
  Opening& opening_;
  TableSchema& table_;
  std::set<int64_t> ignored_;
  std::set<int64_t> categorical_;
  std::set<int64_t> labels_;
};

}  // namespace

Expected expectedOf(const CsvSource& source, const Schema& schema) {
  std::vector<std::string> names;
  if (schema.table) {
    for (const auto* groups : {&schema.table->inputs, &schema.table->outputs}) {
      for (const std::vector<Column>& group : *groups) {
        for (const Column& column : group) names.push_back(column.name);
      }
    }
    return {names, schema.table->header, schema.table->delimiter, schema.table->width};
  }
  const auto add = [&](const std::vector<std::string>& keys) { names.insert(names.end(), keys.begin(), keys.end()); };
  for (const auto* keys : {&source.label, &source.features, &source.ignore, &source.categorical}) add(*keys);
  for (const auto& input : source.inputs) add(input.second);
  for (const auto& output : source.outputs) add(output.second.label);
  if (source.sequence) names.push_back(*source.sequence);
  return {.names = names};
}

Named<Target> targetsOf(const CsvSource& source, const ModelHints& hints) {
  if (source.outputs.empty()) return {{"", static_cast<const Target&>(source)}};
  if (!source.label.empty()) throw InputError(str(source.path, ": give `label` or `outputs`, not both."));
  return inModelOrder(source.outputs, hints.outputs);
}

void planTable(const CsvSource& source, const Layout& layout, Opening& opening) {
  Planner(source, layout, opening).plan();
}

}  // namespace dl4cpp::data
