#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/signature.h"

// Inspecting a source finds out what it holds and how it is written. It changes nothing, and trains nothing.
namespace dl4cpp::data {

/// A reason to think that a column is no ordinary feature.
enum class Doubt : uint8_t {
  None,
  Unnamed,     ///< It has no name, like the row numbers that pandas writes.
  Identifier,  ///< Its text is different in every row.
  Mixed,       ///< It has numbers, but more text.
  Dates,       ///< It holds dates or times that repeat.
  RareTexts,   ///< Its texts seldom repeat.
  RowCounter,  ///< Each number is one more than that above it.
};

/// What a table's first 1,000 rows show of a column, which is what training goes by.
struct ColumnProfile {
  /// Returns whether training leaves the column out, unless the source lists it.
  bool isLeftOut() const { return doubt == Doubt::Unnamed || doubt == Doubt::Identifier; }

  ColumnKind kind = ColumnKind::Number;
  Doubt doubt = Doubt::None;
};

/// A column's profile, and counts from the whole table.
struct ColumnFindings : ColumnProfile {
  /// Counting the distinct values of a column stops here.
  static constexpr int64_t kMaxDistinct = 1 << 12;

  std::string name;                         ///< Without a header, this is the column's number from 0.
  int64_t missing = 0;                      ///< So many cells are empty or hold a marker.
  std::vector<std::string> missingMarkers;  ///< These spellings of a missing value occur, such as "NA" and "".
  int64_t distinct = 0;                     ///< So many different values occur, apart from missing ones.
  bool wholeNumbers = false;                ///< Every value is a whole number.
};

struct TableFindings {
  /// The delimiter, the header and the rows to skip are always given, and the decimal mark if it is stated or shown.
  CsvDialect dialect;
  std::vector<ColumnFindings> columns;
  int64_t rows = 0;
};

struct ImageFindings {
  nd::Shape shape;                   ///< Images are read as [channels, height, width] if no model says otherwise.
  std::vector<std::string> classes;  ///< These are the class folders in order.
  int64_t count = 0;
  /// The findings are of this folder. It lies inside the source's if that comes divided, as into train/ and test/.
  std::filesystem::path train;
  std::filesystem::path validation;  ///< This is empty unless the folder comes with such a part, as is `test`.
  std::filesystem::path test;
};

struct Findings {
  std::string format;  ///< This is a value of the key `format`.
  std::optional<TableFindings> table;
  std::optional<ImageFindings> images;
  std::vector<std::string> warnings;  ///< Training on the source as it is would give these warnings about its layout.
};

/// Inspects a source, and obeys what it states. A table is read to its end, and needs no `label`. Arrays and text have
/// nothing to find but their format.
Findings inspect(const Source& source);
/// Inspects a file or folder, whose format is told from its content.
Findings inspect(const std::filesystem::path& path);

}  // namespace dl4cpp::data
