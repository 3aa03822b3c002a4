#include "report/format.h"

#include <cmath>

#include "dl4cpp/core/text.h"

namespace dl4cpp::eval {
namespace {

constexpr double kLargestInFull = 1e12;

}  // namespace

std::string scoreText(double value, int decimals) {
  if (std::isnan(value)) return "n/a";
  // Adding zero turns -0 into 0.
  return std::abs(value) < kLargestInFull ? fixed(value + 0.0, decimals) : significant(value, decimals);
}

std::string percent(double share, int decimals) {
  return scoreText(100 * share, decimals) + (std::isnan(share) ? "" : "%");
}

std::string amountText(double value, int digits) {
  if (std::isnan(value)) return "n/a";
  const bool whole = std::abs(value) >= std::pow(10, digits) && std::abs(value) < kLargestInFull;
  return whole ? fixed(value, 0) : significant(value + 0.0, digits);
}

std::string printable(std::string_view text, size_t most) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string result;
  size_t characters = 0;
  for (const char c : text) {
    if (startsCharacter(c) && ++characters > most) return result + "…";
    if (c == '\n' || c == '\t' || c == '\r') {
      result += c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r";
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      result += str("\\x", kHex[c >> 4], kHex[c & 15]);
    } else {
      result += c;
    }
  }
  return result;
}

std::string displayName(std::string_view name, size_t most) {
  const bool blankEnds = name.empty() || name.starts_with(' ') || name.ends_with(' ');
  return blankEnds ? str('"', printable(name, most), '"') : printable(name, most);
}

}  // namespace dl4cpp::eval
