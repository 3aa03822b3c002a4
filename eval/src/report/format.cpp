#include "report/format.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/core/internal/escape.h"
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

std::string printable(std::string_view text, size_t limit) {
  size_t characters = 0;
  const auto* end = std::ranges::find_if(text, [&](char c) { return startsCharacter(c) && ++characters > limit; });
  return escapeControls({text.begin(), end}) + (end == text.end() ? "" : "…");
}

std::string displayName(std::string_view name, size_t limit) {
  const bool blankEnds = name.empty() || name.starts_with(' ') || name.ends_with(' ');
  return blankEnds ? str('"', printable(name, limit), '"') : printable(name, limit);
}

data::Provenance withoutFolders(data::Provenance source) {
  const std::filesystem::path file = source.file;
  const bool wholeFile = source.line == 0 && source.index < 0;
  source.file = (wholeFile ? file.parent_path().filename() / file.filename() : file.filename()).string();
  return source;
}

std::string placeOf(const data::Provenance& source) { return printable(toString(withoutFolders(source)), 200); }

std::string withoutFolders(const std::string& message) {
  return message.starts_with('/') ? message.substr(message.rfind('/', message.find(": ")) + 1) : message;
}

}  // namespace dl4cpp::eval
