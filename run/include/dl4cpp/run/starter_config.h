#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

struct StarterOptions {
  std::string label;                    ///< The table's column to predict. If it is empty, the last is taken.
  std::optional<std::string> encoding;  ///< The table's encoding, by a name that iconv knows.
  std::filesystem::path configFile;     ///< Where the config is to be kept. If it is empty, paths are absolute.
  Observer* observer = nullptr;
};

/// The YAML of a first config, with comments, for a table or for a folder with a folder of images for each class.
std::string starterConfig(const std::filesystem::path& data, const StarterOptions& options = {});

}  // namespace dl4cpp::run
