#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/inspect.h"
#include "io/place.h"
#include "table/formats/converted.h"

// These look at the start of a table and say what they find. They change nothing.
namespace dl4cpp::data {

struct SampleRow {
  int64_t line;
  std::vector<std::string> cells;
};

/// How one file writes its table.
struct TableFile {
  /// Returns the column of that name, or else the one that differs only in case, spaces and underscores.
  std::optional<int64_t> find(const std::string& name) const;
  /// `column` counts from 0.
  DataPlace place(int64_t line, int64_t column) const;
  /// Returns the place of a column's name, or of its first cell if there is no header.
  DataPlace placeOf(int64_t column) const { return place(header ? firstLine - 1 : firstLine, column); }
  /// Returns the warning for a `titleLine`.
  std::string titleWarning() const;

  std::filesystem::path path;
  std::shared_ptr<const ConvertedTable> converted;  ///< If there is one, it is read in place of the file.
  std::optional<std::string> encoding;
  char delimiter = ',';
  char decimal = 0;  ///< This is 0 if no mark is stated and the sample shows none.
  bool decimalIsStated = false;
  bool header = false;
  int64_t skippedLines = 0;          ///< So many lines lie above the header, or above the first row.
  std::optional<int64_t> titleLine;  ///< This line was passed over although no header marks the table's start.
  std::optional<int64_t> totalLine;  ///< An earlier reading found the totals on this line, so it is passed over.
  std::vector<std::string> names;    ///< Without a header, these are the columns' numbers.
  int64_t firstLine = 1;             ///< The rows under the header start here.
  std::vector<SampleRow> sample;     ///< These are the first of those rows, each with a cell for every name.
};

/// What the config and the training file suggest about a file.
struct Expected {
  /// Returns what a source's own keys suggest.
  static Expected of(const CsvSource& source);
  /// Returns what a signature that has columns suggests.
  static Expected of(const Signature& signature);

  std::vector<std::string> names;  ///< A row that holds these is the header.
  bool header = true;              ///< This decides about a first row that could be either.
  std::optional<std::string> delimiter;
  int64_t width = 0;
};

/// Returns the files that the source names or matches, or the tables in its folder. There is at least one.
std::vector<std::filesystem::path> listTables(const CsvSource& source);

/// Works out what is not `stated` from the start of the file.
TableFile inspectTableFile(const std::filesystem::path& path, const CsvDialect& stated, const Expected& expected);

/// Returns the decimal mark that the numbers in some columns show, or 0 if they show none or both.
char detectDecimal(const std::vector<SampleRow>& rows, const std::vector<int64_t>& columns);

/// Returns the keys of all of a source's label columns.
std::vector<std::string> labelKeys(const CsvSource& source);

/// Returns the key under which two spellings of a column's name are the same.
std::string columnKey(std::string_view name);

}  // namespace dl4cpp::data
