#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "dl4cpp/core/error.h"
#include "io/text_file.h"
#include "table/inspect/table_file.h"

namespace dl4cpp::data {

/// A longer row is refused. It is nearly always a quote that was never closed.
inline constexpr size_t kMaxRowBytes = size_t{16} << 20;

inline constexpr size_t kMaxColumns = size_t{1} << 18;

/// A fault of one row, which may only mean that the delimiter is another.
struct QuoteError : InputError {
  using InputError::InputError;
};

/// Splits a text file into rows of cells, as RFC 4180 has it. Spaces around cells are dropped.
/// A delimiter of ' ' stands for any run of spaces and tabs.
class CsvReader {
 public:
  /// Lines before the file's `firstLine` are passed over unread, so they may hold anything.
  CsvReader(const TableFile& file, char delimiter);

  /// Returns false at the end. After a QuoteError, the next call goes on from the line after the row's first.
  /// Blank lines and rows of empty cells, such as `,,`, are skipped unless `emptyToo`.
  bool next(bool emptyToo = false);

  /// The cells are valid until the next call of `next`.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// Returns whether every cell is empty.
  bool isEmpty() const;
  /// Returns the line on which the row starts.
  int64_t line() const { return line_; }

 private:
  bool refill();
  /// Returns the index in `buffer_` of the end of the line at `position_`.
  size_t endOfLine();
  void passLine(size_t end);
  void addCell(std::string_view text);
  void splitPlain(std::string_view line);
  /// Returns false if the buffer ends before the row does.
  bool splitQuoted();
  [[noreturn]] void fail(std::string_view message);

  std::filesystem::path path_;
  TextFile file_;
  bool countsRows_;  ///< A row is one line, whatever line ends its cells hold.
  char delimiter_;
  std::string buffer_;
  size_t position_ = 0;
  bool ended_ = false;
  int64_t line_ = 0;
  int64_t nextLine_ = 1;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
};

}  // namespace dl4cpp::data
