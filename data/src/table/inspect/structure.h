#pragma once

#include "dl4cpp/data/inspect.h"
#include "table/inspect/statistics.h"

namespace dl4cpp::data {

/// Finds how the rows and the columns of a table depend on each other: its group, its time, and columns that restate
/// the label. `sample` has each column's values in the order of the file, with dates as times, and none for a column
/// that the source ignores.
void findStructure(const std::vector<SampledColumn>& sample, TableFindings& table);

}  // namespace dl4cpp::data
