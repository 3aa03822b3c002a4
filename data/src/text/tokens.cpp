#include "text/tokens.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/unicode.h"
#include "sets/random.h"

namespace dl4cpp::data {
namespace {

constexpr int kHashBits = 22;
/// A model file has three bytes for a count.
constexpr int64_t kMaxCount = (1 << 24) - 1;

/// The lowest bit of a hash tells these apart.
enum Unit : uint8_t { Words, Letters };

/// This is a step of FNV-1a.
uint64_t extended(uint64_t hash, uint64_t item) { return (hash ^ item) * 0x100000001b3; }

uint32_t finished(uint64_t hash, Unit unit) { return static_cast<uint32_t>(mix(hash) >> (65 - kHashBits)) << 1 | unit; }

/// `word` has a space at each end, so that the runs at its edges differ from those inside.
void addLetterRuns(std::u32string_view word, const Tokenizer& tokenizer, uint64_t seed, std::vector<uint32_t>& hashes) {
  const auto [shortest, longest] = tokenizer.charNgrams;
  for (size_t start = 0; start < word.size(); ++start) {
    uint64_t hash = seed;
    for (int64_t length = 1; length <= longest && start + length <= word.size(); ++length) {
      hash = extended(hash, word[start + length - 1]);
      if (length >= shortest) hashes.push_back(finished(hash, Letters));
    }
  }
}

}  // namespace

std::vector<uint32_t> hashTokens(std::string_view text, const Tokenizer& tokenizer, size_t column) {
  const std::u32string spaced = wordsOf(text);
  const uint64_t seed = mix(column + 1);
  std::vector<uint32_t> hashes;
  std::vector<uint64_t> words;
  for (size_t start = 0, end = 0; (end = spaced.find(U' ', start + 1)) != std::u32string::npos; start = end) {
    const std::u32string_view word = std::u32string_view(spaced).substr(start, end - start + 1);
    uint64_t hash = seed;
    for (const char32_t letter : word) hash = extended(hash, letter);
    words.push_back(mix(hash));
    if (!tokenizer.sequence) addLetterRuns(word, tokenizer, seed, hashes);
  }

  const size_t longest = tokenizer.sequence ? 1 : tokenizer.wordNgrams;
  for (size_t start = 0; start < words.size(); ++start) {
    uint64_t hash = seed;
    for (size_t at = start; at < std::min(start + longest, words.size()); ++at) {
      hash = extended(hash, words[at]);
      hashes.push_back(finished(hash, Words));
    }
  }
  return hashes;
}

void TokenCounter::add(std::vector<uint32_t> hashes, int64_t times) {
  counts_.resize(size_t{1} << kHashBits);
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  for (const uint32_t hash : hashes) counts_[hash] = static_cast<uint32_t>(std::min(kMaxCount, counts_[hash] + times));
}

TokenCounts TokenCounter::finish(const Tokenizer& tokenizer, int64_t texts) const {
  using Entry = TokenCounts::Entry;
  std::vector<Entry> entries;
  for (uint32_t hash = 0; hash < counts_.size(); ++hash) {
    if (counts_[hash] >= tokenizer.minCount) entries.push_back({hash, counts_[hash]});
  }
  std::ranges::stable_sort(entries, std::greater(), &Entry::texts);
  entries.resize(std::min<size_t>(entries.size(), tokenizer.maxFeatures));
  return {texts, std::make_shared<const std::vector<Entry>>(std::move(entries))};
}

Vocabulary::Vocabulary(const TokenCounts& counts) {
  tokens_.reserve(counts.size());
  for (int32_t i = 0; i < counts.size(); ++i) {
    const auto [hash, texts] = (*counts.entries)[i];
    const double rarity = 1 + std::log(static_cast<double>(1 + counts.texts) / (1 + texts));
    tokens_.emplace(hash, WeightedIndex{kFirstIndex + i, static_cast<float>(rarity)});
  }
}

std::vector<WeightedIndex> Vocabulary::bagOf(std::vector<uint32_t> hashes) const {
  std::ranges::sort(hashes);
  std::array<std::vector<WeightedIndex>, 2> bags;
  for (auto first = hashes.begin(), end = first; first != hashes.end(); first = end) {
    end = std::find_if(first, hashes.end(), [&](uint32_t hash) { return hash != *first; });
    const auto token = tokens_.find(*first);
    if (token == tokens_.end()) continue;
    const auto often = static_cast<float>(1 + std::log(end - first));
    bags[*first & 1].push_back({token->second.index, often * token->second.weight});
  }

  std::vector<WeightedIndex> all;
  all.reserve(bags[Words].size() + bags[Letters].size());
  for (const std::vector<WeightedIndex>& bag : bags) {
    double squares = 0;
    for (const WeightedIndex& token : bag) squares += token.weight * token.weight;
    for (const auto [index, weight] : bag) all.push_back({index, static_cast<float>(weight / std::sqrt(squares))});
  }
  return all;
}

std::vector<WeightedIndex> Vocabulary::sequenceOf(std::span<const uint32_t> hashes) const {
  std::vector<WeightedIndex> all;
  for (const uint32_t hash : hashes) {
    const auto token = tokens_.find(hash);
    all.push_back({token != tokens_.end() ? token->second.index : kUnknownIndex, 1});
  }
  return all;
}

}  // namespace dl4cpp::data
