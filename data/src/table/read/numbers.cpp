#include "table/read/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <string>

#include "io/unicode.h"

namespace dl4cpp::data {
namespace {

std::optional<double> parsePlain(std::string_view text, char decimal) {
  double value = 0;
  const char* start = std::to_address(text.begin());
  const char* end = start + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(start, end, value, options);
  if (result.ptr != end || text.empty() || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool takePrefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  const auto* found = std::ranges::find_if(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

bool takeSuffix(std::string_view& text, std::initializer_list<std::string_view> suffixes) {
  const auto* found = std::ranges::find_if(suffixes, [&](std::string_view suffix) { return text.ends_with(suffix); });
  if (found != suffixes.end()) text = trim(text.substr(0, text.size() - found->size()));
  return found != suffixes.end();
}

bool takeGroupSeparator(std::string_view& text, char decimal) {
  const size_t space = text.starts_with('\t') || text.starts_with('\n') ? 0 : spaceLength(text);
  text.remove_prefix(space);
  return space > 0 || takePrefix(text, {decimal == '.' ? "," : ".", "'", "\u2019"});
}

/// Returns `text` without the separators between groups of three digits. Other separators stay, and fail to parse.
std::string ungrouped(std::string_view text, char decimal) {
  const auto digitCount = [&] { return std::ranges::find_if_not(text, isDigit) - text.begin(); };
  std::string plain;
  if (const auto leading = digitCount(); leading >= 1 && leading <= 3 && text[0] != '0') {
    plain = text.substr(0, leading);
    text.remove_prefix(leading);
    for (std::string_view before = text; takeGroupSeparator(text, decimal); before = text) {
      if (digitCount() != 3) return plain.append(before);
      plain += text.substr(0, 3);
      text.remove_prefix(3);
    }
  }
  return plain.append(text);
}

std::optional<double> parseFormatted(std::string_view text, char decimal) {
  const std::initializer_list<std::string_view> currencies = {"$", "€", "£", "¥", "₹"};
  const std::initializer_list<std::string_view> minuses = {"-", "\u2212", "\u2013"};
  takePrefix(text, {"'"});
  bool negative = text.size() > 2 && text.front() == '(' && text.back() == ')';
  if (negative) {
    text = text.substr(1, text.size() - 2);
  } else {
    negative = !takePrefix(text, {"+"}) && takePrefix(text, minuses);
  }
  if (takePrefix(text, currencies)) {
    text = trim(text);
    negative = negative || takePrefix(text, minuses);
  }
  const bool percent = !takeSuffix(text, currencies) && takeSuffix(text, {"%"});
  if (text.empty() || (!isDigit(text[0]) && text[0] != decimal)) return std::nullopt;
  const std::optional<double> value = parsePlain(ungrouped(text, decimal), decimal);
  if (!value) return std::nullopt;
  return (negative ? -*value : *value) / (percent ? 100 : 1);
}

}  // namespace

std::optional<double> parseNumber(std::string_view text, char decimal) {
  if (const std::optional<double> value = parsePlain(text, decimal)) return value;
  return parseFormatted(text, decimal);
}

std::optional<double> parseAnyNumber(std::string_view text, char decimal) {
  const std::optional<double> value = parseNumber(text, decimal == ',' ? ',' : '.');
  return value ? value : parseNumber(text, decimal == ',' ? '.' : ',');
}

bool isDigits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, isDigit); }

bool isNumber(std::string_view text) { return parseAnyNumber(text, 0).has_value(); }

char decimalMarkOf(std::string_view text) {
  const bool point = parseNumber(text, '.').has_value();
  const bool comma = parseNumber(text, ',').has_value();
  return point == comma ? '\0' : point ? '.' : ',';
}

bool isAmbiguousNumber(std::string_view text) {
  const std::optional<double> point = parseNumber(text, '.');
  const std::optional<double> comma = parseNumber(text, ',');
  return point && comma && *point != *comma;
}

bool isMissing(std::string_view text) {
  static constexpr std::array<std::string_view, 16> kWords = {
      "", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-", "--", ".", "\\n", "\u2014"};
  const auto sameLetter = [](char c, char lower) { return (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) == lower; };
  return text.size() <= 4 &&
         std::ranges::any_of(kWords, [&](std::string_view word) { return std::ranges::equal(text, word, sameLetter); });
}

bool isMissingCategory(std::string_view text) {
  return isMissing(text) && text != "-" && lowercase(std::string(text)) != "none";
}

MissingMarkers::MissingMarkers(const std::vector<std::string>& markers) {
  for (const std::string& marker : markers) {
    texts_.push_back(folded(marker));
    if (const std::optional<double> number = parseAnyNumber(marker, 0)) numbers_.push_back(*number);
  }
}

bool MissingMarkers::has(double number) const { return std::ranges::find(numbers_, number) != numbers_.end(); }

bool MissingMarkers::has(std::string_view cell, char decimal) const {
  if (empty()) return false;
  const std::optional<double> number = parseAnyNumber(cell, decimal);
  return number ? has(*number) : std::ranges::find(texts_, folded(cell)) != texts_.end();
}

}  // namespace dl4cpp::data
