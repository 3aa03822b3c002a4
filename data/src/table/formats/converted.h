#pragma once

#include <memory>

#include "dl4cpp/data/config.h"
#include "io/temporary_file.h"

namespace dl4cpp::data {

/// A table of another format, written out as CSV in UTF-8, so that its cells mean what they would there. Each row
/// counts as one line, whatever line ends its cells hold, so a line is a row of the original.
struct ConvertedTable {
  TemporaryFile csv;
  bool hasSchema = false;  ///< The format names its columns, and the header that was made of them is line 0.
};

/// Appends `text` as one cell of CSV.
void appendCell(std::string& row, std::string_view text);

/// Returns whether the file is Parquet or a workbook.
bool isBinaryTable(const std::filesystem::path& path);

/// Returns null for a file that is not Parquet, JSON Lines or a workbook.
std::shared_ptr<const ConvertedTable> convertTable(const std::filesystem::path& path, const CsvDialect& dialect);

}  // namespace dl4cpp::data
