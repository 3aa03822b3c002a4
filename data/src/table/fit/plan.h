#pragma once

#include "pipeline/context.h"
#include "table/inspect/table_file.h"

namespace dl4cpp::data {

/// Returns which columns of a table are used and as what, from the config and from what inspection found. The
/// signature is yet to be fitted, so it has no categories, fills or shapes, and only the classes that are stated.
Signature planTable(const CsvSource& source, const TableFile& file, const ReadContext& context);

}  // namespace dl4cpp::data
