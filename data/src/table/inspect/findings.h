#pragma once

#include "dl4cpp/data/inspect.h"

namespace dl4cpp::data {

/// Reads a table to its end, and adds what it finds to `findings`.
void inspectTable(const CsvSource& source, Findings& findings);

}  // namespace dl4cpp::data
