#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace dl4cpp::data {

/// The name of the source format that reads this file or folder, told from its content.
std::string formatOf(const std::filesystem::path& path);

bool hasImageExtension(const std::filesystem::path& file);
bool hasTableExtension(const std::filesystem::path& file);

/// The files at any depth under `folder` in natural order, without hidden ones and what archivers leave behind.
/// A file stands for itself.
std::vector<std::filesystem::path> listFiles(const std::filesystem::path& folder);

/// The folder directly under `root` that holds `file`; or, where there is none, the one that `file` is in.
std::string classFolder(const std::filesystem::path& root, const std::filesystem::path& file);

/// Orders runs of digits by their value, so that `class9` comes before `class10`.
bool naturalLess(std::string_view a, std::string_view b);

std::string lowercase(std::string text);

}  // namespace dl4cpp::data
