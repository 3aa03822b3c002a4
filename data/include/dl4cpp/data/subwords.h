#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/core/fields.h"

namespace dl4cpp::data {

/// The tokenizer of a pretrained model: WordPiece as BERT has it, or byte-level BPE as GPT-2 has it. It never changes,
/// so copies share it.
class Subwords {
 public:
  using Ids = std::vector<int32_t>;

  /// This one has no tokens.
  Subwords();
  /// Takes the content of a `tokenizer.json`. A step that would change the result and is not implemented is refused.
  explicit Subwords(const Node& description);

  /// Returns the tokens of a text, without those that the model wants around it.
  Ids encode(std::string_view text) const;
  /// Puts those around the tokens, which are first cut so that all are at most `maxLength`.
  Ids framed(Ids tokens, int64_t maxLength) const;
  /// Returns the bytes that a token adds to a text. Under BPE they may be only a part of a character.
  std::string decode(int32_t id) const;

  /// Returns how many ids there are.
  int64_t size() const;
  /// Tells a token such as `<|endoftext|>` or `[SEP]` from those that stand for text.
  bool isSpecial(int32_t id) const;

  /// Returns the description, as JSON.
  const std::string& json() const;
  bool operator==(const Subwords& other) const { return json() == other.json(); }

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace dl4cpp::data

/// It is stored as one text of JSON.
template <>
struct dl4cpp::Codec<dl4cpp::data::Subwords> {
  static void read(const Node& node, data::Subwords& subwords);
  static Node write(const data::Subwords& subwords) { return subwords.json(); }
  static Node schema() { return detail::typeSchema("string"); }
};
