#pragma once

#include <set>
#include <unordered_map>

#include "dl4cpp/data/metadata.h"
#include "pipeline/schema.h"
#include "table/csv_reader.h"
#include "table/layout.h"

namespace dl4cpp::data {

/// The distinct texts of a column, numbered as they first appear.
class Dictionary {
 public:
  int64_t code(std::string_view text, int64_t row);
  const std::vector<std::string>& texts() const { return texts_; }
  int64_t firstRow(int64_t code) const { return firstRows_[code]; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, int64_t, Hash, std::equal_to<>> codes_;
  std::vector<std::string> texts_;
  std::vector<int64_t> firstRows_;
};

/// The columns that a schema uses, in slots: those of each input, of each output if labels are read, and the sequence.
struct Slots {
  Slots(const TableSchema& schema, bool labels);

  std::vector<Column> columns;
  std::vector<size_t> inputs;   ///< The first slot of each.
  std::vector<size_t> outputs;  ///< Likewise.
  size_t firstLabel = 0;
  size_t endOfLabels = 0;
};

/// Parsed rows. A cell is a number, a code in its slot's dictionary, or NaN if it is missing.
struct Table {
  explicit Table(size_t slots) : dictionaries(slots) {}

  int64_t size() const { return std::ssize(lines); }
  const double* row(int64_t index) const { return &cells[index * dictionaries.size()]; }
  Provenance provenance(int64_t row) const;
  /// As `Layout::place`.
  std::string place(int64_t row, size_t slot) const;

  struct File {
    Layout layout;
    std::vector<int64_t> positions;  ///< Of each slot.
    int64_t firstRow;
  };

  std::vector<double> cells;
  std::vector<int64_t> lines;
  std::vector<Dictionary> dictionaries;
  std::vector<File> files;
  std::vector<int64_t> gaps;  ///< For windows: rows that follow one of their series that was left out.

 private:
  const File& fileOf(int64_t row) const;
};

/// Parses one file's rows into Tables, and applies the policy for missing values.
class TableReader {
 public:
  /// `root` is the source's path, under which a folder names the file's class.
  TableReader(Layout layout, const std::filesystem::path& root, Opening& opening);

  /// Appends about `maxRows` rows at most. False if there were none left.
  bool read(Table& table, int64_t maxRows);

 private:
  void warnAtEnd();
  bool isTableRow();
  /// Appends the rows of empty cells that came before this one.
  void addEmptyRows(Table& table);
  void trackGaps(Table& table, bool kept);
  std::string_view textOf(size_t slot) const;
  /// False if the row is to be left out.
  bool parseRow(Table& table, double* cells);
  double parseNumberCell(std::string_view text, size_t slot);
  void settleDecimal(std::string_view text, size_t slot);
  char decimalOfAmbiguous(std::string_view text, size_t slot);
  bool isMissingText(std::string_view text, size_t slot) const;
  bool keepsRowWithout(size_t slot);
  std::string place(size_t slot) const { return layout_.place(csv_.line(), positions_[slot]); }

  Opening& opening_;
  const TableSchema& schema_;
  Slots slots_;
  Layout layout_;
  std::vector<int64_t> positions_;
  CsvReader csv_;
  std::string folderName_;
  std::string fileName_;
  char suggestedDecimal_ = 0;  ///< By the file's other columns, or by its delimiter.
  std::vector<int64_t> emptyLines_;
  std::set<std::string> brokenSeries_;  ///< Those whose latest row was left out.
  int64_t dropped_ = 0;
  std::string firstDropped_;
  int64_t lastLine_ = 0;
  std::string lastFirstCell_;
};

/// The classes in a cell of several.
std::vector<std::string> splitClasses(std::string_view cell, const std::string& separator);

}  // namespace dl4cpp::data
