#pragma once

#include <span>

#include "table/inspect/table_file.h"

namespace dl4cpp::data {

/// Returns whether the first of the rows names the columns. Throws if it may as well do so as not.
bool isHeader(const TableFile& file, std::span<const SampleRow> rows, const Expected& expected);

}  // namespace dl4cpp::data
