#pragma once

#include <filesystem>

namespace dl4cpp::data {

/// Throws an UnsupportedError that names the format if the file holds data in another than delimited text.
void requireDelimitedText(const std::filesystem::path& path);

}  // namespace dl4cpp::data
