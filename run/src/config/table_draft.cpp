#include <algorithm>
#include <cmath>

#include "config/draft.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/data/inspect.h"
#include "observing.h"

namespace dl4cpp::run {
namespace {

using data::ColumnFindings;
using data::ColumnKind;
using data::Doubt;

/// More distinct whole numbers than this are more likely ages or prices.
constexpr int64_t kMaxNumberedClasses = 20;
/// A series without a season is forecast from so many steps.
constexpr int64_t kUsualWindow = 12;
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

std::vector<std::string> valuesOf(const std::vector<Choice>& choices) {
  std::vector<std::string> values;
  for (const Choice& choice : choices) values.push_back(choice.value.asString());
  return values;
}

/// Returns the steps of a year, a week or a day, as suits the calendar, but no more than a quarter of the rows.
int64_t windowLength(const std::optional<data::Calendar>& calendar, int64_t rows) {
  using enum data::Calendar::Unit;
  double season = kUsualWindow;
  if (calendar && calendar->unit == Month) season = std::max(4.0, 12 / calendar->step);
  if (calendar && calendar->unit == Second) {
    const double days = calendar->step / kSecondsPerDay;
    season = days > 1 ? 365 / days : days == 1 ? 14 : std::min(168.0, 1 / days);
  }
  return std::clamp<int64_t>(std::llround(season), 1, std::max<int64_t>(1, rows / 4));
}

class TableDrafter {
 public:
  TableDrafter(const std::filesystem::path& file, const StarterOptions& options)
      : options_(options),
        observer_(orSilent(options.observer)),
        source_(file, {options.label.empty() ? "-1" : options.label}) {
    source_.encoding = options.encoding;
  }

  Draft draft() && {
    table_ = data::inspect(source_).table.value();
    label_ = table_.label.value();
    if (options_.label.empty()) {
      observer_.onNote(str("The last column, ", keyOf(label_), ", is taken as the label, since none was named."));
    }
    chooseMarkers();
    chooseColumns();
    choosePreparation();

    // Reading the table as the config will do checks all of it, and gives the warnings that training will repeat.
    const data::Splits found =
        data::open({.train = std::make_shared<data::CsvSource>(source_), .normalize = {normalize_}},
                   {.warn = [&](const std::string& text) { observer_.onWarning(text); }});
    const data::OutputInfo& output = found.preprocessing.outputs().front();
    const int64_t features = found.preprocessing.inputs().front().shape.front();
    const int64_t examples = found.train.examples;
    const std::string task =
        hasClasses() ? str(", in ", output.names.size(), " classes") : ", with an amount to predict";
    return {.examples = examples,
            .about = source_.window ? str("A series of ", counted(table_.rows, "row"), ", to forecast")
                                    : str(counted(examples, "row"), " of ", counted(features, "feature"), task),
            .layers = layersYaml(examples >= kManyExamples ? 256
                                 : features > 16           ? 128
                                                           : 64),
            .source = sourceYaml(),
            .preparation = normalize_ == data::Normalize::Robust
                               ? str("  normalize: robust  # since ", keyOf(*outliers_), " has outliers\n")
                               : "  normalize: standardize\n",
            .train = source_.path};
  }

 private:
  const ColumnFindings& label() const { return table_.columns[label_]; }
  bool hasClasses() const { return source_.task == data::Task::Classification; }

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

  /// Markers hide what their columns hold, so the table is inspected again without them.
  void chooseMarkers() {
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      if (table_.columns[i].isLeftOut() && i != label_) continue;
      for (const std::string& marker : table_.columns[i].likelyMarkers) {
        if (std::ranges::count(source_.missingValues, marker) > 0) continue;
        source_.missingValues.push_back(marker);
        markers_.push_back(
            {Node::scalar(marker).isNumber() ? Node::scalar(marker) : Node(marker), str("stands out in ", keyOf(i))});
        warn(i, str(quote(marker), " is unlike its other values, so the config lists it under `missing_values`."));
      }
    }
    if (!markers_.empty()) table_ = data::inspect(source_).table.value();
  }

  /// Returns why a column is no feature, or null if it is one.
  const char* reasonToIgnore(const ColumnFindings& column) const {
    const int64_t values = table_.rows - column.missing;
    if (values == 0) return "it is empty";
    if (column.doubt == Doubt::Unnamed) return "it has no name, like the row numbers that pandas writes";
    if (column.dates && column.kind == ColumnKind::Category) return "it holds dates";
    if (column.doubt == Doubt::Identifier || column.doubt == Doubt::RowCounter)
      return "it tells the rows apart, like an identifier";
    const bool rare = 2 * column.distinct > values || column.distinct >= ColumnFindings::kMaxDistinct;
    if (column.doubt == Doubt::RareTexts && rare) return "its texts seldom repeat, like identifiers";
    if (column.doubt == Doubt::Dates && column.distinct > source_.maxCategories) return "it holds dates or times";
    const bool many = column.distinct > std::max(kMaxNumberedClasses, values / 5);
    return mixesNumbersWithText(column) && many ? "it mixes text with many different numbers" : nullptr;
  }

  bool mixesNumbersWithText(const ColumnFindings& column) const {
    return column.kind == ColumnKind::Number && column.numbers < table_.rows - column.missing;
  }

  /// States the kind of a column if its first rows do not show it beyond doubt.
  void chooseKind(size_t i) {
    const ColumnFindings& column = table_.columns[i];
    const bool hasText = column.numbers < table_.rows - column.missing;
    if (column.numbers > 0 && hasText) {
      categorical_.push_back({keyOf(i), "it mixes numbers and text"});
      warn(i, "it mixes numbers and text, so the config lists it under `categorical`.");
    } else if (column.kind == ColumnKind::Category && column.numbers > 0) {
      categorical_.push_back({keyOf(i), "its digits have leading zeros, as codes do"});
    } else if (column.kind == ColumnKind::Category && column.doubt != Doubt::None && i != label_) {
      categorical_.push_back({keyOf(i), str("it has ", counted(column.distinct, "value"))});
    } else if (column.kind == ColumnKind::Number && column.doubt != Doubt::None && i != label_) {
      numeric_.push_back({keyOf(i), "it holds only numbers"});
    }
  }

  void chooseColumns() {
    const auto featuresWithout = [&](std::optional<size_t> key) {
      std::vector<size_t> features;
      for (size_t i = 0; i < table_.columns.size(); ++i) {
        if (i != label_ && i != key && reasonToIgnore(table_.columns[i]) == nullptr) features.push_back(i);
      }
      return features;
    };
    if (table_.group && featuresWithout(table_.group).empty()) table_.group.reset();
    if (table_.group) table_.time.reset();
    const std::optional<size_t> key = table_.group ? table_.group : table_.time;
    features_ = featuresWithout(key);
    const bool forecast = features_.empty() && table_.time && label().kind == ColumnKind::Number;
    if (forecast) source_.window = data::Window{.length = windowLength(table_.calendar, table_.rows)};

    // Numbers in order are better than nothing to learn from.
    for (size_t i = 0; features_.empty() && !forecast && i < table_.columns.size(); ++i) {
      if (i != label_ && table_.columns[i].doubt == Doubt::RowCounter) features_.push_back(i);
    }
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      if (std::ranges::binary_search(features_, i) || i == label_) {
        // A label of amounts with some text is a fault of the file, which reading it will name.
        if (i != label_ || !mixesNumbersWithText(label()) || reasonToIgnore(label()) == nullptr) chooseKind(i);
      } else if (i != key) {
        ignore_.push_back({keyOf(i), reasonToIgnore(table_.columns[i])});
        warn(i, str(ignore_.back().reason, ", so the config lists it under `ignore`."));
      }
    }
    source_.ignore = valuesOf(ignore_);
    source_.categorical = valuesOf(categorical_);
    source_.numeric = valuesOf(numeric_);
    chooseSplit();
  }

  void chooseSplit() {
    if (table_.group) {
      source_.group = keyOf(*table_.group).asString();
      observer_.onNote(
          str("Rows with one value of ", keyOf(*table_.group), " belong together, so splits go by `group`."));
    }
    if (!table_.time) return;
    source_.time = keyOf(*table_.time).asString();
    observer_.onNote(str("The rows are a series in ", keyOf(*table_.time), ", so the latest are held out."));
    if (!table_.ambiguousDates) return;
    source_.dateFormat = "%d/%m/%Y";  // This serves only to check the rest of the table.
    warn(*table_.time, "the dates do not show which part is the day. Set `date_format` in the config before training.");
  }

  void choosePreparation() {
    const bool amounts = label().kind == ColumnKind::Number &&
                         !(label().distinct <= kMaxNumberedClasses && label().wholeNumbers) &&
                         std::ranges::count(source_.categorical, keyOf(label_).asString()) == 0;
    source_.task = amounts || source_.window ? data::Task::Regression : data::Task::Classification;
    std::vector<size_t> used = features_;
    used.push_back(label_);
    for (const size_t i : used) {
      if (table_.columns[i].missing > 0) source_.missing = source_.window ? data::Missing::Drop : data::Missing::Median;
      if (table_.columns[i].outliers && !outliers_ && (i != label_ || !hasClasses())) outliers_ = i;
    }
    if (outliers_) normalize_ = data::Normalize::Robust;
  }

  std::string layersYaml(int64_t width) const {
    const char* loss = hasClasses()       ? "mcxent}  # mse if the label is an amount\n"
                       : label().outliers ? "huber}  # mse would follow the label's outliers\n"
                       : source_.window   ? "mse}\n"
                                          : "mse}  # mcxent if the label is a class\n";
    const std::string hidden = source_.window ? "    - {type: flatten}\n"
                                              : str("    - {type: dense, n_out: ", width, ", activation: relu}\n",
                                                    "    - {type: dense, n_out: ", width / 2, ", activation: relu}\n");
    return str(hidden, "    - {type: output, loss: ", loss);
  }

  std::string sourceYaml() const {
    std::string yaml = str("    format: csv\n    label: ", keyOf(label_), '\n');
    for (const size_t i : features_) {
      if (!table_.columns[i].restatesLabel || features_.size() == 1) continue;
      yaml += str("    # ", keyOf(i), " restates the label. Ignore it, unless it is known before the label is.\n");
    }
    yaml += ignore_.empty() ? "    ignore: []  # columns not to learn from\n" : yamlList("ignore", ignore_);
    yaml +=
        yamlList("categorical", categorical_) + yamlList("numeric", numeric_) + yamlList("missing_values", markers_);
    if (source_.missing == data::Missing::Median) yaml += "    missing: median  # or drop, mean, zero\n";
    if (source_.missing == data::Missing::Drop) yaml += "    missing: drop  # no window spans a missing value\n";
    if (table_.group) yaml += str("    group: ", keyOf(*table_.group), "  # its rows stay on one side of a split\n");
    if (table_.time) yaml += str("    time: ", keyOf(*table_.time), "  # the latest rows are held out\n");
    if (source_.dateFormat)
      yaml += R"(    # date_format: "%d/%m/%Y"  # or "%m/%d/%Y": the dates do not show which)"
              "\n";
    if (source_.window)
      yaml += str("    window: {length: ", source_.window->length, ", horizon: 1}  # rows seen, and rows forecast\n");
    if (options_.encoding) yaml += str("    encoding: ", Node(*options_.encoding), '\n');
    return yaml;
  }

  const StarterOptions& options_;
  Observer& observer_;
  data::CsvSource source_;
  data::Normalize normalize_ = data::Normalize::Standardize;
  data::TableFindings table_;
  size_t label_ = 0;
  std::vector<size_t> features_;
  std::optional<size_t> outliers_;  ///< This is the first column that has any.
  std::vector<Choice> ignore_;
  std::vector<Choice> categorical_;
  std::vector<Choice> numeric_;
  std::vector<Choice> markers_;
};

}  // namespace

Draft draftForTable(const std::filesystem::path& file, const StarterOptions& options) {
  return TableDrafter(file, options).draft();
}

}  // namespace dl4cpp::run
