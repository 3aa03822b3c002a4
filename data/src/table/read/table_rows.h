#pragma once

#include "table/inspect/table_file.h"
#include "table/read/csv_reader.h"

namespace dl4cpp::data {

/// The rows of a table under its header, without notes and repeats of the header. Each has a cell for every column.
class TableRows : private CsvReader {
 public:
  explicit TableRows(const TableFile& file);

  /// Returns false at the end. Rows of empty cells are skipped unless `emptyToo`. A blank line is such a row only in
  /// a table of one column.
  bool next(bool emptyToo = false);

  using CsvReader::cells;
  using CsvReader::isEmpty;
  using CsvReader::line;

 private:
  bool isTableRow() const;

  std::filesystem::path file_;
  std::vector<std::string> names_;
  bool header_;
  std::optional<int64_t> totalLine_;
};

}  // namespace dl4cpp::data
