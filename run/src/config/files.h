#pragma once

#include "dl4cpp/run/config.h"

// The files that a config names.
namespace dl4cpp::run {

/// The files and folders of the sources, any of which may be null.
std::vector<std::filesystem::path> filesOf(const std::vector<std::shared_ptr<const data::Source>>& sources);

/// The CRC-32 of the files that decide the course of training: its data and the model that it starts from.
/// In a folder, which may be vast, each file counts with its name, its size and its first bytes.
uint32_t checksumOfFiles(const Config& config);

}  // namespace dl4cpp::run
