#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dl4cpp::data {

inline bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// Parses a run of digits, or returns false. Pixels and counts are most of many tables, and need no general parser.
inline bool parseDigits(std::string_view text, double& value) {
  if (text.empty() || text.size() > 15) return false;
  int64_t whole = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return false;
    whole = whole * 10 + (c - '0');
  }
  value = static_cast<double>(whole);
  return true;
}

/// Parses a finite number as people and spreadsheets write it, given the decimal mark: also with a plus or a
/// typographic minus, in accountants' brackets, with grouped thousands, a currency sign, or a per cent sign.
std::optional<double> parseNumber(std::string_view text, char decimal);

/// Parses a number with the decimal mark that a file is known to have, or if that is 0 or does not fit, with either.
std::optional<double> parseAnyNumber(std::string_view text, char decimal);

/// Returns whether it is nothing but digits.
bool isDigits(std::string_view text);

/// Returns whether it is digits that start with a zero, as codes do and amounts do not.
inline bool hasLeadingZeros(std::string_view text) { return text.size() > 1 && text[0] == '0' && isDigits(text); }

/// Returns whether it is a number with either decimal mark.
bool isNumber(std::string_view text);

/// Returns the one decimal mark under which `text` is a number, or 0 if there are two, as in `12` and `1,234`, or none.
char decimalMarkOf(std::string_view text);

/// Returns whether it reads as two different numbers, as `1,234` does.
bool isAmbiguousNumber(std::string_view text);

/// Returns whether it is empty, or one of the usual words for a missing number: NA, NaN, null, ? and so on.
bool isMissing(std::string_view text);

/// This is the same for a category, where `-` and `None` may well be meant.
bool isMissingCategory(std::string_view text);

/// The spellings of a missing value that a config adds. Numbers match by value, so `-999` stands for `-999.0` too.
class MissingMarkers {
 public:
  explicit MissingMarkers(const std::vector<std::string>& markers);

  bool empty() const { return texts_.empty(); }
  bool has(double number) const;
  bool has(std::string_view cell, char decimal) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
};

}  // namespace dl4cpp::data
