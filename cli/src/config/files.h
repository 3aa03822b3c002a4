#pragma once

#include "config/run_config.h"

// The files that a config names.
namespace dl4cpp::cli {

/// The files and folders of a source, which may be null.
std::vector<std::filesystem::path> pathsOf(const std::shared_ptr<const data::Source>& source);

/// Of the files that decide the course of training, wherever they lie: its data and the model that it starts from.
/// In a folder, which may be vast, each file counts with its name, its size and its first bytes.
uint32_t checksumOfFiles(const RunConfig& config);

}  // namespace dl4cpp::cli
