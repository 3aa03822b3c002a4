#pragma once

#include <optional>
#include <string_view>

namespace dl4cpp::data {

/// A number as people and spreadsheets write it, given the decimal mark: also with a plus or a typographic minus, in
/// accountants' brackets, with grouped thousands, a currency sign, or a per cent sign (`12%` is 0.12). Always finite.
std::optional<double> parseNumber(std::string_view text, char decimal);

/// Whether it is a number with either decimal mark.
bool isNumber(std::string_view text);

/// The one decimal mark under which `text` is a number. 0 if there are two, as in `12` and `1,234`, or none.
char decimalMarkOf(std::string_view text);

/// Whether it reads as two different numbers, as `1,234` does.
bool isAmbiguousNumber(std::string_view text);

/// Empty, or one of the usual words for a missing number: NA, NaN, null, ? and so on.
bool isMissing(std::string_view text);

}  // namespace dl4cpp::data
