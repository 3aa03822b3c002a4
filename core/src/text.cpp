#include "dl4cpp/core/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>

#include "dl4cpp/core/internal/escape.h"

namespace dl4cpp {
namespace {

constexpr size_t kMaxNamesListed = 24;
constexpr size_t kLongestNameCompared = 200;

template <class T>
void appendDigits(std::string& text, T value) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

/// Drops case and separators, so that `nOut` and `n_out` are the same name.
std::string letters(std::string_view name) {
  std::string result;
  for (const char c : name.substr(0, kLongestNameCompared)) {
    if (c != '_' && c != '-' && c != ' ') result += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return result;
}

/// Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t editDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

void detail::appendNumber(std::string& text, int64_t value) { appendDigits(text, value); }
void detail::appendNumber(std::string& text, uint64_t value) { appendDigits(text, value); }
void detail::appendNumber(std::string& text, float value) { appendDigits(text, value); }
void detail::appendNumber(std::string& text, double value) { appendDigits(text, value); }

std::string quote(std::string_view text) { return str('"', escapeControls(text), '"'); }

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text += str(i == 0 ? "" : separator, parts[i]);
  return text;
}

std::string unknownName(std::string_view kind, std::string_view name, const std::vector<std::string>& known) {
  std::string message = str("unknown ", kind, ' ', quote(name), '.');
  if (known.empty()) return message;

  const std::string wanted = letters(name);
  const auto distance = [&](const std::string& candidate) { return editDistance(wanted, letters(candidate)); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<size_t>(1, wanted.size() / 3)) {
    return str(message, " Did you mean ", quote(nearest), '?');
  }
  const std::string all = known.size() <= kMaxNamesListed ? "; known: " + join(known) : "";
  return str(message, " The nearest is ", quote(nearest), all, '.');
}

}  // namespace dl4cpp
