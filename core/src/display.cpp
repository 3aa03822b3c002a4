#include "dl4cpp/core/internal/display.h"

#include <algorithm>

#include "dl4cpp/core/text.h"

namespace dl4cpp {

std::string grouped(int64_t count) {
  std::string text = str(count);
  const int64_t firstDigit = count < 0 ? 1 : 0;
  for (int64_t at = std::ssize(text) - 3; at > firstDigit; at -= 3) text.insert(at, ",");
  return text;
}

size_t characterCount(std::string_view text) { return std::ranges::count_if(text, startsCharacter); }

}  // namespace dl4cpp
