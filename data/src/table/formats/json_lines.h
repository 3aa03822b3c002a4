#pragma once

#include <optional>
#include <string>

#include "io/temporary_file.h"

namespace dl4cpp::data {

/// Returns whether the file's first line that is not blank holds a whole JSON object, going by its ends.
bool isJsonLines(const std::filesystem::path& path, const std::optional<std::string>& encoding);

/// Writes a header with every key in order of appearance, and then a row for each line. The keys of an inner object
/// follow its own and a dot, and the items of a list are joined by `|`.
void convertJsonLines(const std::filesystem::path& path, const std::optional<std::string>& encoding,
                      TemporaryFile& csv);

}  // namespace dl4cpp::data
