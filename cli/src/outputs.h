#pragma once

#include <filesystem>
#include <vector>

namespace dl4cpp::cli {

/// Throws if writing `output` would replace one of the command's `inputs`, a file inside one, or a file of a run.
void requireHarmless(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

/// Whether `output` was not given, or names the stream that results go to anyway, as /dev/stdout does.
bool isStandardOutput(const std::filesystem::path& output);

}  // namespace dl4cpp::cli
