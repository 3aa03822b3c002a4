#include "dl4cpp/core/internal/display.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "dl4cpp/core/text.h"

namespace dl4cpp {

std::string grouped(int64_t count) {
  std::string text = str(count);
  const int64_t firstDigit = count < 0 ? 1 : 0;
  for (int64_t at = std::ssize(text) - 3; at > firstDigit; at -= 3) text.insert(at, ",");
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return str(grouped(count), ' ', noun, count == 1 ? "" : "s");
}

std::string fixed(double value, int decimals) { return std::format("{:.{}f}", value, decimals); }

std::string significant(double value, int digits) { return std::format("{:.{}g}", value, digits); }

std::string byteSize(double bytes) {
  static constexpr std::array kUnits{"bytes", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return str(std::round(bytes * 10) / 10, ' ', kUnits[unit]);
}

size_t characterCount(std::string_view text) { return std::ranges::count_if(text, startsCharacter); }

}  // namespace dl4cpp
