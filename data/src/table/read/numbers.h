#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace dl4cpp::data {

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

}  // namespace dl4cpp::data
