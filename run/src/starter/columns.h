#pragma once

#include "dl4cpp/data/inspect.h"

namespace dl4cpp::run {

/// What a first config makes of a column, and why. The reason is empty where it is plain to see.
struct ColumnUse {
  enum class Kind : uint8_t { Ignored, Number, Category, Date, Text, Image };

  Kind kind;
  std::string reason;
};

/// Returns the use of a column that is neither the label nor a key of the split.
ColumnUse useOf(const data::ColumnFindings& column, int64_t rows);

/// Returns the use of a column that would be ignored, if there is nothing else to learn from.
ColumnUse lastResortFor(const data::ColumnFindings& column, int64_t rows);

/// Returns whether a label of numbers has so few different ones, all whole, that they are likely to be classes.
bool numbersClasses(const data::ColumnFindings& label);

}  // namespace dl4cpp::run
