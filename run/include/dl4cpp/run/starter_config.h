#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/config.h"
#include "dl4cpp/run/observer.h"

namespace dl4cpp::run {

struct StarterOptions {
  std::string label;                    ///< The table's column to predict. If it is empty, the last is taken.
  std::optional<std::string> encoding;  ///< The table's encoding, by a name that iconv knows.
  std::filesystem::path configFile;     ///< Where the config is to be kept. If it is empty, paths are absolute.
  Observer* observer = nullptr;
  std::vector<std::string> ignore;   ///< These columns are not learnt from.
  std::vector<std::string> known;    ///< A forecast may use the future of these.
  std::optional<data::Task> task;    ///< By default it is told from the label's values.
  std::optional<int64_t> horizon;    ///< With this, the label is forecast so many steps ahead.
  std::optional<std::string> sheet;  ///< By default, the first of a workbook is read.
  std::filesystem::path from;        ///< With this model, the config fine-tunes it.
};

/// The YAML of a first config, with comments, for a table or a folder of images. docs/recipes.md says what it chooses.
std::string starterConfig(const std::filesystem::path& data, const StarterOptions& options = {});

}  // namespace dl4cpp::run
