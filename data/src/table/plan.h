#pragma once

#include "pipeline/schema.h"
#include "table/layout.h"

// Which columns of a table are used, and as what.
namespace dl4cpp::data {

/// What a file for this source should be like.
Expected expectedOf(const CsvSource& source, const Schema& schema);

/// The outputs that a source asks for, in the model's order.
Named<Target> targetsOf(const CsvSource& source, const ModelHints& hints);

/// Fills in the schema's table, and the names and tasks of its inputs and outputs, from the config and the first rows.
void planTable(const CsvSource& source, const Layout& layout, Opening& opening);

}  // namespace dl4cpp::data
