#pragma once

#include "table/inspect/table_file.h"
#include "table/read/table.h"

namespace dl4cpp::data {

/// The cells of one row, by slot. They are valid until the next row is taken.
struct RawRow {
  int64_t line = 0;
  std::vector<std::string_view> texts;
  /// A source with typed cells has a number here for each that needs no parsing, and NaN for the others.
  std::vector<double> numbers;
};

/// What is known of the decimal mark before any row is parsed. Each is '.', ',' or 0.
struct DecimalMarks {
  char found = 0;      ///< This one is stated, or inspection found it.
  char trained = 0;    ///< The training file had this one.
  char suggested = 0;  ///< The delimiter, or columns that are not read, suggest this one.
  char usual = '.';    ///< Tables with this delimiter usually have this one.
};

/// The rows of a table in any format. A TableReader parses them all in the same way.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// Fills in `row`, whose `texts` have an entry for each slot. Returns false at the end.
  virtual bool next(RawRow& row) = 0;
  /// Returns the first cell of the latest row of a file, whether or not it is read.
  virtual std::string_view firstCell() const { return {}; }

  RowOrigin origin;
  DecimalMarks marks;
  /// In a file without a header, the row on this line would be the header if it had one.
  std::optional<int64_t> firstLine;
};

/// Returns the training file's decimal mark, or 0.
char trainedDecimal(const Signature& signature);

/// `root` is the source's path, under which a folder names the file's class. The context must outlive the result.
std::unique_ptr<RowSource> rowsOf(const TableFile& file, const std::filesystem::path& root, char trainedDecimal,
                                  const ReadContext& context);
/// The rows and the context must outlive the result.
std::unique_ptr<RowSource> rowsOf(const Rows& rows, const ReadContext& context);

/// Returns a file whose header has the names of the cells of the row with this number.
TableFile headerOf(const Row& row, int64_t number);

}  // namespace dl4cpp::data
