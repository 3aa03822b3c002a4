#include "table/inspect/names.h"

#include <algorithm>
#include <string>
#include <vector>

#include "io/unicode.h"

namespace dl4cpp::data {
namespace {

using Words = std::vector<std::string>;

/// Splits `orderId` and `ORDER_ID` alike.
Words partsOf(std::string_view name) {
  const auto isLower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto isUpper = [](char c) { return c >= 'A' && c <= 'Z'; };
  Words words(1);
  for (size_t i = 0; i < name.size(); ++i) {
    const bool separates = std::string_view(" _-.#()[]").find(name[i]) != std::string_view::npos;
    if (separates || (i > 0 && isUpper(name[i]) && isLower(name[i - 1]))) words.emplace_back();
    if (!separates) words.back() += name[i];
  }
  std::erase(words, "");
  for (std::string& word : words) word = lowercase(word);
  return words;
}

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool isIdWord(std::string_view word) {
  return isOneOf(word,
                 {"id", "ids", "idx", "index", "key", "no", "nr", "nbr", "number", "code", "uid", "uuid", "serial"});
}

}  // namespace

bool namesIdentifier(std::string_view name) {
  const Words words = partsOf(name);
  return !words.empty() && (isIdWord(words.back()) || words.front() == "id");
}

bool namesSubject(std::string_view name) {
  Words words = partsOf(name);
  std::erase_if(words, [](const std::string& word) { return isIdWord(word) || word == "name"; });
  if (words.size() != 1) return false;
  std::string_view word = words[0];
  if (word.ends_with("id")) word.remove_suffix(2);
  return isOneOf(word,
                 {"patient", "subject", "participant", "person",   "individual", "respondent", "user",      "customer",
                  "client",  "member",  "student",     "employee", "speaker",    "writer",     "household", "family",
                  "animal",  "donor",   "specimen",    "session",  "recording",  "device",     "account"});
}

bool namesTime(std::string_view name) {
  const Words words = partsOf(name);
  if (words.empty()) return false;
  return isOneOf(words.back(), {"date", "datetime", "timestamp"}) ||
         (words.size() <= 2 && isOneOf(words.front(), {"time", "timestamp", "unix"})) ||
         (words.size() == 1 && isOneOf(words[0], {"year", "quarter", "month", "week", "day", "hour", "period", "step",
                                                  "timestep", "t", "ts", "ds"}));
}

}  // namespace dl4cpp::data
