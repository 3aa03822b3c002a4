#pragma once

#include "table/read/table.h"

namespace dl4cpp::data {

/// Gives the rows of a Table as the tokens in one input's columns of text. Each text is tokenized once.
class TextInput {
 public:
  /// The table must outlive this.
  TextInput(const Table& table, size_t input, const CompiledSignature& compiled);

  /// Returns bags as [rows, 2, length], with a weight under each index, or sequences as [rows, 1, length] with a mask.
  std::pair<nd::Tensor, nd::Tensor> encode(std::span<const int64_t> rows) const;

  /// Returns how many steps a row has, or 0 if the tokens are a bag.
  int64_t stepsOf(int64_t row) const { return tokenizer_.sequence ? std::ssize(tokensOf(row)) : 0; }

 private:
  std::vector<WeightedIndex> tokensOf(int64_t row) const;

  const Table& table_;
  size_t firstSlot_;
  Tokenizer tokenizer_;
  std::optional<Subwords> subwords_;
  std::vector<std::vector<std::vector<WeightedIndex>>> tokens_;  ///< These go by column, and by code in its dictionary.
};

}  // namespace dl4cpp::data
