#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/run/config.h"
#include "dl4cpp/run/model.h"

// Arguments that several commands take.
namespace dl4cpp::cli {

/// `MODEL [--signature FILE]`
struct ModelArgument {
  run::Model open() const;
  /// The files that `open` reads.
  std::vector<std::filesystem::path> files() const { return {run::Model::fileOf(path), signature}; }

  std::filesystem::path path;
  std::string dl4jRelease;
  std::filesystem::path signature;
};

/// `DATA [--encoding NAME]`
struct DataArgument {
  /// The config, if the path names one in place of data.
  std::optional<run::Config> config() const;

  std::filesystem::path path;
  std::optional<std::string> encoding;
};

/// Returns the values of `--set` and `--encoding`, placed so that an error names the flag.
std::vector<run::Override> overridesOf(const std::vector<std::string>& settings,
                                       const std::optional<std::string>& encoding = {});

}  // namespace dl4cpp::cli
