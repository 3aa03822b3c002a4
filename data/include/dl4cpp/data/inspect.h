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
  Mixed,       ///< It has both numbers and text.
  Dates,       ///< It holds dates or times that repeat.
  RareTexts,   ///< Its texts seldom repeat.
  RowCounter,  ///< Its whole numbers all differ, and are in order, leave none out or are named like an identifier.
};

/// What kind of column it is.
struct ColumnProfile {
  /// Returns whether training leaves the column out, unless the source lists it.
  bool isLeftOut() const { return doubt == Doubt::Unnamed || doubt == Doubt::Identifier; }

  ColumnKind kind = ColumnKind::Number;
  Doubt doubt = Doubt::None;
};

/// What the whole table shows of a column.
struct ColumnFindings : ColumnProfile {
  /// Counting the distinct values of a column stops here.
  static constexpr int64_t kMaxDistinct = 1 << 16;

  std::string name;                         ///< Without a header, this is the column's number from 0.
  int64_t missing = 0;                      ///< So many cells are empty or hold a marker.
  std::vector<std::string> missingMarkers;  ///< These spellings of a missing value occur, such as "NA" and "".
  /// These cells seem to mean a missing value, such as "-9999" or "unknown", and are safe to list as `missing_values`.
  std::vector<std::string> likelyMarkers;
  int64_t numbers = 0;          ///< So many cells are numbers.
  int64_t distinct = 0;         ///< So many different values occur, apart from missing ones.
  bool wholeNumbers = false;    ///< Every value is a whole number.
  bool dates = false;           ///< Its values are dates.
  bool outliers = false;        ///< Apart from `likelyMarkers`, a few values are so large that they dwarf the others.
  bool ambiguousDates = false;  ///< Its dates do not show which part is the day.
  bool nonNegative = false;     ///< None of its numbers is below 0.
  bool skewed = false;          ///< Its numbers are not negative, and have a long tail.
  double words = 0;             ///< A cell of text has so many words on average.
  bool images = false;          ///< Its cells are the paths of images.
  bool ignored = false;         ///< The source lists it under `ignore`.
  bool known = false;           ///< The source lists it under `known`.
  bool restatesLabel = false;   ///< It alone gives the source's label.
};

/// What the label shows as a series, or as several.
struct SeriesFindings {
  std::optional<size_t> sequence;    ///< This column tells the series apart.
  std::optional<Calendar> calendar;  ///< The rows come at these steps.
  bool irregular = false;            ///< Times repeat within a series.
  double gaps = 0;                   ///< This share of the rows do not come one step after the row before.
  int64_t count = 1;
  int64_t length = 0;           ///< This is the median number of rows.
  int64_t season = 1;           ///< The series repeat after so many steps.
  bool multiplicative = false;  ///< The swings grow with the level.
};

struct TableFindings {
  /// The delimiter, the header and the rows to skip are always given, and the decimal mark if it is stated or shown.
  CsvDialect dialect;
  std::vector<ColumnFindings> columns;
  int64_t rows = 0;
  // These three are indexes of `columns`.
  std::optional<size_t> label;  ///< This is the source's first label.
  std::optional<size_t> group;  ///< Rows that share a value here seem to be of one person or thing.
  std::optional<size_t> time;   ///< The rows are a series in this column.
  std::string rarestClass;      ///< If the label has few values, this one comes least often.
  double rarestShare = 0;
  std::optional<SeriesFindings> series;  ///< Only a source with a `window` has these.
};

struct ImageFindings {
  nd::Shape shape;                   ///< Images are read as [channels, height, width] if no model says otherwise.
  std::vector<std::string> classes;  ///< These are the class folders in order.
  int64_t count = 0;
  /// The findings are of this folder. It lies inside the source's if that comes divided, as into train/ and test/.
  std::filesystem::path train;
  std::filesystem::path validation;  ///< This is empty unless the folder comes with such a part, as is `test`.
  std::filesystem::path test;
  std::filesystem::path masks;  ///< If these lie beside the images, the classes are their colours.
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
