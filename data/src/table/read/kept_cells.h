#pragma once

#include <map>

#include "dl4cpp/data/metadata.h"
#include "table/read/table_rows.h"

namespace dl4cpp::data {

/// Looks up some columns of a table by line, as the file spells them.
class KeptCells {
 public:
  /// Throws if a file lacks one of the columns. With `inOrder`, lines are asked for in order, and none is held.
  KeptCells(const std::vector<TableFile>& files, const std::vector<std::string>& columns, bool inOrder);

  std::vector<std::string> at(const Provenance& origin);

 private:
  struct File {
    TableFile table;
    std::vector<int64_t> positions;
    std::optional<TableRows> rows;
    std::map<int64_t, std::vector<std::string>> lines;
  };

  std::map<std::string, File> files_;
  bool inOrder_;
};

}  // namespace dl4cpp::data
