#include "table/read/infer_columns.h"

#include <algorithm>
#include <cmath>

#include "table/read/match.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

bool lacksColumns(const InputSignature& input) { return input.columns.empty(); }

/// Returns the number of columns that an input takes, or 0 if its shape does not tell.
int64_t widthOf(const InputSignature& input, const Signature& signature) {
  if (input.subwords) return 1;
  if (input.shape.size() == 2 && (signature.sequence || signature.window)) {
    return std::max<int64_t>(0, input.layout == Layout::ChannelsLast ? input.shape[1] : input.shape[0]);
  }
  return input.shape.empty() || std::ranges::count(input.shape, -1) > 0 ? 0 : nd::elementCount(input.shape);
}

int64_t widthOf(const OutputSignature& output) { return output.task == Task::Classification ? 1 : output.size; }

/// Gives the columns of a file to the inputs and outputs: by name first, and then by what is left.
class ColumnAssigner {
 public:
  ColumnAssigner(const TableFile& file, const ReadContext& context)
      : file_(file), context_(context), signature_(context.compiled->stated) {
    for (int64_t column = 0; column < std::ssize(file.names); ++column) {
      // These are the row numbers that pandas and R write.
      const bool unnamed = file.names[column].empty() || file.names[column].starts_with("Unnamed: ");
      if (!unnamed || file.sample.empty()) free_.insert(column);
    }
    const Slots& slots = context.compiled->slots(true);
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      // A label is a feature too in a forecast, and need not be there for a prediction.
      const bool label = slot >= slots.firstLabel && slot < slots.endOfLabels;
      if (slots[slot].source != ColumnSource::Cell || (label && signature_.window)) continue;
      const std::string& name = slots[slot].name;
      if (label && !context.hasLabels() && (isNumber(name) ? isFeaturesOnly() : !file.find(name))) continue;
      free_.erase(resolveColumn(file, name));
    }
  }

  std::shared_ptr<const CompiledSignature> assign() && {
    for (InputSignature& input : signature_.inputs) {
      if (input.columns.empty() && widthOf(input, signature_) == 1) takeNamed(input.name, input.columns);
    }
    for (OutputSignature& output : signature_.outputs) {
      if (output.label.empty() && widthOf(output) == 1) takeNamed(output.name, output.label);
    }
    InputSignature* input = onlyWithout(signature_.inputs, &InputSignature::columns);
    OutputSignature* output = onlyWithout(signature_.outputs, &OutputSignature::label);
    if (input != nullptr && widthOf(*input, signature_) > 0) {
      const int64_t width = widthOf(*input, signature_);
      const int64_t spare = std::ssize(free_) - width;
      if (spare != 0 && (output == nullptr || spare != widthOf(*output) || !endsInLabels(*output))) refuse(width);
      // Positions are found much faster than thousands of names.
      const bool plain = free_.size() == file_.names.size() && (spare > 0 || !context_.hasLabels());
      if (plain && !file_.sample.empty() && !signature_.window && !input->subwords)
        return context_.compiled->positional();
      input->columns = takeFirst(width);
    }
    const bool featuresKnown = std::ranges::none_of(signature_.inputs, lacksColumns);
    if (featuresKnown && output != nullptr && context_.hasLabels() && std::ssize(free_) == widthOf(*output)) {
      output->label = takeFirst(std::ssize(free_));
    }
    return compile(std::move(signature_));
  }

 private:
  /// Returns the one entry whose columns are unknown, or null if there are none or several.
  template <class Entry>
  static Entry* onlyWithout(std::vector<Entry>& entries, std::vector<Column> Entry::* columns) {
    const auto unknown = [&](const Entry& entry) { return (entry.*columns).empty(); };
    return std::ranges::count_if(entries, unknown) == 1 ? &*std::ranges::find_if(entries, unknown) : nullptr;
  }

  bool isFeaturesOnly() const {
    return signature_.inputs.size() == 1 && widthOf(signature_.inputs[0], signature_) == std::ssize(free_);
  }

  void takeNamed(const std::string& name, std::vector<Column>& columns) {
    const std::optional<int64_t> found = file_.header && !name.empty() ? file_.find(name) : std::nullopt;
    // DL4J names layers by their numbers, as pandas does columns.
    if (found && !isNumber(name) && free_.erase(*found) > 0) columns = {{.name = file_.names[*found]}};
  }

  std::vector<Column> takeFirst(int64_t count) {
    std::vector<Column> columns;
    while (std::ssize(columns) < count) columns.push_back({.name = file_.names[free_.extract(free_.begin()).value()]});
    return columns;
  }

  /// Returns the different cells of a column in the first rows, apart from missing ones.
  std::set<std::string> valuesOf(int64_t column) const {
    std::set<std::string> values;
    for (const SampleRow& row : file_.sample) {
      if (!isMissing(row.cells[column])) values.insert(row.cells[column]);
    }
    return values;
  }

  std::optional<double> wholeNumberIn(const std::string& cell) const {
    const std::optional<double> value = parseNumber(cell, file_.decimal != 0 ? file_.decimal : '.');
    return value && *value == std::floor(*value) ? value : std::nullopt;
  }

  bool mayBeLabels(int64_t column, const OutputSignature& output) const {
    const int64_t classes = output.task == Task::MultiLabel ? 2 : std::max<int64_t>(2, output.size);
    const std::set<std::string> values = valuesOf(column);
    if (std::ranges::none_of(values, [](const std::string& cell) { return isNumber(cell); })) {
      return std::ssize(values) <= classes;
    }
    return std::ranges::all_of(values, [&](const std::string& cell) {
      const std::optional<double> number = wholeNumberIn(cell);
      return std::ranges::count(output.classes, cell) > 0 ||
             (number && *number >= (output.signedLabels ? -1 : 0) && *number < static_cast<double>(classes));
    });
  }

  /// Returns whether the last columns, and no others, can hold the classes, and the first is no identifier. Any column
  /// can hold amounts.
  bool endsInLabels(const OutputSignature& output) const {
    if (output.task != Task::Classification && output.task != Task::MultiLabel) return false;
    int64_t left = std::ssize(free_);
    for (const int64_t column : free_) {
      if (mayBeLabels(column, output) != (left-- <= widthOf(output))) return false;
    }
    const std::set<std::string> first = valuesOf(*free_.begin());
    return first.size() < file_.sample.size() ||
           !std::ranges::all_of(first, [&](const std::string& cell) { return wholeNumberIn(cell).has_value(); });
  }

  [[noreturn]] void refuse(int64_t width) const {
    const std::string counts = str("the table has ", free_.size(), " columns, but the model takes ", width);
    if (std::ssize(free_) < width) throw InputError({file_.path}, counts + '.');
    throw InputError({.file = file_.path, .name = "inputs.columns"},
                     counts + ", and its signature does not say which. State `columns` under `inputs`, or if only " +
                         "labels are left over, `label` under `outputs`.");
  }

  const TableFile& file_;
  const ReadContext& context_;
  Signature signature_;
  std::set<int64_t> free_;  ///< These columns have no use yet.
};

}  // namespace

std::shared_ptr<const CompiledSignature> withInferredColumns(const TableFile& file, const ReadContext& context) {
  const Signature& signature = context.signature();
  const auto lacksLabel = [](const OutputSignature& output) { return output.label.empty(); };
  const bool lacksAny = std::ranges::any_of(signature.inputs, lacksColumns) ||
                        (context.hasLabels() && std::ranges::any_of(signature.outputs, lacksLabel));
  return lacksAny && !context.compiled->readsByPosition() ? ColumnAssigner(file, context).assign() : context.compiled;
}

}  // namespace dl4cpp::data
