#pragma once

#include "dl4cpp/data/signature.h"

namespace dl4cpp::cli {

/// What a client sends to a model, going by its signature.
struct Interface {
  enum class Takes : uint8_t { Rows, Images, Text, Arrays };

  /// Throws for a model that requests could make read files, or whose answers are too large.
  explicit Interface(const data::Signature& signature);

  Takes takes = Takes::Arrays;
  std::vector<data::Column> columns;  ///< A row has a cell for each of these.
  Named<bool> answers;                ///< Every answer has these keys, each with whether it is text.
  int64_t maxRows = 0;                ///< An image counts as a row.
  size_t maxTextBytes = 0;
  bool rowIsExample = false;  ///< No row has a bearing on how another is read, or on its answer.
};

std::vector<std::string> enumNames(Interface::Takes);

}  // namespace dl4cpp::cli
