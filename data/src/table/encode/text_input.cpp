#include "table/encode/text_input.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/nd/internal/parallel_for.h"
#include "table/encode/table_examples.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kDefaultSequenceLength = 256;

std::vector<WeightedIndex> unweighted(const Subwords::Ids& ids) {
  std::vector<WeightedIndex> tokens;
  for (const int32_t id : ids) tokens.push_back({id, 1});
  return tokens;
}

}  // namespace

TextInput::TextInput(const Table& table, size_t input, const CompiledSignature& compiled)
    : table_(table),
      firstSlot_(table.slots->inputs[input]),
      tokenizer_(compiled.input(input).tokenizer.value()),
      subwords_(compiled.input(input).subwords) {
  const Vocabulary& vocabulary = compiled.tokens[input];
  for (size_t column = 0; column < compiled.input(input).columns.size(); ++column) {
    const std::vector<std::string>& texts = table.dictionaries[firstSlot_ + column].texts();
    std::vector<std::vector<WeightedIndex>>& tokens = tokens_.emplace_back(texts.size());
    nd::parallelForEach(std::ssize(texts), [&](int64_t code) {
      if (subwords_) {
        tokens[code] = unweighted(subwords_->encode(texts[code]));
        return;
      }
      std::vector<uint32_t> hashes = hashTokens(texts[code], tokenizer_, column);
      tokens[code] = tokenizer_.sequence ? vocabulary.sequenceOf(hashes) : vocabulary.bagOf(std::move(hashes));
    });
  }
}

std::vector<WeightedIndex> TextInput::tokensOf(int64_t row) const {
  std::vector<WeightedIndex> all;
  for (size_t column = 0; column < tokens_.size(); ++column) {
    const double code = table_.row(row)[firstSlot_ + column];
    if (!std::isnan(code)) std::ranges::copy(tokens_[column][static_cast<size_t>(code)], std::back_inserter(all));
  }
  // A sequence keeps its start, and a bag its weightiest tokens.
  const int64_t limit = tokenizer_.maxLength.value_or(tokenizer_.sequence ? kDefaultSequenceLength : std::ssize(all));
  if (subwords_) {
    Subwords::Ids ids;
    std::ranges::transform(all, std::back_inserter(ids), &WeightedIndex::index);
    return unweighted(subwords_->framed(std::move(ids), limit));
  }
  if (std::ssize(all) > limit) {
    std::ranges::stable_sort(all, std::greater(), &WeightedIndex::weight);
    all.resize(limit);
  }
  if (all.empty() && tokenizer_.sequence) all.push_back({Vocabulary::kUnknownIndex, 1});
  return all;
}

std::pair<nd::Tensor, nd::Tensor> TextInput::encode(std::span<const int64_t> rows) const {
  std::vector<std::vector<WeightedIndex>> texts;
  int64_t length = 1;
  for (const int64_t row : rows) length = std::max(length, std::ssize(texts.emplace_back(tokensOf(row))));
  // For a pretrained model, padding a short text costs more than compiling for its length. It has no positions beyond
  // its limit.
  constexpr int64_t kMaxUnpadded = 40;
  if (!subwords_ || length > kMaxUnpadded) length = bucketed(length);
  if (subwords_) length = std::min(length, tokenizer_.maxLength.value_or(length));

  const nd::Tensor both = nd::zeros({std::ssize(rows), 2, length}, nd::DataType::Float32);
  auto* values = both.data<float>();
  for (const std::vector<WeightedIndex>& tokens : texts) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      values[i] = static_cast<float>(tokens[i].index);
      values[length + i] = tokens[i].weight;
    }
    values += 2 * length;
  }
  if (!tokenizer_.sequence) return {both, {}};
  return {both.slice(1, 0, 1).contiguous(), both.select(1, 1).contiguous()};
}

}  // namespace dl4cpp::data
