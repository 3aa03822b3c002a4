#pragma once

#include <functional>

#include "dl4cpp/run/starter_config.h"
#include "starter/recipes.h"

namespace dl4cpp::run {

/// The parts of a first config that depend on the kind of data.
struct Draft {
  std::string about;
  std::string source;  ///< These lines of YAML follow `path`.
  std::function<Recipe(HeldOutSets)> recipe;
  HeldOutSets heldOut = HeldOutSets::None;  ///< The data seem large enough for these.
  std::filesystem::path train;
  // These three are empty unless the data come with them.
  std::filesystem::path masks;
  std::filesystem::path validation;
  std::filesystem::path test;
  std::filesystem::path from;    ///< The recipe fine-tunes this model, if there is one.
  TableTask task;                ///< For images, this has only their number.
  bool needsDateFormat = false;  ///< The config leaves it to a person to say which part of a date is the day.
};

/// Inspects the whole table, makes the safe choice about each finding, and tells the observer of it.
Draft draftForTable(const std::filesystem::path& file, const StarterOptions& options);

Draft draftForImages(const std::filesystem::path& folder, Observer& observer);

}  // namespace dl4cpp::run
