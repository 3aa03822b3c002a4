#include "table/read/table.h"

#include <algorithm>

#include "io/unicode.h"
#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

/// Returns `3.0` as `3`, since a column of class numbers gains decimals in many programs.
std::string_view withoutZeroDecimals(std::string_view text) {
  const size_t mark = text.find_last_not_of('0');
  if (mark == std::string_view::npos || mark + 1 == text.size() || text[mark] != '.') return text;
  const std::string_view whole = text.substr(0, mark);
  double ignored = 0;
  return parseDigits(whole.substr(whole.starts_with('-') ? 1 : 0), ignored) ? whole : text;
}

}  // namespace

std::string plainText(std::string_view cell) { return composed(withPlainSpaces(withoutZeroDecimals(cell))); }

int64_t Dictionary::code(std::string_view text, int64_t row) {
  if (const auto known = codes_.find(text); known != codes_.end()) return known->second;
  const auto [entry, isNew] = codes_.emplace(plainText(text), std::ssize(texts_));
  if (isNew) {
    texts_.push_back(entry->first);
    firstRows_.push_back(row);
  }
  return entry->first == text ? entry->second : codes_.emplace(text, entry->second).first->second;
}

void Dictionary::forget(int64_t row) {
  if (firstRows_.empty() || firstRows_.back() != row) return;
  texts_.pop_back();
  firstRows_.pop_back();
  std::erase_if(codes_, [&](const auto& entry) { return entry.second == std::ssize(texts_); });
}

void Table::removeLastRow() {
  lines.pop_back();
  cells.resize(cells.size() - dictionaries.size());
  for (Dictionary& dictionary : dictionaries) dictionary.forget(size());
}

DataPlace RowOrigin::place(const Slots& slots, int64_t line, size_t slot) const {
  if (!isFile()) return {{file, line, 0, slots[slot].name}};
  if (slots[slot].source != ColumnSource::Cell) return {{file}};
  return {{file, line, positions[slot] + 1, names[slot]}};
}

const RowOrigin& Table::originOf(int64_t row) const {
  return *(std::ranges::upper_bound(origins, row, {}, &RowOrigin::firstRow) - 1);
}

Normalize normalizationOf(size_t slot, const ReadContext& context) {
  const Slots& slots = context.slots();
  const size_t input =
      slot < slots.firstLabel ? std::ranges::upper_bound(slots.inputs, slot) - slots.inputs.begin() - 1 : 0;
  return context.normalize.empty() ? Normalize::None : context.normalize[std::min(input, context.normalize.size() - 1)];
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
