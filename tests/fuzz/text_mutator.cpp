#include "fuzz/text_mutator.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace dl4cpp::fuzz {
namespace {

using Entry = TextMutator::Entry;
using std::string_view;

// clang-format off
constexpr std::array kNumbers{
    "0", "0", "1", "1", "2", "2", "3", "4", "5", "7", "9", "17", "-1", "-1", "-2", "-3", "-9", "100", "65536", "3000000",
    "2147483647", "2147483648", "-2147483648", "4294967296", "1099511627776", "4611686018427387904",
    "9223372036854775807", "-9223372036854775808", "0.5", "1e300"};
constexpr std::array kOddValues{
    "null", "true", "false", "[]", "{}", "[0]", "[1]", "[-1]", "[[]]", "[null]", "[1, 1]", "[2, 1, 3]", "\"\"", "\"NaN\"",
    "[1, 1, 1, 1, 1, 1, 1, 1, 1]"};
// clang-format on

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isLetter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '@'; }

size_t skipSpaces(string_view text, size_t at) { return std::min(text.find_first_not_of(" \n", at), text.size()); }

/// Where the string, bracket or bare word that starts at `at` ends.
size_t endOfValue(string_view text, size_t at) {
  if (at == text.size() || string_view("\"[{").find(text[at]) == string_view::npos) {
    return std::min(text.find_first_of(" ,]}\n", at), text.size());
  }
  int depth = 0;
  bool quoted = false;
  do {
    const char c = text[at++];
    if (c == '"') quoted = !quoted;
    if (quoted && c == '\\') ++at;
    if (!quoted) depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  } while (at < text.size() && (quoted || depth > 0));
  return std::min(at, text.size());
}

std::vector<Entry> entriesOf(string_view text) {
  std::vector<Entry> entries;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    while (at < text.size() && isLetter(text[at])) ++at;
    const size_t quotes = start > 0 && text[start - 1] == '"' && text.substr(at).starts_with('"') ? 1 : 0;
    const string_view after = text.substr(at + quotes);
    if (at == start || !(after.starts_with(':') || after.starts_with(" :") || after.starts_with(" {"))) continue;
    const size_t value = skipSpaces(text, at + quotes + (after.starts_with(" :") ? 2 : 1));
    const string_view upToEnd = text.substr(0, endOfValue(text, value));
    entries.push_back({text.substr(start, at - start), upToEnd.substr(value), upToEnd.substr(start - quotes)});
  }
  return entries;
}

/// `text` with another `part`, which is a view of it.
std::string replaced(string_view text, string_view part, string_view other) {
  return std::string(text).replace(part.data() - text.data(), part.size(), other);
}

std::string twice(string_view first, string_view second) { return std::string(first).append(", ").append(second); }

/// Also takes out the comma that would be left over.
std::string without(string_view text, string_view part) {
  size_t start = part.data() - text.data();
  size_t end = start + part.size();
  const size_t before = start == 0 ? string_view::npos : text.find_last_not_of(" \n", start - 1);
  if (text.substr(end).starts_with(',')) {
    ++end;
  } else if (before != string_view::npos && text[before] == ',') {
    start = before;
  }
  return std::string(text).erase(start, end - start);
}

}  // namespace

TextMutator::TextMutator(std::vector<std::string> examples) : examples_(std::move(examples)) {
  for (const std::string& example : examples_) {
    for (const Entry& entry : entriesOf(example)) {
      std::vector<size_t>& same = byWhole_[entry.whole];
      if (same.empty()) byKey_[entry.key].push_back(entries_.size());
      same.push_back(entries_.size());
      entries_.push_back(entry);
    }
  }
}

std::string TextMutator::mutate(string_view text, unsigned seed) {
  random_.seed(seed);
  const unsigned choice = random_() % 10;
  return choice < 4 ? changeNumber(text) : choice < 5 ? changeItem(text) : changeEntry(text);
}

std::string TextMutator::changeNumber(string_view text) {
  std::vector<string_view> numbers;
  for (size_t at = 1; at < text.size(); ++at) {
    if ((!isDigit(text[at]) && text[at] != '-') || string_view(" :,[").find(text[at - 1]) == string_view::npos)
      continue;
    numbers.push_back(text.substr(at, endOfValue(text, at) - at));
  }
  return numbers.empty() ? changeEntry(text) : replaced(text, pick(numbers), pick(kNumbers));
}

std::string TextMutator::changeItem(string_view text) {
  std::vector<string_view> items;
  for (size_t at = 0; (at = text.find_first_of("[,", at)) != string_view::npos;) {
    at = skipSpaces(text, at + 1);
    const size_t end = endOfValue(text, at);
    if (end > at && text[end - 1] != ':' && !text.substr(end).starts_with(':'))
      items.push_back(text.substr(at, end - at));
  }
  if (items.empty()) return changeEntry(text);
  const string_view item = pick(items);
  const unsigned choice = random_() % 3;
  return choice == 0 ? without(text, item) : replaced(text, item, choice == 1 ? twice(item, item) : pick(items));
}

std::string TextMutator::changeEntry(string_view text) {
  const std::vector<Entry> own = entriesOf(text);
  if (own.empty()) return std::string(text);
  const Entry& entry = pick(own);
  const unsigned choice = random_() % 10;
  if (choice < 2) return without(text, entry.whole);
  if (choice < 3) return replaced(text, entry.whole, twice(entry.whole, entry.whole));
  if (choice < 4 || !byKey_.contains(entry.key)) return replaced(text, entry.value, pick(kOddValues));
  if (choice < 5) {
    std::vector<Entry> namesakes;
    std::ranges::copy_if(own, std::back_inserter(namesakes),
                         [&](const Entry& other) { return other.key == entry.key; });
    return replaced(text, entry.value, pick(namesakes).value);
  }
  if (choice < 9) return replaced(text, entry.value, entries_[pick(byKey_[entry.key])].value);

  // What follows such an entry elsewhere is likely to belong beside it.
  const size_t like = pick(byWhole_.contains(entry.whole) ? byWhole_[entry.whole] : byKey_[entry.key]);
  return replaced(text, entry.whole, twice(entry.whole, entries_[(like + 1 + random_() % 4) % entries_.size()].whole));
}

}  // namespace dl4cpp::fuzz
