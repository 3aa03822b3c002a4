#include <algorithm>
#include <cmath>
#include <map>

#include "dl4cpp/core/internal/display.h"
#include "observing.h"
#include "starter/columns.h"
#include "starter/draft.h"

namespace dl4cpp::run {
namespace {

using data::ColumnFindings;
using data::ColumnKind;
using data::Task;
using Use = ColumnUse::Kind;
using InputKind = TableInput::Kind;

/// A column with more categories gets an embedding in place of one-hot features.
constexpr int64_t kMaxOneHot = 16;
/// With so many rows for each value of a number, a network can learn what single values mean.
constexpr int64_t kRowsPerValue = 200;
/// A table with more cells is streamed, so that it trains in the memory of any laptop.
constexpr int64_t kMaxHeldCells = 30'000'000;
/// In texts of more words, runs of letters add little to the words and take most of the time.
constexpr double kMaxWordsForLetters = 100;
constexpr double kFewWords = 50'000;
/// A class with less than this share of the rows is worth pointing out.
constexpr double kRareShare = 0.25;
constexpr double kSecondsPerDay = 86'400;

/// An entry of a list in the config, and why it is there.
struct Choice {
  Node value;
  std::string reason;
};

std::string yamlList(std::string_view key, const std::vector<Choice>& choices) {
  std::string yaml = choices.empty() ? "" : str("    ", key, ":\n");
  for (const Choice& choice : choices) yaml += str("      - ", choice.value, "  # ", choice.reason, '\n');
  return yaml;
}

/// Returns a list in brackets, over as many lines as it needs.
std::string flowList(const std::vector<Node>& values) {
  constexpr size_t kLineLength = 100;
  std::string yaml = "[";
  for (size_t i = 0, lineStart = 0; i < values.size(); ++i) {
    const bool breaks = yaml.size() - lineStart > kLineLength;
    if (i > 0) yaml += breaks ? ",\n        " : ", ";
    if (breaks) lineStart = yaml.size();
    yaml += str(values[i]);
  }
  return yaml + ']';
}

/// Returns the cycles of the calendar that are longer than the season, and that the series have been through twice.
std::vector<Node> longerCycles(const data::SeriesFindings& series) {
  if (!series.calendar || series.calendar->unit != data::Calendar::Unit::Second) return {};
  const double step = series.calendar->step / kSecondsPerDay;
  std::vector<Node> parts;
  for (const auto& [part, days] :
       {std::pair(data::DatePart::TimeOfDay, 1.0), {data::DatePart::DayOfWeek, 7}, {data::DatePart::DayOfYear, 365}}) {
    const double covered = step * static_cast<double>(series.season) * (series.season > 1 ? 1.5 : 2);
    if (days > covered && step * static_cast<double>(series.length) >= 2 * days) parts.push_back(toNode(part));
  }
  return parts;
}

class TableDrafter {
 public:
  TableDrafter(const std::filesystem::path& file, const StarterOptions& options)
      : options_(options),
        observer_(orSilent(options.observer)),
        source_(file, {options.label.empty() ? "-1" : options.label}) {
    source_.encoding = options.encoding;
    source_.sheet = options.sheet;
    source_.ignore = options.ignore;
    source_.known = options.known;
    if (options.horizon) source_.window = data::Window{.length = 1, .horizon = *options.horizon};
  }

  Draft draft() && {
    inspect();
    if (options_.label.empty()) chooseLabel();
    chooseMarkers();
    chooseUses();
    if (!options_.from.empty()) keepOnlyText();
    chooseTask();
    if (source_.window) chooseWindow();
    chooseInputs();
    tellFindings();

    if (source_.window) return forecastDraft();
    const std::string task = task_.task == Task::Regression   ? ", with an amount to predict"
                             : task_.task == Task::MultiLabel ? ", with any number of classes each"
                                                              : str(", in ", label().distinct, " classes");
    return {.about = str(counted(task_.rows, "row"), " of ", counted(std::ssize(featureColumns()), "column"), task),
            .source = sourceYaml(),
            .recipe = [task = task_](HeldOutSets heldOut) { return recipeForRows(task, heldOut); },
            .heldOut = heldOutFor(task_.rows),
            .train = source_.path,
            .task = task_,
            .needsDateFormat = needsDateFormat()};
  }

 private:
  const ColumnFindings& label() const { return table_.columns[label_]; }
  const data::SeriesFindings& series() const { return table_.series.value(); }
  bool needsDateFormat() const { return table_.time && table_.columns[*table_.time].ambiguousDates; }

  /// Returns a column's name, or its number if no name tells it.
  Node keyOf(size_t column) const {
    const std::string& name = table_.columns[column].name;
    const bool named = table_.dialect.header == true && !name.empty() &&
                       std::ranges::count(table_.columns, name, &ColumnFindings::name) == 1;
    return named ? Node(name) : toNode(column);
  }

  void warn(size_t column, const std::string& message) {
    observer_.onWarning(str(source_.path, ": column ", quote(table_.columns[column].name), ": ", message));
  }

  void inspect() {
    table_ = data::inspect(source_).table.value();
    label_ = table_.label.value();
  }

  /// Dates and ignored columns at the end of a table are no label.
  void chooseLabel() {
    size_t last = label_;
    while (last > 0 && (table_.columns[last].dates || table_.columns[last].ignored)) --last;
    observer_.onNote(str("The last column", last == label_ ? "" : " that may be one", ", ", keyOf(last),
                         ", is taken as the label, since none was named."));
    if (last == label_) return;
    source_.label = {keyOf(last).asString()};
    inspect();
  }

  /// Markers hide what their columns hold, so the table is inspected again without them.
  void chooseMarkers() {
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      const ColumnFindings& column = table_.columns[i];
      if (column.ignored || (column.isLeftOut() && !column.dates && i != label_)) continue;
      for (const std::string& marker : column.likelyMarkers) {
        if (std::ranges::count(source_.missingValues, marker) > 0) continue;
        source_.missingValues.push_back(marker);
        markers_.push_back(
            {Node::scalar(marker).isNumber() ? Node::scalar(marker) : Node(marker), str("stands out in ", keyOf(i))});
        warn(i, str(quote(marker), " is unlike its other values, so the config lists it under `missing_values`."));
      }
    }
    if (!markers_.empty()) inspect();
  }

  std::vector<size_t> featureColumns() const {
    std::vector<size_t> features;
    for (const auto& [column, use] : uses_) {
      if (use.kind != Use::Ignored) features.push_back(column);
    }
    return features;
  }

  void findUses() {
    uses_.clear();
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      const ColumnFindings& column = table_.columns[i];
      const bool isKey = source_.window ? i == table_.time || i == series().sequence : i == table_.group;
      if (i == label_ || isKey) continue;
      uses_[i] = column.ignored ? ColumnUse{Use::Ignored, "as asked"} : useOf(column, table_.rows);
      if (i == table_.time)
        uses_[i] = column.dates ? ColumnUse{Use::Date, "it holds dates"} : ColumnUse{Use::Number, "it counts the time"};
    }
  }

  void chooseUses() {
    findUses();
    const bool onlyTime = table_.time && featureColumns() == std::vector{*table_.time};
    if (!source_.window && onlyTime && label().kind == ColumnKind::Number &&
        options_.task.value_or(Task::Regression) == Task::Regression) {
      source_.window = data::Window{.length = 1};
      inspect();
      findUses();
    }
    if (source_.window) return;

    if (table_.group && featureColumns().empty()) {
      table_.group.reset();
      findUses();
    }
    if (table_.group && table_.time) {
      table_.time.reset();
      findUses();
    }
    if (!featureColumns().empty()) return;
    for (auto& [column, use] : uses_) {
      if (!table_.columns[column].ignored) use = lastResortFor(table_.columns[column], table_.rows);
    }
    if (featureColumns().empty())
      throw InputError({source_.path}, "no column is left to learn from, beside the label.");
  }

  /// A pretrained model reads the columns of text, or else the one with the most words.
  void keepOnlyText() {
    const auto isText = [](const auto& entry) { return entry.second.kind == Use::Text; };
    const auto words = [&](const auto& entry) {
      const ColumnFindings& column = table_.columns[entry.first];
      return column.ignored || column.kind == ColumnKind::Number ? 0 : column.words;
    };
    if (std::ranges::none_of(uses_, isText)) {
      const auto wordiest = std::ranges::max_element(uses_, {}, words);
      if (source_.window || words(*wordiest) == 0)
        throw InputError({source_.path},
                         "a recipe for a pretrained model needs a column of text, and there is none. For other "
                         "columns, write `model: {from: ...}` yourself.");
      wordiest->second = {Use::Text, "it has the most words"};
    }
    for (auto& entry : uses_) {
      if (!isText(entry) && entry.second.kind != Use::Ignored)
        entry.second = {Use::Ignored, "the model reads only text"};
    }
  }

  void chooseTask() {
    const bool mixed = label().numbers < table_.rows - label().missing;
    // A label of many amounts with some text is a fault of the file, which reading it will name.
    const bool amounts = label().kind == ColumnKind::Number && !numbersClasses(label()) &&
                         !(mixed && useOf(label(), table_.rows).kind == Use::Category);
    task_.task = options_.task.value_or(amounts || source_.window ? Task::Regression : Task::Classification);
    if (source_.window && (task_.task != Task::Regression || label().kind != ColumnKind::Number)) {
      throw InputError({.file = source_.path, .name = label().name},
                       "only amounts are forecast, and the label holds classes.");
    }
    if (!source_.window && !options_.known.empty())
      throw InputError("only a forecast has columns that are known in advance.");
    task_.rows = table_.rows - label().missing;
    task_.classes = task_.task == Task::Regression ? 1 : label().distinct;
    task_.hasOutliers = task_.task == Task::Regression && label().outliers;
    task_.isTimed = table_.time.has_value();
    if (task_.task != Task::Classification || label().distinct != 2 || table_.rarestShare >= kRareShare ||
        table_.rarestClass.empty())
      return;
    task_.rareClass = table_.rarestClass;
    task_.rareShare = table_.rarestShare;
  }

  void chooseWindow() {
    constexpr double kManyGaps = 0.02;
    data::SeriesFindings& found = table_.series.value();
    found.irregular = found.irregular || found.gaps > kManyGaps;
    // A season that the series have not been through twice is left to the linear map.
    if (found.length < 2 * found.season + source_.window->horizon) found.season = 1;
    source_.window->length = windowLengthFor(found, source_.window->horizon);
    source_.window->irregular = found.irregular;
    for (auto& [column, use] : uses_) {
      const bool fits = use.kind == Use::Number || (use.kind == Use::Category && table_.columns[column].known);
      if (use.kind != Use::Ignored && !fits)
        use = {Use::Ignored, "a forecast takes it only if it is `known` in advance"};
    }
  }

  InputKind inputKindOf(size_t column, Use use) const {
    if (source_.window) return table_.columns[column].known ? InputKind::Known : InputKind::Past;
    if (use == Use::Category)
      return table_.columns[column].distinct > kMaxOneHot ? InputKind::Embedded : InputKind::OneHot;
    const int64_t distinct = table_.columns[column].distinct;
    const bool repeats =
        distinct > kMaxOneHot && distinct < ColumnFindings::kMaxDistinct && table_.rows >= kRowsPerValue * distinct;
    if (use == Use::Number && repeats && column != table_.time) return InputKind::Discrete;
    return use == Use::Text ? InputKind::Text : use == Use::Image ? InputKind::Image : InputKind::Numbers;
  }

  void addToInput(size_t column, InputKind kind, int64_t width, int64_t values) {
    static const std::vector<std::string> kNames{"numbers", "discrete", "categories", "codes", "text",
                                                 "image",   "series",   "past",       "known"};
    auto input = std::ranges::find(task_.inputs, kind, &TableInput::kind);
    if (input == task_.inputs.end() || kind == InputKind::Image) {
      const int64_t earlier = std::ranges::count(task_.inputs, kind, &TableInput::kind);
      const std::string name = kNames[static_cast<size_t>(kind)] + (earlier > 0 ? str('_', earlier + 1) : "");
      input = task_.inputs.insert(task_.inputs.end(), {kind, name});
    }
    input->width += width;
    input->values += values;
    input->hasOutliers = input->hasOutliers || table_.columns[column].outliers;
    columnsOf_[input->name].push_back(keyOf(column));
  }

  void chooseInputs() {
    constexpr int64_t kFeaturesOfDate = 16;
    if (source_.window) addToInput(label_, InputKind::Series, 1, 0);
    if (source_.window && !longerCycles(series()).empty()) addToInput(table_.time.value(), InputKind::Known, 1, 0);
    for (const size_t i : featureColumns()) {
      const ColumnFindings& column = table_.columns[i];
      const Use use = uses_.at(i).kind;
      const InputKind kind = inputKindOf(i, use);
      const int64_t width = kind == InputKind::OneHot ? column.distinct : use == Use::Date ? kFeaturesOfDate : 1;
      addToInput(i, kind, width, use == Use::Text ? std::llround(column.words) : column.distinct);
    }
  }

  void tellFindings() {
    for (const auto& [column, use] : uses_) {
      if (use.kind == Use::Ignored && !table_.columns[column].ignored)
        warn(column, use.reason + ", so the config lists it under `ignore`.");
      if (use.kind == Use::Category && use.reason.starts_with("it mixes"))
        warn(column, use.reason + ", so the config lists it under `categorical`.");
    }
    if (table_.group && !source_.window) {
      observer_.onNote(
          str("Rows with one value of ", keyOf(*table_.group), " belong together, so splits go by `group`."));
    }
    if (table_.time)
      observer_.onNote(str("The rows are a series in ", keyOf(*table_.time), ", so the latest are held out."));
    if (needsDateFormat()) {
      warn(*table_.time,
           "the dates do not show which part is the day. Set `date_format` in the config before training.");
    }
  }

  Draft forecastDraft() const {
    const data::Window window = source_.window.value();
    return {.about = str(series().count > 1 ? str(grouped(series().count), " series of ") : "A series of ",
                         counted(series().length, "row"), ", to forecast"),
            .source = sourceYaml(),
            .recipe = [task = task_, found = series(),
                       window](HeldOutSets heldOut) { return recipeForForecast(task, found, window, heldOut); },
            .heldOut = HeldOutSets::Test,
            .train = source_.path,
            .needsDateFormat = needsDateFormat()};
  }

  /// Returns the columns of a use that come with a reason.
  std::vector<Choice> choicesOf(Use kind) const {
    std::vector<Choice> choices;
    for (const auto& [column, use] : uses_) {
      if (use.kind == kind && !use.reason.empty()) choices.push_back({keyOf(column), use.reason});
    }
    return choices;
  }

  std::string labelYaml() const {
    std::string yaml = str("    label: ", keyOf(label_), '\n');
    if (options_.task) yaml += str("    task: ", toNode(task_.task), '\n');
    if (task_.task == Task::Regression && label().nonNegative)
      yaml += "    non_negative: true  # no label is below 0\n";
    const std::vector<size_t> features = featureColumns();
    for (const size_t i : features) {
      if (!table_.columns[i].restatesLabel || features.size() == 1 || source_.window) continue;
      yaml += str("    # ", keyOf(i), " restates the label. Ignore it, unless it is known before the label is.\n");
    }
    return yaml;
  }

  std::string kindsYaml() const {
    std::vector<Choice> categorical = choicesOf(Use::Category);
    const bool plainLabel = label().kind == ColumnKind::Number ? label().numbers == task_.rows : label().numbers == 0;
    if (task_.task == Task::Classification && !plainLabel)
      categorical.push_back({keyOf(label_), "it mixes numbers and text"});
    std::vector<Choice> logs;
    if (source_.window && series().multiplicative) logs.push_back({keyOf(label_), "its swings grow with its level"});
    int64_t categories = 0;
    double words = 0;
    for (const size_t i : featureColumns()) {
      const ColumnFindings& column = table_.columns[i];
      if (uses_.at(i).kind == Use::Number && column.skewed && inputKindOf(i, Use::Number) != InputKind::Discrete)
        logs.push_back({keyOf(i), "it has a long tail"});
      if (uses_.at(i).kind == Use::Category) categories = std::max(categories, column.distinct);
      if (uses_.at(i).kind == Use::Text) words += column.words;
    }

    const std::vector<Choice> ignored = choicesOf(Use::Ignored);
    std::string yaml = ignored.empty() ? "    ignore: []  # columns not to learn from\n" : yamlList("ignore", ignored);
    yaml += yamlList("categorical", categorical) + yamlList("numeric", choicesOf(Use::Number)) + yamlList("log", logs) +
            yamlList("dates", choicesOf(Use::Date)) + yamlList("text", choicesOf(Use::Text)) +
            yamlList("images", choicesOf(Use::Image));
    if (categories > source_.maxCategories) {
      yaml +=
          str("    max_categories: ", categories < ColumnFindings::kMaxDistinct ? categories : 4 * categories, '\n');
    }
    if (!options_.from.empty()) return yaml;
    if (words > kMaxWordsForLetters) {
      yaml += "    tokenizer: {char_ngrams: 0}  # in long texts, words are enough\n";
    } else if (words > 0 && words * static_cast<double>(table_.rows) < kFewWords) {
      yaml += "    tokenizer: {min_count: 1}  # in so little text, even a word that comes once helps\n";
    }
    if (!choicesOf(Use::Image).empty())
      yaml += str("    image_size: {height: ", kImageSide, ", width: ", kImageSide, "}\n");
    return yaml;
  }

  std::string missingYaml() const {
    const auto hasGaps = [&](size_t i) { return table_.columns[i].missing > 0 && uses_.at(i).kind != Use::Text; };
    const bool inFeatures = std::ranges::any_of(featureColumns(), hasGaps);
    std::string yaml = yamlList("missing_values", markers_);
    if (!inFeatures && label().missing == 0) return yaml;
    if (source_.window) return yaml + "    missing: median  # no window spans a missing label\n";
    return yaml + "    missing: median  # or drop, mean, zero\n" + (inFeatures ? "    missing_indicator: true\n" : "");
  }

  std::string windowYaml() const {
    const data::Window window = source_.window.value();
    std::string yaml = str("    window: {length: ", window.length, ", horizon: ", window.horizon,
                           window.irregular ? ", irregular: true" : "", "}  # rows seen, and rows forecast\n");
    if (series().sequence) yaml += str("    sequence: ", keyOf(*series().sequence), "  # it tells the series apart\n");
    if (const std::vector<Node> cycles = longerCycles(series()); !cycles.empty()) {
      yaml += str("    dates: ", flowList({keyOf(table_.time.value())}), "\n    date_parts: ", flowList(cycles), '\n');
    }
    if (columnsOf_.contains("known"))
      yaml += str("    known: ", flowList(columnsOf_.at("known")), "  # their future is known\n");
    return yaml;
  }

  std::string sourceYaml() const {
    std::string yaml = "    format: csv\n" + labelYaml() + kindsYaml() + missingYaml();
    if (table_.group && !source_.window)
      yaml += str("    group: ", keyOf(*table_.group), "  # its rows stay on one side of a split\n");
    if (table_.time) yaml += str("    time: ", keyOf(*table_.time), "  # the latest rows are held out\n");
    if (needsDateFormat()) yaml += "    # date_format: \"%d/%m/%Y\"  # or \"%m/%d/%Y\": the dates do not show which\n";
    if (source_.window) yaml += windowYaml();
    const auto isWide = [](const TableInput& input) {
      return input.kind == InputKind::Text || input.kind == InputKind::Image;
    };
    if (!source_.window && table_.rows * std::ssize(table_.columns) > kMaxHeldCells &&
        std::ranges::none_of(task_.inputs, isWide)) {
      yaml += "    stream: true  # it is too large to hold\n";
    }
    if (options_.sheet) yaml += str("    sheet: ", Node(*options_.sheet), '\n');
    if (options_.encoding) yaml += str("    encoding: ", Node(*options_.encoding), '\n');
    yaml += "    inputs:\n";
    for (const TableInput& input : task_.inputs)
      yaml += str("      ", input.name, ": ", flowList(columnsOf_.at(input.name)), '\n');
    return yaml;
  }

  const StarterOptions& options_;
  Observer& observer_;
  data::CsvSource source_;  ///< This states only what inspection needs.
  data::TableFindings table_;
  size_t label_ = 0;
  std::vector<Choice> markers_;
  std::map<size_t, ColumnUse> uses_;  ///< The label and the keys have none.
  TableTask task_;
  std::map<std::string, std::vector<Node>> columnsOf_;  ///< These go by the input's name.
};

}  // namespace

Draft draftForTable(const std::filesystem::path& file, const StarterOptions& options) {
  return TableDrafter(file, options).draft();
}

}  // namespace dl4cpp::run
