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

/// Returns the files that a pattern of the shell matches, in natural order. A path that exists is no pattern.
std::vector<std::filesystem::path> matchesOf(const std::filesystem::path& pattern);

/// Returns whether the content is that of an xlsx, xlsb, xls or ods file.
bool isWorkbook(const std::filesystem::path& path);

/// Returns the folder directly under `root` that holds `file`, or else the one that `file` is in.
std::string classFolder(const std::filesystem::path& root, const std::filesystem::path& file);

/// Orders runs of digits by their value, so that `class9` comes before `class10`.
bool naturalLess(std::string_view a, std::string_view b);

}  // namespace dl4cpp::data
