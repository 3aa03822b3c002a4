#pragma once

#include <string>
#include <string_view>

// The libraries for Parquet and for workbooks are large, so each lies behind a plug-in that only such a file loads.
namespace dl4cpp::data {

/// A plug-in exports this as `dl4cppConvertTable`. It writes the table in `path`, or in its `sheet` unless that is
/// empty, to the file `csv`. If it cannot, it says why in `error`.
using ConvertTable = void(const char* path, const char* sheet, const char* csv, std::string& error);

/// Appends `text` as one cell of CSV.
inline void appendCell(std::string& row, std::string_view text) {
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) {
    row += text;
    return;
  }
  row += '"';
  for (const char c : text) row.append(c == '"' ? 2 : 1, c);
  row += '"';
}

}  // namespace dl4cpp::data
