#pragma once

#include <string>
#include <vector>

namespace dl4cpp::eval {

/// A table for people, whose cells are plain text.
struct Table {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
  size_t nameColumns = 1;  ///< The columns after these hold numbers.
};

/// Returns a table with its columns aligned, for a terminal. Cells are cut after so many characters.
std::string aligned(Table table, size_t widest = 32);

}  // namespace dl4cpp::eval
