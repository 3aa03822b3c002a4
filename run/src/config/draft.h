#pragma once

#include "dl4cpp/run/starter_config.h"

namespace dl4cpp::run {

/// From so many examples on, a first config has a wider network and larger batches.
inline constexpr int64_t kManyExamples = 10'000;

/// The parts of a first config that depend on the kind of data.
struct Draft {
  int64_t examples = 0;
  std::string about;
  std::string layers;  ///< As lines of YAML.
  std::string source;  ///< As lines of YAML, to follow `path`.
  std::string preparation;
  std::filesystem::path train;
  std::filesystem::path validation;  ///< Empty unless the data come with one, as is `test`.
  std::filesystem::path test;
};

/// Inspects the whole table, makes the safe choice about each finding, and tells the observer of it.
Draft draftForTable(const std::filesystem::path& file, const StarterOptions& options);

}  // namespace dl4cpp::run
