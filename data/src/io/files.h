#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace dl4cpp::data {

/// Returns the name of the source format that reads this file or folder, told from its content.
std::string formatOf(const std::filesystem::path& path);

bool hasTableExtension(const std::filesystem::path& file);

/// Returns the files at any depth under `folder` in natural order, without hidden ones and what archivers leave
/// behind. A file stands for itself.
std::vector<std::filesystem::path> listFiles(const std::filesystem::path& folder);

/// Returns the folder directly under `root` that holds `file`, or else the one that `file` is in.
std::string classFolder(const std::filesystem::path& root, const std::filesystem::path& file);

/// Orders runs of digits by their value, so that `class9` comes before `class10`.
bool naturalLess(std::string_view a, std::string_view b);

}  // namespace dl4cpp::data
