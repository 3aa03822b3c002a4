#pragma once

#include <functional>
#include <optional>
#include <string>

#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

struct GenerateOptions {
  int64_t maxTokens = 200;      ///< For a model of characters, these are characters.
  double temperature = 1;       ///< The logits are divided by it. With 0, the likeliest token is always taken.
  std::optional<int64_t> topK;  ///< Only so many of the likeliest tokens are drawn from.
  double topP = 1;              ///< Only the likeliest tokens that together have this probability are drawn from.
  uint64_t seed = 0;
  std::function<void(std::string_view)> onText;  ///< This hears each new piece of the text, in whole characters.
};

/// Returns the text with which a language model continues `prompt`. It ends early at a token such as `<|endoftext|>`.
/// Once the text is longer than the model can see, the older half of what it sees is dropped.
std::string generate(const Model& model, const std::string& prompt, const GenerateOptions& options = {});

}  // namespace dl4cpp::run
