#pragma once

#include <span>
#include <string_view>
#include <unordered_map>

#include "dl4cpp/data/signature.h"

namespace dl4cpp::data {

/// Returns the hash of each token of a text, which for a sequence are its words in order. `column` keeps the tokens of
/// an input's columns apart. Model files keep these hashes, so they must never change.
std::vector<uint32_t> hashTokens(std::string_view text, const Tokenizer& tokenizer, size_t column);

/// Counts in how many texts each token is, in constant memory.
class TokenCounter {
 public:
  /// Takes the hashes of a text that comes `times` times.
  void add(std::vector<uint32_t> hashes, int64_t times);
  /// Returns the commonest tokens among `texts` rows, by hash.
  TokenCounts finish(const Tokenizer& tokenizer, int64_t texts) const;

 private:
  std::vector<uint32_t> counts_;
};

struct WeightedIndex {
  int32_t index;
  float weight;
};

/// Turns hashes into the indices of an embedding.
class Vocabulary {
 public:
  /// Index 0 is padding.
  static constexpr int32_t kUnknownIndex = 1;
  static constexpr int32_t kFirstIndex = 2;

  explicit Vocabulary(const TokenCounts& counts);

  /// Returns the known tokens with their TF-IDF weights, (1 + ln count) (1 + ln((1 + texts) / (1 + texts with it))).
  /// The weights of the words have a norm of 1, and so have those of the letters.
  std::vector<WeightedIndex> bagOf(std::vector<uint32_t> hashes) const;
  std::vector<WeightedIndex> sequenceOf(std::span<const uint32_t> hashes) const;

 private:
  std::unordered_map<uint32_t, WeightedIndex> tokens_;
};

}  // namespace dl4cpp::data
