#include "io/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::data {
namespace {

struct Character {
  utf8proc_int32_t code;  ///< This is negative for a byte that starts no character.
  size_t length;
};

Character firstOf(std::string_view text) {
  if (static_cast<signed char>(text[0]) >= 0) return {text[0], 1};
  utf8proc_int32_t code = -1;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return length > 0 ? Character{code, static_cast<size_t>(length)} : Character{-1, 1};
}

bool isSpace(utf8proc_int32_t code) {
  if (code < 0x80) return code == ' ' || code == '\t' || code == '\n';
  // Unicode counts the two zero-width spaces as format characters.
  if (code == 0x200b || code == 0xfeff) return true;
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool isNoBreakSpace(utf8proc_int32_t code) {
  return code >= 0x80 && isSpace(code) && utf8proc_get_property(code)->decomp_type == UTF8PROC_DECOMP_TYPE_NOBREAK;
}

/// These are Thai, Lao, Burmese, Khmer, kana and the ideographs.
bool isUnspaced(utf8proc_int32_t code) {
  return (code >= 0xe00 && code <= 0xeff) || (code >= 0x1000 && code <= 0x109f) || (code >= 0x1780 && code <= 0x17ff) ||
         (code >= 0x3040 && code <= 0x30ff) || (code >= 0x3400 && code <= 0x9fff) ||
         (code >= 0x20000 && code <= 0x3ffff);
}

template <class Matches>
std::string replaced(std::string_view text, Matches matches, std::string_view replacement) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character character = firstOf(text);
    result += matches(character.code) ? replacement : text.substr(0, character.length);
    text.remove_prefix(character.length);
  }
  return result;
}

/// ASCII, and text that is not UTF-8, stay as they are.
std::string normalized(std::string text, bool foldCase) {
  if (std::ranges::all_of(text, [](signed char c) { return c >= 0; })) return text;
  utf8proc_uint8_t* bytes = nullptr;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | (foldCase ? UTF8PROC_CASEFOLD : 0));
  const auto length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes, options);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return length < 0 ? text : std::string(bytes, bytes + length);
}

}  // namespace

size_t characterLength(std::string_view text) { return firstOf(text).length; }

size_t spaceLength(std::string_view text) {
  if (text.empty()) return 0;
  const Character character = firstOf(text);
  return isSpace(character.code) ? character.length : 0;
}

std::string_view trim(std::string_view text) {
  while (const size_t length = spaceLength(text)) text.remove_prefix(length);
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && !startsCharacter(text[last])) --last;
    if (spaceLength(text.substr(last)) == 0) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string composed(std::string text) { return normalized(std::move(text), false); }

std::string folded(std::string_view text) { return normalized(lowercase(replaced(text, isSpace, "")), true); }

std::string withPlainSpaces(std::string_view text) { return replaced(text, isNoBreakSpace, " "); }

std::u32string wordsOf(std::string_view text) {
  std::string plain = lowercase(std::string(text));
  if (std::ranges::any_of(text, [](char c) { return (c & 0x80) != 0; })) {
    constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                                             UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    utf8proc_uint8_t* mapped = nullptr;
    const auto length =
        utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &mapped, kOptions);
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, std::free);
    if (length >= 0) plain.assign(reinterpret_cast<const char*>(mapped), length);
  }

  std::u32string words = U" ";
  bool joins = false;  // The word so far takes more letters.
  for (std::string_view rest = plain; !rest.empty();) {
    const auto [code, length] = firstOf(rest);
    rest.remove_prefix(length);
    const utf8proc_category_t category = code < 0 ? UTF8PROC_CATEGORY_CC : utf8proc_category(code);
    const bool isMark = category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
    const bool isLetter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO && !isUnspaced(code);
    if (!isMark && !(joins && isLetter) && words.back() != U' ') words += U' ';
    if (category < UTF8PROC_CATEGORY_ZS) words += static_cast<char32_t>(code);
    joins = isLetter;
  }
  return words.back() == U' ' ? words : words + U' ';
}

std::string lowercase(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

}  // namespace dl4cpp::data
