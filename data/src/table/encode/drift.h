#pragma once

#include "table/read/table.h"

namespace dl4cpp::data {

/// Warns of each column of numbers that lies far from the range that training saw: by over half of that range in one
/// cell, or at all in over a third of the rows.
void warnOfDrift(const Table& table, const ReadContext& context);

}  // namespace dl4cpp::data
