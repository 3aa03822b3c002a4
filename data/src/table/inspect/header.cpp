#include "table/inspect/header.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "table/read/numbers.h"

namespace dl4cpp::data {
namespace {

using Numbers = std::vector<double>;

constexpr size_t kRowsToCompare = 100;

Numbers numbersIn(const SampleRow& row, const std::vector<size_t>& columns) {
  Numbers numbers;
  for (const size_t column : columns) {
    if (column >= row.cells.size()) break;
    if (const std::optional<double> number = parseAnyNumber(row.cells[column], 0)) numbers.push_back(*number);
  }
  return numbers;
}

Numbers numbersIn(std::span<const SampleRow> rows, size_t column) {
  Numbers numbers;
  for (const SampleRow& row : rows) std::ranges::copy(numbersIn(row, {column}), std::back_inserter(numbers));
  return numbers;
}

bool isWhole(double number) { return number == std::floor(number); }

bool isYear(double number) { return isWhole(number) && number >= 1800 && number <= 2100; }

bool isMonotone(const Numbers& numbers) {
  return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
         std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end();
}

bool hasEvenSteps(const Numbers& numbers) {
  const auto differs = [&](double a, double b) { return std::abs((b - a) / (numbers[1] - numbers[0]) - 1) > 1e-3; };
  return numbers.size() >= 2 && isMonotone(numbers) && std::ranges::adjacent_find(numbers, differs) == numbers.end();
}

/// Returns whether a number lies far outside its column, or is the only one there that is whole.
bool isUnlike(double number, const Numbers& column) {
  if (column.size() < 3) return false;
  const auto [min, max] = std::ranges::minmax(column);
  const bool fractions = column.size() >= 8 && 5 * std::ranges::count_if(column, isWhole) <= std::ssize(column);
  return (max > min && (number < 2 * min - max || number > 2 * max - min)) || (fractions && isWhole(number));
}

/// Returns whether most cells of the first row come again in their columns, as categories do and names do not.
bool recursBelow(const std::vector<std::string>& first, std::span<const SampleRow> below) {
  size_t recurring = 0;
  for (size_t column = 0; column < first.size(); ++column) {
    const auto repeats = [&](const SampleRow& row) {
      return column < row.cells.size() && row.cells[column] == first[column] && row.cells != first;
    };
    recurring += std::ranges::any_of(below, repeats) ? 1 : 0;
  }
  return 2 * recurring > first.size();
}

/// A number that is too large to count a column can only be the name of one.
bool hasExpectedNumber(const std::vector<std::string>& first, const Expected& expected) {
  const std::set<std::string_view> cells(first.begin(), first.end());
  return std::ranges::any_of(expected.names, [&](const std::string& name) {
    const std::optional<double> number = cells.contains(name) ? parseAnyNumber(name, 0) : std::nullopt;
    return number && (!isWhole(*number) || *number >= static_cast<double>(first.size()));
  });
}

/// Judges a first row that has numbers above numbers in `columns`. It may still name them, by years or wavelengths.
bool numbersAreNames(const TableFile& file, std::span<const SampleRow> rows, const std::vector<size_t>& columns,
                     bool wordAboveNumbers) {
  const std::span<const SampleRow> below = rows.subspan(1);
  const Numbers names = numbersIn(rows[0], columns);
  const auto isRareBelow = [&](bool (*test)(const Numbers&)) {
    const auto passes = [&](const SampleRow& row) { return test(numbersIn(row, columns)); };
    return 5 * std::ranges::count_if(below, passes) < std::ssize(below);
  };
  const bool years = std::ranges::all_of(names, isYear);
  const bool stepped = names.size() >= 3 && hasEvenSteps(names) && isRareBelow(hasEvenSteps);
  const bool sorted = names.size() >= 5 && isMonotone(names) && isRareBelow(isMonotone);
  const bool axis = stepped || sorted || (years && names.size() >= 2 && isMonotone(names));

  size_t unlike = 0;
  for (size_t i = 0; i < columns.size(); ++i) unlike += isUnlike(names[i], numbersIn(below, columns[i])) ? 1 : 0;
  const bool apart = 2 * unlike > columns.size();

  // A name above a few categories is none of them.
  bool wordAboveCategories = false;
  for (size_t column = 0; column < rows[0].cells.size() && !wordAboveCategories; ++column) {
    const std::string& word = rows[0].cells[column];
    if (isMissing(word) || isNumber(word)) continue;
    std::set<std::string_view> texts;
    for (const SampleRow& row : below)
      texts.insert(column < row.cells.size() ? std::string_view(row.cells[column]) : "");
    wordAboveCategories = 3 * texts.size() <= below.size() && !texts.contains(word);
  }
  const bool word = wordAboveNumbers || wordAboveCategories;

  if ((axis && (apart || word)) || (apart && word && (columns.size() >= 3 || years))) return true;
  if (stepped && (years || names.size() >= 4)) {
    throw InputError({file.path, rows[0].line, 0, "header"},
                     "these numbers go up or down in even steps, so they may be the columns' names or a row of data. "
                     "Say which with header: true or header: false.");
  }
  return false;
}

}  // namespace

bool isHeader(const TableFile& file, std::span<const SampleRow> rows, const Expected& expected) {
  const std::vector<std::string>& first = rows[0].cells;
  if (expected.header && hasExpectedNumber(first, expected)) return true;
  const std::span<const SampleRow> compared = rows.first(std::min(rows.size(), kRowsToCompare + 1));
  const std::span<const SampleRow> below = compared.subspan(1);
  size_t words = 0;
  size_t counted = 0;  // Pandas numbers the columns 0, 1, 2.
  std::vector<size_t> numbers;
  for (size_t column = 0; column < first.size(); ++column) {
    if (first[column] == str(counted)) ++counted;
    if (isMissing(first[column]) || 2 * numbersIn(below, column).size() < below.size()) continue;
    if (isNumber(first[column])) {
      numbers.push_back(column);
    } else {
      ++words;
    }
  }
  if (below.empty()) return numbers.empty() && expected.header;
  if (words + numbers.size() == 0) return expected.header && !recursBelow(first, rows.subspan(1));
  if (words >= numbers.size() || (counted >= 3 && counted >= numbers.size())) return true;
  return expected.header && numbersAreNames(file, compared, numbers, words > 0);
}

}  // namespace dl4cpp::data
