#include "table/read/table_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "dl4cpp/core/internal/display.h"
#include "pipeline/labels.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

std::string excerpt(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 60);
  while (length < text.size() && !startsCharacter(text[length])) ++length;
  return quote(str(text.substr(0, length), length < text.size() ? "..." : ""));
}

}  // namespace

TableReader::TableReader(std::unique_ptr<RowSource> rows, const ReadContext& context)
    : rows_(std::move(rows)),
      context_(context),
      slots_(context.slots()),
      missing_(context.signature().missing.value_or(Missing::Error)),
      decimal_(rows_->marks.found),
      row_{.texts = std::vector<std::string_view>(slots_.size())} {}

bool TableReader::read(Table& table, int64_t maxRows) {
  const int64_t first = table.size();
  if (table.origins.empty() || table.origins.back().file != rows_->origin.file) {
    table.origins.emplace_back(rows_->origin).firstRow = first;
  }
  const bool windows = context_.signature().window.has_value();
  std::vector<double> cells(slots_.size());
  while (table.size() - first < maxRows) {
    if (!rows_->next(row_)) {
      finish();
      break;
    }
    const bool kept = parseRow(table, cells.data());
    if (windows) trackGaps(table, kept);
    if (!kept) continue;
    table.cells.insert(table.cells.end(), cells.begin(), cells.end());
    table.lines.push_back(lastKeptLine_ = row_.line);
  }
  return table.size() > first;
}

void TableReader::trackGaps(Table& table, bool kept) {
  if (kept && brokenSeries_.empty()) return;
  const std::string series = context_.signature().sequence ? plainText(row_.texts[slots_.endOfLabels]) : "";
  if (!kept) {
    brokenSeries_.insert(series);
  } else if (brokenSeries_.erase(series) > 0) {
    table.gaps.push_back(table.size());
  }
}

void TableReader::finish() {
  if (dropped_ > 0) {
    context_.warn("dropped", firstDropped_.warning("the value is missing, so the row is left out (",
                                                   counted(dropped_, "row"), " of this file in all)."));
  }
  rows_->finish(lastKeptLine_);
}

bool TableReader::parseRow(Table& table, double* cells) {
  const size_t count = slots_.size();
  const bool typed = !row_.numbers.empty();
  bool hasText = false;
  for (size_t slot = 0; slot < count; ++slot) {
    const std::string_view text = row_.texts[slot];
    if (slots_[slot].isCategory()) {
      hasText = true;
      cells[slot] = isMissingText(text, slot) ? kMissing : 0;
    } else if (typed && !std::isnan(row_.numbers[slot])) {
      cells[slot] = row_.numbers[slot];
    } else if (!parseDigits(text, cells[slot])) {
      cells[slot] = parseNumberCell(text, slot);
    }
    if (std::isnan(cells[slot]) && !keepsRowWithout(slot)) return false;
  }
  // Texts get their codes only now, so that a row that is left out adds no class.
  for (size_t slot = 0; hasText && slot < count; ++slot) {
    if (!slots_[slot].isCategory() || std::isnan(cells[slot])) continue;
    cells[slot] = static_cast<double>(table.dictionaries[slot].code(row_.texts[slot], table.size()));
    const bool isClass = slot >= slots_.firstLabel && slot < slots_.endOfLabels && !slots_[slot].separator;
    if (isClass && cells[slot] >= kMaxClasses) throw place(slot).error(tooManyClasses());
  }
  return true;
}

double TableReader::parseNumberCell(std::string_view text, size_t slot) {
  if (decimal_ == 0) decimal_ = decimalOf(text, slot);
  if (const std::optional<double> value = parseNumber(text, decimal_ == 0 ? '.' : decimal_)) return *value;
  if (isMissing(text)) return kMissing;
  if (isNumber(text)) {
    throw place(slot).error(excerpt(text), " has another decimal mark than the rest of the file, which uses \"",
                            decimal_, "\". Write all numbers one way, or list the column under `categorical`.");
  }
  const bool choosing = context_.purpose == Purpose::Train && slot < slots_.firstLabel;
  throw place(slot).error(excerpt(text), " is not a finite number. Correct the cell",
                          choosing ? ", or list the column under `categorical` or `ignore`." : ".");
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
  if (slot >= slots_.endOfLabels || slots_[slot].source != ColumnSource::Cell) return text.empty();
  if (slots_[slot].separator) return false;
  if (text.empty()) return true;
  // With no policy to apply, "NA" in a feature is a category like any other. As a class it would be predicted.
  if (slot < slots_.firstLabel && missing_ == Missing::Error) return false;
  if (!isMissingCategory(text)) return false;
  if (slot < slots_.firstLabel) return true;
  const auto output = std::ranges::upper_bound(slots_.outputs, slot) - slots_.outputs.begin() - 1;
  return std::ranges::count(context_.signature().outputs[output].classes, text) == 0;
}

bool TableReader::keepsRowWithout(size_t slot) {
  if (slot >= slots_.endOfLabels) throw place(slot).error("the row does not say which sequence it is in.");
  const bool isLabel = slot >= slots_.firstLabel;
  if (isLabel && context_.signature().sequence && !context_.signature().window) return true;  // The step is masked.
  if (missing_ == Missing::Error) {
    const bool training = context_.purpose == Purpose::Train || context_.purpose == Purpose::HeldOut;
    throw place(slot).error("the value is missing. Fill it in, or ", training ? "set" : "train with",
                            isLabel ? " missing: drop." : " missing: drop, mean, median or zero.");
  }
  if (!isLabel && (missing_ != Missing::Drop || !context_.hasLabels())) {
    // In training, the fill is yet to be learnt.
    const bool needsFill =
        !slots_[slot].isCategory() && missing_ != Missing::Zero && context_.purpose != Purpose::Train;
    if (!needsFill || slots_[slot].fill) return true;
    throw place(slot).error("the value is missing, and the model's signature has no `fill` for the column.");
  }
  if (dropped_++ == 0) firstDropped_ = place(slot);
  return false;
}

}  // namespace dl4cpp::data
