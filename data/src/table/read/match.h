#pragma once

#include <set>

#include "pipeline/context.h"
#include "table/inspect/table_file.h"

namespace dl4cpp::data {

/// Returns whether the columns have names to go by: the training file had a header, or a person stated them.
bool knowsColumnNames(const CompiledSignature& compiled);

/// Returns where this file has each slot's column, or -1 for one that is not a cell and for an optional one that is
/// absent. Columns go by name, or by position if the file or the training file has no header.
std::vector<int64_t> locateColumns(const TableFile& file, const ReadContext& context);

/// Returns the column of that name, or else of that number from 0, where -1 is the last.
int64_t resolveColumn(const TableFile& file, const std::string& key);
std::set<int64_t> resolveColumns(const TableFile& file, const std::vector<std::string>& keys);

}  // namespace dl4cpp::data
