#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/config.h"

namespace dl4cpp::data {

struct Column {
  /// Positions of what is not in the file, but read as if it were a column.
  static constexpr int64_t kFolderName = -1;
  static constexpr int64_t kFileName = -2;

  void fields(Fields& f);

  std::string name;
  int64_t position = 0;  ///< In the training file.
  bool text = false;     ///< Whether cells are categories or classes instead of numbers.
  std::vector<std::string> categories;
  double fill = 0;                       ///< For a missing number.
  std::optional<std::string> separator;  ///< Between the classes in a cell.
  bool classNumbers = false;             ///< Whether cells number the classes instead of naming them.

  /// As a feature.
  int64_t width() const { return text ? std::ssize(categories) : 1; }
};

/// Which columns of a table feed which inputs and outputs, and how rows make examples.
struct TableSchema {
  void fields(Fields& f);
  void check() const;

  std::vector<std::vector<Column>> inputs;
  std::vector<std::vector<Column>> outputs;
  std::optional<Column> sequence;
  std::optional<Window> window;
  Missing missing = Missing::Error;
  bool header = false;                   ///< Whether the training file had one.
  int64_t width = 0;                     ///< Its number of columns.
  std::optional<std::string> decimal;    ///< Its decimal mark, stated or shown, for files that do not show theirs.
  std::optional<std::string> delimiter;  ///< Its delimiter if one was stated, which later files are tried with first.

  /// Whether an example is all the rows of a sequence.
  bool wholeSequences() const { return sequence && !window; }
};

}  // namespace dl4cpp::data
