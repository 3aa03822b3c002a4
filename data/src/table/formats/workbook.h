#pragma once

#include <optional>
#include <string>

#include "io/temporary_file.h"

namespace dl4cpp::data {

/// Writes a line for each row of a sheet of an xlsx file, by default of the first that is not hidden. Dates are written
/// as ISO 8601 has them, and a formula gives the value that was saved with it.
void convertWorkbook(const std::filesystem::path& path, const std::optional<std::string>& sheet, TemporaryFile& csv);

}  // namespace dl4cpp::data
