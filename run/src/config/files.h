#pragma once

#include "dl4cpp/run/config.h"

// The files that a config names.
namespace dl4cpp::run {

/// The files and folders of the sources, any of which may be null.
std::vector<std::filesystem::path> filesOf(const std::vector<std::shared_ptr<const data::Source>>& sources);

/// The CRC-32 of the files that decide the course of training: its data and the model that it starts from.
/// In `version` 1 of a run's state, a file in a folder counts only with its name, its size and its first bytes.
uint32_t checksumOfFiles(const Config& config, int64_t version);

/// Returns the CRC-32 of a file, or of a folder's files with their names.
uint32_t checksumOf(const std::filesystem::path& path);

inline bool isSplit(const std::shared_ptr<const data::Source>& source) {
  return dynamic_cast<const data::SplitSource*>(source.get()) != nullptr;
}

}  // namespace dl4cpp::run
