#include "table/read/table_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "dl4cpp/core/internal/display.h"
#include "pipeline/labels.h"
#include "table/read/dates.h"

namespace dl4cpp::data {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

std::string excerpt(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 60);
  while (length < text.size() && !startsCharacter(text[length])) ++length;
  return quote(str(text.substr(0, length), length < text.size() ? "..." : ""));
}

/// No scaling makes a smaller number overflow.
constexpr double kLarge = 1e20;

/// Returns a cell's value as the network gets it, as far as that is known yet.
double scaledValue(double value, size_t slot, const ReadContext& context) {
  const Slots& slots = context.slots();
  if (slot >= slots.endOfLabels) return value;
  if (slots[slot].logUnit) return 0;
  const bool isLabel = slot >= slots.firstLabel;
  const std::vector<size_t>& starts = isLabel ? slots.outputs : slots.inputs;
  const size_t index = std::ranges::upper_bound(starts, slot) - starts.begin() - 1;
  if (context.purpose == Purpose::Train || context.purpose == Purpose::HeldOut) {
    const Normalize method = normalizationOf(slot, context);
    return method == Normalize::None || method == Normalize::Image ? value : 0;
  }
  const std::optional<Scaling>& scaling =
      isLabel ? context.compiled->output(index).scaling : context.compiled->input(index).scaling;
  if (!scaling || scaling->empty()) return value;
  size_t feature = 0;
  for (size_t before = starts[index]; before < slot; ++before) feature += slots[before].width();
  feature = std::min(feature, scaling->center.size() - 1);
  const bool clipped = feature < scaling->clip.size() && scaling->clip[feature] > 0;
  return clipped ? 0 : (value - scaling->center[feature]) * scaling->scale.at(feature);
}

}  // namespace

TableReader::TableReader(std::unique_ptr<RowSource> rows, const ReadContext& context)
    : rows_(std::move(rows)),
      context_(context),
      slots_(context.slots()),
      missing_(context),
      markers_(context.signature().missingValues),
      decimal_(rows_->marks.found),
      row_{.texts = std::vector<std::string_view>(slots_.size())} {
  if (!context.hasLabels() || !rows_->origin.isFile()) return;
  std::vector<size_t> numbers;
  for (size_t slot = 0; slot < slots_.endOfLabels; ++slot) {
    if (slots_[slot].isNumber()) numbers.push_back(slot);
  }
  totals_ = Totals(numbers);
}

bool TableReader::read(Table& table, int64_t maxRows) {
  const int64_t first = table.size();
  if (table.origins.empty() || table.origins.back().file != rows_->origin.file) {
    table.origins.emplace_back(rows_->origin).firstRow = first;
  }
  std::vector<double> cells(slots_.size());
  while (!finished_ && (table.size() - first < maxRows || holdsTotals())) {
    if (!rows_->next(row_)) {
      finish(table);
      break;
    }
    ++rowCount_;
    try {
      lastWasKept_ = parseRow(table, cells.data());
    } catch (const InputError&) {
      // A row of totals has blanks and words where the other rows must have values.
      const int64_t line = row_.line;
      totals_.add(row_.texts, decimal_);
      if (!holdsTotals() || rows_->next(row_)) throw;
      lastWasKept_ = false;
      warnOfTotals(line);
      finish(table);
      break;
    }
    if (!lastWasKept_) {
      totals_.add(row_.texts, decimal_);
      continue;
    }
    totals_.add(cells.data());
    table.cells.insert(table.cells.end(), cells.begin(), cells.end());
    table.lines.push_back(row_.line);
  }
  return table.size() > first;
}

void TableReader::warnOfTotals(int64_t line) const {
  context_.warn("total", DataPlace{{rows_->origin.file, line}}.warning(
                             "the last row holds the totals of the others, so it is left out."));
}

void TableReader::finish(Table& table) {
  finished_ = true;
  // A later pass over a stream has no `warnings`, and may see only a part of the file.
  const bool wholeFile = rows_->origin.isFile() && context_.warnings != nullptr;
  if (wholeFile && !context_.signature().sequence) missing_.requireValues(rowCount_);
  missing_.report();
  if (!lastWasKept_ || !rows_->origin.isFile()) return;
  if (holdsTotals()) {
    table.removeLastRow();
    warnOfTotals(row_.line);
  } else if (namesTotal(rows_->firstCell())) {
    context_.warn("total", DataPlace{{rows_->origin.file, row_.line}}.warning(
                               "the last row is read as an example. If it is a total, delete it."));
  }
}

bool TableReader::parseRow(Table& table, double* cells) {
  const size_t count = slots_.size();
  const bool typed = !row_.numbers.empty();
  const bool hasMarkers = !markers_.empty();
  bool hasText = false;
  for (size_t slot = 0; slot < count; ++slot) {
    const std::string_view text = row_.texts[slot];
    if (slots_[slot].holdsText()) {
      hasText = true;
      cells[slot] = isMissingText(text, slot) ? kMissing : 0;
    } else if (!slots_[slot].isNumber()) {
      cells[slot] = parseDateCell(text, slot);
    } else if (typed && !std::isnan(row_.numbers[slot])) {
      cells[slot] = row_.numbers[slot];
      if (std::abs(cells[slot]) > kLarge) requireInRange(cells[slot], slot);
    } else if (!parseDigits(text, cells[slot])) {
      cells[slot] = parseNumberCell(text, slot);
    } else if (text.size() > 1 && text[0] == '0') {
      table.padded.insert(slot);
    }
    if (hasMarkers && slots_[slot].isNumber() && markers_.has(cells[slot])) cells[slot] = kMissing;
    if (std::isnan(cells[slot]) && !keepsRowWithout(slot)) return false;
  }
  if (slots_.weight && cells[*slots_.weight] < 0) throw place(*slots_.weight).error("a weight cannot be negative.");
  // Texts get their codes only now, so that a row that is left out adds no class.
  for (size_t slot = 0; hasText && slot < count; ++slot) {
    if (!slots_[slot].holdsText() || std::isnan(cells[slot])) continue;
    cells[slot] = static_cast<double>(table.dictionaries[slot].code(row_.texts[slot], table.size()));
    const bool isClass = slot >= slots_.firstLabel && slot < slots_.endOfLabels && !slots_[slot].separator;
    if (isClass && cells[slot] >= kMaxClasses) throw place(slot).error(tooManyClasses());
  }
  return true;
}

double TableReader::parseDateCell(std::string_view text, size_t slot) const {
  if (isMissing(text) || markers_.has(text, decimal_)) return kMissing;
  const std::string format = slots_[slot].dateFormat.value_or("");
  if (const std::optional<double> time = parseTime(text, format)) return *time;
  throw place(slot).error(
      excerpt(text), " is not a date", format.empty() ? "" : " like " + format, ". Correct the cell",
      context_.purpose == Purpose::Train ? ", list it under `missing_values`, or set `date_format`." : ".");
}

double TableReader::parseNumberCell(std::string_view text, size_t slot) {
  if (decimal_ == 0) decimal_ = decimalOf(text, slot);
  if (const std::optional<double> value = parseNumber(text, decimal_ == 0 ? '.' : decimal_)) {
    if (std::abs(*value) > kLarge) requireInRange(*value, slot);
    return *value;
  }
  if (isMissing(text) || markers_.has(text, decimal_)) return kMissing;
  if (isNumber(text)) {
    throw place(slot).error(excerpt(text), " has another decimal mark than the rest of the file, which uses \"",
                            decimal_, "\". Write all numbers one way, or list the column under `categorical`.");
  }
  const bool training = context_.purpose == Purpose::Train;
  throw place(slot).error(
      excerpt(text), " is not a finite number. Correct the cell", training ? ", or list it under `missing_values`" : "",
      training && slot < slots_.firstLabel ? ", or the column under `categorical` or `ignore`." : ".",
      row_.line == rows_->firstLine ? " If this row names the columns, set header: true." : "");
}

void TableReader::requireInRange(double value, size_t slot) const {
  if (context_.dtype == nd::DataType::Float64 || markers_.has(value)) return;
  if (std::abs(scaledValue(value, slot, context_)) <= std::numeric_limits<float>::max()) return;
  throw place(slot).error(
      significant(value, 6), " is too large for a network in float32. Correct the cell",
      context_.purpose == Purpose::Train ? ", list it under `missing_values`, or set `normalize`." : ".");
}

char TableReader::decimalOf(std::string_view text, size_t slot) const {
  if (const char shown = decimalMarkOf(text); shown != 0 || !isAmbiguousNumber(text)) return shown;
  const DecimalMarks& marks = rows_->marks;
  if (marks.trained != 0) {
    if (marks.suggested != 0 && marks.suggested != marks.trained && context_.purpose != Purpose::Train) {
      context_.warn("decimal", place(slot).warning(excerpt(text), " is ambiguous, and is read with the training ",
                                                   "file's decimal mark, \"", marks.trained, "\"."));
    }
    return marks.trained;
  }
  if (text.find(marks.usual) != std::string_view::npos) return marks.usual;
  throw place(slot).error(excerpt(text), " is ambiguous: the mark may start decimals or separate thousands. ",
                          R"(Say which mark is the decimal one with decimal: "." or decimal: ",".)");
}

bool TableReader::isMissingText(std::string_view text, size_t slot) const {
  if (slot == slots_.time) return isMissing(text);
  if (slot >= slots_.endOfLabels || slots_[slot].source != ColumnSource::Cell) return text.empty();
  if (slots_[slot].separator) return false;
  if (slots_[slot].kind == ColumnKind::Text) return text.empty();
  if (text.empty() || markers_.has(text, decimal_)) return true;
  // With no policy to apply, "NA" in a feature is a category like any other. As a class it would be predicted.
  if (slot < slots_.firstLabel && context_.signature().missing.value_or(Missing::Error) == Missing::Error) return false;
  if (!isMissingCategory(text)) return false;
  if (slot < slots_.firstLabel) return true;
  const auto output = std::ranges::upper_bound(slots_.outputs, slot) - slots_.outputs.begin() - 1;
  return std::ranges::count(context_.signature().outputs[output].classes, text) == 0;
}

bool TableReader::keepsRowWithout(size_t slot) {
  if (slot == slots_.sequence) throw place(slot).error("the row does not say which sequence it is in.");
  if (slots_[slot].kind == ColumnKind::Text) return true;  // An empty text is a text like any other.
  if (slot == slots_.weight) {
    if (context_.role != Role::Train || rows_->origin.positions.at(slot) < 0) return true;
    throw place(slot).error("the row has no weight. Give it one, or 0 to leave it out.");
  }
  return context_.signature().window || missing_.keepsRowWithout(slot, [&] { return place(slot); });
}

}  // namespace dl4cpp::data
