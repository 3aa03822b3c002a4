#pragma once

#include <string>
#include <vector>

// These cut UTF-8 text into the words that a subword model then splits further, as the `tokenizers` library does.
namespace dl4cpp::data {

struct BertNormalizer {
  bool cleans = false;  ///< Control characters are dropped.
  bool splitsChinese = false;
  bool stripsAccents = false;
  bool lowercases = false;
};

/// Words end at spaces, and each punctuation mark is one.
std::vector<std::string> bertWords(std::string_view text, const BertNormalizer& normalizer);

/// A word is a contraction such as `'ll`, a run of letters, of digits or of other signs with the space before it, or a
/// run of spaces.
std::vector<std::string> gpt2Words(std::string_view text);

/// Returns the visible character that stands for a byte in a byte-level vocabulary.
std::string symbolOfByte(unsigned char byte);

}  // namespace dl4cpp::data
