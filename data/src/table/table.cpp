#include "table/table.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/files.h"
#include "pipeline/labels.h"
#include "table/match.h"
#include "table/numbers.h"

namespace dl4cpp::data {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// Pixels and counts are most of many tables, and need no general parser.
bool parseDigits(std::string_view text, double& value) {
  if (text.empty() || text.size() > 15) return false;
  int64_t whole = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return false;
    whole = whole * 10 + (c - '0');
  }
  value = static_cast<double>(whole);
  return true;
}

/// `3.0` as `3`, since a column of class numbers gains decimals in many programs.
std::string_view withoutZeroDecimals(std::string_view text) {
  const size_t mark = text.find_last_not_of('0');
  if (mark == std::string_view::npos || mark + 1 == text.size() || text[mark] != '.') return text;
  const std::string_view whole = text.substr(0, mark);
  double ignored = 0;
  return parseDigits(whole.substr(whole.starts_with('-') ? 1 : 0), ignored) ? whole : text;
}

/// Without the differences that cannot be seen, or mean nothing.
std::string plainText(std::string_view cell) {
  std::string text(withoutZeroDecimals(cell));
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    for (size_t at = 0; (at = text.find(space, at)) != std::string::npos;) text.replace(at, space.size(), " ");
  }
  return text;
}

bool namesTotal(const std::string& cell) {
  const std::string word = lowercase(cell.substr(0, cell.find(':')));
  return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

std::string excerpt(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 60);
  while (length < text.size() && characterLength(text.substr(length)) == 0) ++length;
  return quote(str(text.substr(0, length), length < text.size() ? "..." : ""));
}

}  // namespace

int64_t Dictionary::code(std::string_view text, int64_t row) {
  if (const auto known = codes_.find(text); known != codes_.end()) return known->second;
  const auto [entry, isNew] = codes_.emplace(plainText(text), std::ssize(texts_));
  if (isNew) {
    texts_.push_back(entry->first);
    firstRows_.push_back(row);
  }
  return entry->first == text ? entry->second : codes_.emplace(text, entry->second).first->second;
}

Slots::Slots(const TableSchema& schema, bool labels) {
  const auto add = [&](const std::vector<std::vector<Column>>& groups, std::vector<size_t>& starts) {
    for (const std::vector<Column>& group : groups) {
      starts.push_back(columns.size());
      columns.insert(columns.end(), group.begin(), group.end());
    }
  };
  add(schema.inputs, inputs);
  firstLabel = columns.size();
  if (labels) add(schema.outputs, outputs);
  endOfLabels = columns.size();
  if (schema.sequence) columns.push_back(*schema.sequence);
}

const Table::File& Table::fileOf(int64_t row) const {
  return *(std::ranges::upper_bound(files, row, {}, &File::firstRow) - 1);
}

Provenance Table::provenance(int64_t row) const { return {fileOf(row).layout.path.string(), lines[row]}; }

std::string Table::place(int64_t row, size_t slot) const {
  const File& file = fileOf(row);
  return file.positions[slot] < 0 ? str(file.layout.path, ": ") : file.layout.place(lines[row], file.positions[slot]);
}

TableReader::TableReader(Layout layout, const std::filesystem::path& root, Opening& opening)
    : opening_(opening),
      schema_(opening.schema->table.value()),
      slots_(schema_, opening.hasLabels()),
      layout_(std::move(layout)),
      positions_(locateColumns(slots_.columns, layout_, opening)),
      csv_(layout_.path, layout_.encoding, layout_.delimiter, layout_.firstLine),
      folderName_(classFolder(root, layout_.path)),
      fileName_(layout_.path.string()) {
  suggestedDecimal_ = layout_.decimal != 0       ? layout_.decimal
                      : layout_.delimiter == ';' ? ','
                      : layout_.delimiter == ',' ? '.'
                                                 : '\0';
  if (schema_.decimal && !layout_.decimalIsStated) {
    // Only numbers that are read can overrule the training file. Another column may hold a version or a list.
    std::vector<int64_t> numeric;
    for (size_t slot = 0; slot < positions_.size(); ++slot) {
      if (!slots_.columns[slot].text && positions_[slot] >= 0) numeric.push_back(positions_[slot]);
    }
    layout_.decimal = detectDecimal(layout_.sample, numeric);
  }
  layout_.sample = {};
  if (layout_.titleLine) {
    opening_.warn("title", str(layout_.path, ':', *layout_.titleLine,
                               ": the line is taken for a title and passed over, since it is unlike the rows below."));
  }
}

bool TableReader::read(Table& table, int64_t maxRows) {
  const int64_t first = table.size();
  const size_t width = slots_.columns.size();
  if (table.files.empty() || table.files.back().layout.path != layout_.path) {
    table.files.push_back({layout_, positions_, first});
  }
  std::vector<double> row(width);
  const bool answersEachRow = !opening_.hasLabels() && !schema_.sequence && !schema_.window;
  while (table.size() - first < maxRows) {
    if (!csv_.next(answersEachRow)) {
      warnAtEnd();
      break;
    }
    if (csv_.isEmpty()) {
      // These wait for a filled row, since spreadsheets leave many under a table.
      if (csv_.cells().size() >= layout_.names.size()) emptyLines_.push_back(csv_.line());
      continue;
    }
    if (!isTableRow()) continue;
    if (!emptyLines_.empty()) addEmptyRows(table);
    const bool kept = parseRow(table, row.data());
    if (schema_.window) trackGaps(table, kept);
    if (!kept) continue;
    table.cells.insert(table.cells.end(), row.begin(), row.end());
    table.lines.push_back(lastLine_ = csv_.line());
    lastFirstCell_ = csv_.cells()[0];
  }
  return table.size() > first;
}

void TableReader::addEmptyRows(Table& table) {
  if (schema_.missing == Missing::Error) {
    throw InputError(str(layout_.path, ':', emptyLines_[0], ": the row is empty, so it can have no answer. Delete it, ",
                         "or train with missing: drop, mean, median or zero."));
  }
  table.cells.insert(table.cells.end(), emptyLines_.size() * slots_.columns.size(), kMissing);
  table.lines.insert(table.lines.end(), emptyLines_.begin(), emptyLines_.end());
  emptyLines_.clear();
}

void TableReader::trackGaps(Table& table, bool kept) {
  if (kept && brokenSeries_.empty()) return;
  const std::string series = schema_.sequence ? plainText(textOf(slots_.endOfLabels)) : "";
  if (!kept) {
    brokenSeries_.insert(series);
  } else if (brokenSeries_.erase(series) > 0) {
    table.gaps.push_back(table.size());
  }
}

void TableReader::warnAtEnd() {
  if (dropped_ > 0) {
    opening_.warn("dropped", str(firstDropped_, "the value is missing, so the row is left out (", dropped_,
                                 dropped_ == 1 ? " row" : " rows", " of this file in all)."));
  }
  if (namesTotal(lastFirstCell_)) {
    opening_.warn("total",
                  str(layout_.place(lastLine_, 0), "the last row is read as an example. If it is a total, delete it."));
  }
}

bool TableReader::isTableRow() {
  const std::vector<std::string_view>& cells = csv_.cells();
  const size_t width = layout_.names.size();
  if (cells.size() >= width &&
      std::all_of(cells.begin() + std::ssize(layout_.names), cells.end(), std::mem_fn(&std::string_view::empty))) {
    // The header comes again where files were joined.
    return !layout_.header || !std::equal(layout_.names.begin(), layout_.names.end(), cells.begin());
  }
  if (cells[0].starts_with('#')) return false;
  throw InputError(str(layout_.path, ':', csv_.line(), ':', std::min(cells.size(), width) + 1, ": the row has ",
                       cells.size(), cells.size() == 1 ? " cell" : " cells", ", but the table has ", width, " columns.",
                       cells.size() > width ? " Put quotes around a cell that holds the delimiter."
                                            : " Leave a cell empty for a missing value, and start a note with #."));
}

inline std::string_view TableReader::textOf(size_t slot) const {
  const int64_t position = positions_[slot];
  if (position >= 0) return csv_.cells()[position];
  return position == Column::kFolderName ? folderName_ : fileName_;
}

bool TableReader::parseRow(Table& table, double* cells) {
  bool hasText = false;
  for (size_t slot = 0; slot < positions_.size(); ++slot) {
    const std::string_view text = textOf(slot);
    if (slots_.columns[slot].text) {
      hasText = true;
      cells[slot] = isMissingText(text, slot) ? kMissing : 0;
    } else if (!parseDigits(text, cells[slot])) {
      cells[slot] = parseNumberCell(text, slot);
    }
    if (std::isnan(cells[slot]) && !keepsRowWithout(slot)) return false;
  }
  // Only now, so that a row that is left out adds no class.
  for (size_t slot = 0; hasText && slot < positions_.size(); ++slot) {
    if (!slots_.columns[slot].text || std::isnan(cells[slot])) continue;
    cells[slot] = static_cast<double>(table.dictionaries[slot].code(textOf(slot), table.size()));
    const bool isClass = slot >= slots_.firstLabel && slot < slots_.endOfLabels && !slots_.columns[slot].separator;
    if (isClass && cells[slot] >= kMaxClasses) throw InputError(str(place(slot), tooManyClasses()));
  }
  return true;
}

double TableReader::parseNumberCell(std::string_view text, size_t slot) {
  if (layout_.decimal == 0) settleDecimal(text, slot);
  if (const std::optional<double> value = parseNumber(text, layout_.decimal == 0 ? '.' : layout_.decimal))
    return *value;
  if (isMissing(text)) return kMissing;
  if (isNumber(text)) {
    throw InputError(str(place(slot), excerpt(text),
                         " has another decimal mark than the rest of the file, which uses \"", layout_.decimal,
                         "\". Write all numbers one way, or list the column under `categorical`."));
  }
  const bool choosing = opening_.purpose == Purpose::Train && slot < slots_.firstLabel;
  throw InputError(str(place(slot), excerpt(text), " is not a finite number. Mend the cell",
                       choosing ? ", or list the column under `categorical` or `ignore`." : "."));
}

void TableReader::settleDecimal(std::string_view text, size_t slot) {
  layout_.decimal = decimalMarkOf(text);
  if (layout_.decimal == 0 && isAmbiguousNumber(text)) layout_.decimal = decimalOfAmbiguous(text, slot);
  if (layout_.decimal != 0 && !schema_.decimal && opening_.purpose == Purpose::Train) {
    opening_.schema->table.value().decimal = std::string(1, layout_.decimal);
  }
}

char TableReader::decimalOfAmbiguous(std::string_view text, size_t slot) {
  if (const std::optional<std::string>& known = schema_.decimal) {
    const char trained = *known == "," ? ',' : '.';
    if (suggestedDecimal_ != 0 && suggestedDecimal_ != trained && opening_.purpose != Purpose::Train) {
      opening_.warn("decimal", str(place(slot), excerpt(text), " is ambiguous, and is read with the training file's ",
                                   "decimal mark, \"", trained, "\"."));
    }
    return trained;
  }
  // Tables have semicolons because their numbers have decimal commas, and other delimiters go with points.
  const char usual = layout_.delimiter == ';' ? ',' : '.';
  if (text.find(usual) != std::string_view::npos) return usual;
  throw InputError(str(place(slot), excerpt(text), " is ambiguous: the mark may start decimals or separate thousands. ",
                       R"(Say which mark is the decimal one with decimal: "." or decimal: ",".)"));
}

bool TableReader::isMissingText(std::string_view text, size_t slot) const {
  if (slot >= slots_.endOfLabels || positions_[slot] < 0) return text.empty();
  if (slots_.columns[slot].separator) return false;
  if (text.empty()) return true;
  // With no policy to apply, "NA" in a feature is a category like any other. As a class it would be predicted.
  if (slot < slots_.firstLabel && schema_.missing == Missing::Error) return false;
  if (!isMissing(text) || text == "-" || lowercase(std::string(text)) == "none") return false;
  if (slot < slots_.firstLabel) return true;
  const auto output = std::ranges::upper_bound(slots_.outputs, slot) - slots_.outputs.begin() - 1;
  return std::ranges::count(opening_.schema->outputs[output].names, text) == 0;
}

bool TableReader::keepsRowWithout(size_t slot) {
  if (slot >= slots_.endOfLabels) throw InputError(str(place(slot), "the row does not say which sequence it is in."));
  const bool isLabel = slot >= slots_.firstLabel;
  if (isLabel && schema_.wholeSequences()) return true;  // The step is masked.
  if (schema_.missing == Missing::Error) {
    const bool training = opening_.purpose == Purpose::Train || opening_.purpose == Purpose::HeldOut;
    throw InputError(str(place(slot), "the value is missing. Fill it in, or ", training ? "set" : "train with",
                         isLabel ? " missing: drop." : " missing: drop, mean, median or zero."));
  }
  if (!isLabel && (schema_.missing != Missing::Drop || !opening_.hasLabels())) return true;
  if (dropped_++ == 0) firstDropped_ = place(slot);
  return false;
}

std::vector<std::string> splitClasses(std::string_view cell, const std::string& separator) {
  std::vector<std::string> classes;
  while (!cell.empty()) {
    const size_t end = separator.empty() ? cell.size() : std::min(cell.find(separator), cell.size());
    if (const std::string_view name = trim(cell.substr(0, end)); !name.empty()) classes.emplace_back(name);
    cell.remove_prefix(std::min(end + separator.size(), cell.size()));
  }
  return classes;
}

}  // namespace dl4cpp::data
