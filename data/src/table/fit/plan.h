#pragma once

#include "pipeline/context.h"
#include "table/inspect/table_file.h"
#include "table/read/table.h"

namespace dl4cpp::data {

/// Returns which columns of a table are used and as what, from the config and from what inspection found. The
/// signature is yet to be fitted, so it has no categories, fills or shapes, and only the classes that are stated.
Signature planTable(const CsvSource& source, const TableFile& file, const ReadContext& context);

/// A plan goes by the first rows. This checks it against rows that were read by it, and throws if their labels do not
/// suit the loss. If they call for another plan, it returns a source that states that one.
std::optional<CsvSource> revisedSource(const CsvSource& source, const TableFile& file, const Table& table,
                                       const ReadContext& planned);

}  // namespace dl4cpp::data
