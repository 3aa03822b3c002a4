#include "table/read/table_rows.h"

#include <algorithm>
#include <functional>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::data {

TableRows::TableRows(const TableFile& file)
    : CsvReader(file, file.delimiter),
      file_(file.path),
      names_(file.names),
      header_(file.header),
      totalLine_(file.totalLine) {}

bool TableRows::next(bool emptyToo) {
  while (CsvReader::next(emptyToo)) {
    if (line() == totalLine_) continue;
    if (isEmpty() ? cells().size() >= names_.size() : isTableRow()) return true;
  }
  return false;
}

bool TableRows::isTableRow() const {
  const std::vector<std::string_view>& row = cells();
  const int64_t count = std::ssize(row);
  const int64_t width = std::ssize(names_);
  if (count >= width && std::all_of(row.begin() + width, row.end(), std::mem_fn(&std::string_view::empty))) {
    // The header comes again where files were joined.
    return !header_ || !std::equal(names_.begin(), names_.end(), row.begin());
  }
  if (row[0].starts_with('#')) return false;
  throw InputError({file_, line(), std::min(count, width) + 1},
                   str("the row has ", counted(count, "cell"), ", but the table has ", width, " columns.",
                       count > width ? " Put quotes around a cell that holds the delimiter."
                                     : " Leave a cell empty for a missing value, and start a note with #."));
}

}  // namespace dl4cpp::data
