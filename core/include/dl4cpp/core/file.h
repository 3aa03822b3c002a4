#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

namespace dl4cpp {

/// Throws an InputError unless `file` exists, is not a folder and may be read. Suggests a neighbour with a similar
/// name.
void requireFile(const std::filesystem::path& file);

/// The whole file. One longer than `maxBytes` is refused.
std::string readFile(const std::filesystem::path& file, size_t maxBytes = std::numeric_limits<size_t>::max());

/// The first `bytes` bytes, or all of a shorter file.
std::string readFileStart(const std::filesystem::path& file, size_t bytes);

/// Whether the file may be text: its start has a byte order mark, or has no zero byte.
bool startsAsText(const std::filesystem::path& file);

/// Replaces `file` atomically and durably, making its folder if need be. After a failure (an IoError) or a crash,
/// `file` is either as it was or complete.
void writeFile(const std::filesystem::path& file, std::string_view content);

/// The same for a writer that needs a path. `write` must fill and close the temporary file that it is given, or throw.
void writeFileWith(const std::filesystem::path& file, const std::function<void(const std::filesystem::path&)>& write);

}  // namespace dl4cpp
