#pragma once

#include "table/inspect/table_file.h"

namespace dl4cpp::data {

/// Reads the label as one series or as several, and fills in the table's `series`. It also takes any dates for `time`.
void inspectSeries(const std::vector<TableFile>& files, const CsvSource& source, TableFindings& table);

}  // namespace dl4cpp::data
