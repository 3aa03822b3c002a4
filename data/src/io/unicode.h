#pragma once

#include <string>
#include <string_view>

// All text here is UTF-8. A space is one of Unicode's separators, a tab, a line feed or a zero-width space.
namespace dl4cpp::data {

/// Returns the number of bytes in the character at the start of `text`, which is 1 for a byte that starts none.
size_t characterLength(std::string_view text);

/// Returns the number of bytes in the space at the start of `text`, or 0 if there is none.
size_t spaceLength(std::string_view text);

/// Returns `text` without spaces at either end.
std::string_view trim(std::string_view text);

/// Returns `text` with its accents composed (NFC), since the two forms look the same.
std::string composed(std::string text);

/// Returns `text` composed, without spaces and with its case folded, to compare spellings.
std::string folded(std::string_view text);

/// Returns `text` with an ordinary space for each no-break space, since the two look the same.
std::string withPlainSpaces(std::string_view text);

/// Returns the words of `text`, case folded and in their compatibility forms (NFKC), with a space before each and after
/// the last. A sign such as `?` or an emoji is a word, and so is each character of a script that writes no spaces.
std::u32string wordsOf(std::string_view text);

/// Returns `text` with its ASCII letters in lower case.
std::string lowercase(std::string text);

}  // namespace dl4cpp::data
