#include "table/inspect/column_counter.h"

#include <algorithm>

#include "io/unicode.h"
#include "table/read/numbers.h"
#include "table/read/table.h"

namespace dl4cpp::data {
namespace {

/// More different words than this among numbers are data.
constexpr size_t kMaxMarkerWords = 3;
constexpr size_t kMaxCategories = 20;

/// Returns whether it is like 99, -999 or 9999.9.
bool isNines(double number) {
  const double size = std::abs(number);
  if (size < 99 || size > 1e15) return false;
  const double below = std::pow(10, std::round(std::log10(size))) - size;
  return below == 1 || (size > 999 && (std::abs(below - 0.1) < 1e-6 || std::abs(below - 0.01) < 1e-6)) ||
         (number < 0 && std::abs(below - 0.1) < 1e-6);
}

std::string spelled(double number) { return number == std::floor(number) ? str(std::llround(number)) : str(number); }

/// A script without spaces has about two characters to a word. These bytes start its characters.
double wordsIn(std::string_view cell) {
  const auto isUnspaced = [](uint8_t c) { return c == 0xe0 || (c >= 0xe3 && c <= 0xe9); };
  return static_cast<double>(1 + std::ranges::count(cell, ' ')) +
         0.5 * static_cast<double>(std::ranges::count_if(cell, isUnspaced));
}

size_t hashOfText(std::string_view cell) { return std::hash<std::string>()(folded(plainText(cell))); }

}  // namespace

void ColumnCounter::add(std::string_view cell, char decimal) {
  if (isMissing(cell)) {
    ++missing_[std::string(cell)];
    return;
  }
  const std::optional<double> number = parseAnyNumber(cell, decimal);
  if (notDates_.size() <= kMaxMarkerWords) {
    const bool isDate = dates_.add(cell) && dates_.hasDates();
    dateCount_ += isDate ? 1 : 0;
    if (!isDate && std::ranges::count(notDates_, cell) == 0) notDates_.emplace_back(cell);
  }
  if (number) {
    addNumber(*number, cell);
  } else {
    ++texts_;
    words_ += wordsIn(cell);
    if (firstTexts_.size() <= kMaxMarkerWords && std::ranges::count(firstTexts_, cell) == 0)
      firstTexts_.emplace_back(cell);
  }
  if (std::ssize(hashes_) >= maxDistinct_) return;
  ++counted_;
  hashes_.insert(number && !hasLeadingZeros(cell) ? std::hash<double>()(*number) : hashOfText(cell));
}

void ColumnCounter::addNumber(double number, std::string_view cell) {
  ++numbers_;
  whole_ = whole_ && number == std::floor(number);
  digits_ = digits_ && isDigits(cell);
  padded_ = padded_ || hasLeadingZeros(cell);
  if (cell.find("99") != std::string_view::npos && isNines(number)) {
    ++nines_[number];
    return;
  }
  moments_.add(number);
  min_ = std::min(min_, number);
  max_ = std::max(max_, number);
}

ColumnKind ColumnCounter::kind(bool codes) const {
  return texts_ > numbers_ || (codes && padded_ && digits_) ? ColumnKind::Category : ColumnKind::Number;
}

ColumnFindings ColumnCounter::findings(ColumnKind kind) const {
  ColumnFindings found{{kind}};
  found.numbers = numbers_;
  found.distinct = std::ssize(hashes_);
  found.dates = holdsDates();
  found.words = words_ / static_cast<double>(std::max<int64_t>(1, texts_));
  found.nonNegative = numbers_ > 0 && min_ >= 0 && (nines_.empty() || nines_.begin()->first > 0);
  std::map<std::string, int64_t> markers = listed_;
  bool others = texts_ > 0;
  for (const auto& [cell, count] : missing_) {
    if (kind == ColumnKind::Number || isMissingCategory(cell)) {
      markers[cell] += count;
    } else {
      ++found.distinct;
      others = true;
    }
  }
  for (const auto& [cell, count] : markers) {
    found.missingMarkers.push_back(cell);
    found.missing += count;
  }
  found.wholeNumbers = whole_ && numbers_ > 0 && !others;
  return found;
}

bool ColumnCounter::holdsDates() const {
  return notDates_.size() <= kMaxMarkerWords && dateCount_ > 0 && 10 * dateCount_ >= 9 * (numbers_ + texts_);
}

std::vector<std::string> ColumnCounter::likelyMarkers() const {
  if (holdsDates()) return notDates_;
  std::vector<std::string> markers;
  // Among a few numbers, `5+` is rather one of some categories.
  const auto isWord = [&](const std::string& text) {
    return hashes_.size() > kMaxCategories || text.find_first_of("123456789") == std::string::npos;
  };
  if (firstTexts_.size() <= kMaxMarkerWords && std::ranges::all_of(firstTexts_, isWord)) markers = firstTexts_;
  for (const auto& [number, count] : nines_) {
    const double gap = std::max(min_ - number, number - max_);
    if (max_ >= min_ && 2 * count < numbers_ && (gap > 3 * (max_ - min_) || (number < 0 && min_ >= 0))) {
      markers.push_back(spelled(number));
    }
  }
  return markers;
}

bool ColumnCounter::has(const std::string& marker) const {
  const std::optional<double> number = parseAnyNumber(marker, 0);
  return number ? nines_.contains(*number) : hashes_.contains(hashOfText(marker));
}

double ColumnCounter::deviation(const std::vector<std::string>& markers) const {
  Moments moments = moments_;
  for (const auto& [number, count] : nines_) {
    if (std::ranges::count(markers, spelled(number)) == 0) moments.add(number, static_cast<double>(count));
  }
  return moments.deviation();
}

}  // namespace dl4cpp::data
