#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/config.h"

namespace dl4cpp::data {

struct SampleRow {
  int64_t line;
  std::vector<std::string> cells;
};

/// How one file writes its table.
struct Layout {
  std::filesystem::path path;
  std::optional<Encoding> encoding;
  char delimiter = ',';
  char decimal = 0;  ///< 0 while no cell has shown it.
  bool decimalIsStated = false;
  bool header = false;
  std::optional<int64_t> titleLine;  ///< A line that was passed over although no header marks the table's start.
  std::vector<std::string> names;    ///< Without a header, the columns' numbers.
  int64_t firstLine = 1;             ///< Of the rows under the header.
  std::vector<SampleRow> sample;     ///< The first of those rows, each with a cell for every name.

  /// The column of that name; failing that, the one that differs only in case, spaces and underscores.
  std::optional<int64_t> find(const std::string& name) const;
  /// `iris.csv:12:3: column "petal_length": `, to go before a message. Places count from 1.
  std::string place(int64_t line, int64_t column) const;
};

/// What the config and the training file suggest about a file.
struct Expected {
  std::vector<std::string> names;  ///< A row that holds them is the header.
  bool header = true;              ///< Decides about a first row that could be either.
  std::optional<std::string> delimiter;
  int64_t width = 0;
};

/// Works out what `dialect` leaves open from the start of the file.
Layout detectLayout(const std::filesystem::path& path, const CsvDialect& dialect, const Expected& expected);

/// The decimal mark that the numbers in some columns show; 0 if they show none, or both.
char detectDecimal(const std::vector<SampleRow>& rows, const std::vector<int64_t>& columns);

}  // namespace dl4cpp::data
