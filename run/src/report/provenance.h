#pragma once

#include "train/experiment.h"

namespace dl4cpp::run {

/// Says which version read which files. It names them without their folders, since a report is handed on.
Node provenanceOf(const std::vector<std::filesystem::path>& files);

/// Adds how the data were split, and the `fullConfig`.
Node provenanceOf(const Config& config, const Node& fullConfig, const data::Splits& data);

}  // namespace dl4cpp::run
