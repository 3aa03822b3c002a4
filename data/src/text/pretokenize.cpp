#include "text/pretokenize.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "io/unicode.h"

namespace dl4cpp::data {
namespace {

using Code = utf8proc_int32_t;

constexpr Code kReplacement = 0xfffd;

Code firstOf(std::string_view text) {
  Code code = -1;
  utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return code < 0 ? kReplacement : code;
}

std::string encoded(Code code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data())};
}

/// Returns the first letter of the general category, or 'Z' for all that Unicode calls white space.
char classOf(Code code) { return (code >= 9 && code <= 13) || code == 0x85 ? 'Z' : utf8proc_category_string(code)[0]; }

bool isControl(Code code) {
  const bool isOther = utf8proc_category_string(code)[0] == 'C' && utf8proc_category(code) != UTF8PROC_CATEGORY_CN;
  return code == kReplacement || (isOther && code != '\t' && code != '\n' && code != '\r');
}

bool isChinese(Code code) {
  static constexpr std::array<std::pair<Code, Code>, 7> kBlocks{{{0x4e00, 0x9fff},
                                                                 {0x3400, 0x4dbf},
                                                                 {0x20000, 0x2a6df},
                                                                 {0x2a700, 0x2b81f},
                                                                 {0x2b920, 0x2ceaf},
                                                                 {0xf900, 0xfaff},
                                                                 {0x2f800, 0x2fa1f}}};
  return std::ranges::any_of(kBlocks, [&](const auto& block) { return code >= block.first && code <= block.second; });
}

/// BERT counts ASCII's symbols, such as `$`, as punctuation.
bool isPunctuation(Code code) { return classOf(code) == 'P' || (code < 0x80 && classOf(code) == 'S'); }

std::vector<Code> normalized(Code code, const BertNormalizer& normalizer) {
  constexpr int kMaxParts = 8;
  std::vector<Code> parts(kMaxParts, code);
  parts.resize(normalizer.stripsAccents
                   ? utf8proc_decompose_char(code, parts.data(), kMaxParts, UTF8PROC_DECOMPOSE, nullptr)
                   : 1);
  if (normalizer.stripsAccents)
    std::erase_if(parts, [](Code part) { return utf8proc_category(part) == UTF8PROC_CATEGORY_MN; });
  if (!normalizer.lowercases) return parts;
  // A capital I with a dot is the one letter whose lower case is two characters.
  if (parts == std::vector<Code>{0x130}) return {'i', 0x307};
  std::ranges::transform(parts, parts.begin(), utf8proc_tolower);
  return parts;
}

/// Returns the class that the characters of one of GPT-2's words share.
char runClassOf(std::string_view text) {
  const char own = classOf(firstOf(text));
  return own == 'L' || own == 'N' || own == 'Z' ? own : 'P';
}

size_t lengthOfGpt2Word(std::string_view text) {
  for (const std::string_view contraction : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(contraction)) return contraction.size();
  }
  size_t end = text.size() > 1 && text[0] == ' ' && runClassOf(text.substr(1)) != 'Z' ? 1 : 0;
  const char run = runClassOf(text.substr(end));
  size_t last = 0;
  for (; end < text.size() && runClassOf(text.substr(end)) == run; end += characterLength(text.substr(end))) last = end;
  // The last of several spaces belongs to the word after them.
  return run == 'Z' && end < text.size() && last > 0 ? last : end;
}

}  // namespace

std::vector<std::string> bertWords(std::string_view text, const BertNormalizer& normalizer) {
  std::vector<std::string> words(1);
  for (; !text.empty(); text.remove_prefix(characterLength(text))) {
    const Code given = firstOf(text);
    if (normalizer.cleans && isControl(given)) continue;
    for (const Code code : normalized(given, normalizer)) {
      const bool standsAlone = isPunctuation(code) || (normalizer.splitsChinese && isChinese(given));
      if (standsAlone) words.emplace_back();
      if (classOf(code) != 'Z') words.back() += encoded(code);
      if (standsAlone || classOf(code) == 'Z') words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

std::vector<std::string> gpt2Words(std::string_view text) {
  std::vector<std::string> words;
  for (; !text.empty(); text.remove_prefix(words.back().size()))
    words.emplace_back(text.substr(0, lengthOfGpt2Word(text)));
  return words;
}

std::string symbolOfByte(unsigned char byte) {
  // The bytes that are no visible character in Latin-1 take the characters from 256 on, in order.
  if (byte <= 0x20) return encoded(0x100 + byte);
  if (byte >= 0x7f && byte <= 0xa0) return encoded(0x121 + byte - 0x7f);
  return encoded(byte == 0xad ? 0x143 : byte);
}

}  // namespace dl4cpp::data
