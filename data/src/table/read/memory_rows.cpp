#include <algorithm>
#include <cmath>
#include <limits>

#include "io/unicode.h"
#include "table/read/match.h"
#include "table/read/row_source.h"

namespace dl4cpp::data {
namespace {

constexpr const char* kFile = "<rows>";
/// This cell holds the class, for a model that took its classes from the names of folders.
constexpr std::string_view kFolderCell = "label";
constexpr double kNotNumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kMaxExactWhole = 0x1p53;

std::optional<size_t> findExactly(const Row& row, std::string_view name) {
  const auto found = std::ranges::find(row, name, &Row::value_type::first);
  return found != row.end() ? std::optional<size_t>(found - row.begin()) : std::nullopt;
}

const Cell& noCell() {
  static const Cell kMissing(std::nullopt);
  return kMissing;
}

class MemoryRows : public RowSource {
 public:
  MemoryRows(const Rows& rows, const ReadContext& context)
      : rows_(rows), context_(context), slots_(context.slots()), positions_(slots_.size()) {
    origin.file = kFile;
    marks.trained = trainedDecimal(context.signature());
    // A model that knows no names takes the cells in order, unless they are named by the columns' numbers.
    const auto isAbsent = [&](const Column* column) {
      const bool isOptional =
          (slots_.time && column == &slots_[*slots_.time]) || (slots_.weight && column == &slots_[*slots_.weight]);
      return column->source == ColumnSource::Cell && !isOptional && !findExactly(rows.at(0), column->name);
    };
    byPosition_ = !knowsColumnNames(*context.compiled) && std::ranges::any_of(slots_.columns, isAbsent);
  }

  bool next(RawRow& raw) override {
    if (number_ == std::ssize(rows_)) return false;
    const Row& row = rows_[number_];
    raw.line = ++number_;
    raw.numbers.assign(slots_.size(), kNotNumber);
    if (byPosition_ && (number_ == 1 || row.size() != rows_[number_ - 2].size())) locateByPosition(row);
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      raw.texts[slot] = slots_[slot].source == ColumnSource::FileName ? kFile : read(cellOf(row, slot), slot, raw);
    }
    return true;
  }

 private:
  void locateByPosition(const Row& row) {
    try {
      positions_ = locateColumns(headerOf(row, number_), context_);
    } catch (const InputError& error) {
      throw InputError({kFile, number_}, error.message());
    }
  }

  const Cell& cellOf(const Row& row, size_t slot) {
    int64_t& position = positions_[slot];
    const bool isCell = slots_[slot].source == ColumnSource::Cell;
    if (byPosition_ && isCell) return position >= 0 ? row[position].second : noCell();
    // Rows mostly have their cells in one order, so the position in the last row is tried first.
    const std::string_view name = isCell ? std::string_view(slots_[slot].name) : kFolderCell;
    if (position < 0 || position >= std::ssize(row) || row[position].first != name) position = find(row, name, slot);
    return position >= 0 ? row[position].second : noCell();
  }

  /// An optional column that is absent is at -1.
  int64_t find(const Row& row, std::string_view name, size_t slot) const {
    if (const std::optional<size_t> exact = findExactly(row, name)) return static_cast<int64_t>(*exact);
    if (const std::optional<int64_t> alike = headerOf(row, number_).find(std::string(name))) return *alike;
    if (slots_.isOptional(slot)) return -1;
    throw InputError({kFile, number_, 0, std::string(name)},
                     str("the row has no cell named ", quote(name), ", which the model reads. For a value that is ",
                         "missing, give null, which in C++ is std::nullopt."));
  }

  /// Returns the text that a file would have for the cell. A number that is read as one goes into `raw` instead.
  std::string_view read(const Cell& cell, size_t slot, RawRow& raw) {
    if (const auto* text = std::get_if<std::string>(&cell.value())) return trim(*text);
    const auto* whole = std::get_if<int64_t>(&cell.value());
    const auto* real = std::get_if<double>(&cell.value());
    const double number = whole != nullptr ? static_cast<double>(*whole) : real != nullptr ? *real : kNotNumber;
    if (std::isnan(number)) return {};
    if (slots_[slot].isNumber() && std::isfinite(number)) {
      raw.numbers[slot] = number;
      return {};
    }
    written_.resize(slots_.size());
    if (whole != nullptr) return written_[slot] = str(*whole);
    const bool isWhole = number == std::floor(number) && std::abs(number) <= kMaxExactWhole;
    return written_[slot] = isWhole ? str(static_cast<int64_t>(number)) : str(number);
  }

  const Rows& rows_;
  const ReadContext& context_;
  const Slots& slots_;
  bool byPosition_;
  int64_t number_ = 0;
  std::vector<int64_t> positions_;
  std::vector<std::string> written_;  ///< These hold the numbers of the current row that are read as text.
};

}  // namespace

TableFile headerOf(const Row& row, int64_t number) {
  TableFile file{.path = kFile, .header = true, .firstLine = number + 1};
  for (const auto& cell : row) file.names.push_back(cell.first);
  return file;
}

std::unique_ptr<RowSource> rowsOf(const Rows& rows, const ReadContext& context) {
  return std::make_unique<MemoryRows>(rows, context);
}

}  // namespace dl4cpp::data
