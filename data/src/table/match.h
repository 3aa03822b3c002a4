#pragma once

#include "pipeline/schema.h"
#include "table/layout.h"

// Where a file has the columns that a model takes.
namespace dl4cpp::data {

/// For a model that was not trained on a table: its features are the first columns, and its labels the rest.
void planByPosition(const Layout& layout, Opening& opening);

/// Where this file has the columns: by name, or by position if it or the training file has no header.
std::vector<int64_t> locateColumns(const std::vector<Column>& columns, const Layout& layout, Opening& opening);

}  // namespace dl4cpp::data
