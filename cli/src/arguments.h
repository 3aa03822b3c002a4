#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/run/config.h"
#include "dl4cpp/run/model.h"

// Arguments that several commands take.
namespace dl4cpp::cli {

/// `MODEL [--signature FILE] [--normalize HOW] [--features A,B] [--label Y] [--classes A,B]`
struct ModelArgument {
  /// A config that starts from this model may state its DL4J release.
  run::Model open(const std::optional<run::Config>& config = {}) const;
  bool statesFacts() const;
  /// The files that `open` reads.
  std::vector<std::filesystem::path> files() const { return {run::Model::fileOf(path), signature}; }

  std::filesystem::path path;
  run::ImportOptions importOptions;
  std::filesystem::path signature;
  // These are short for keys of a signature.
  std::string normalize;
  std::vector<std::string> features;
  std::vector<std::string> label;
  std::vector<std::string> classes;
};

/// `DATA [--encoding NAME]`
struct DataArgument {
  /// The config, if the path names one in place of data.
  std::optional<run::Config> config() const;
  /// The path to read. Data are read more than once, so standard input is first copied to a file without a name.
  std::filesystem::path file() const;

  std::filesystem::path path;
  std::optional<std::string> encoding;
};

/// Returns a further line for an error that names a fact of a signature, with the flag that states it.
std::string adviceOnSignature(const Place& place);

/// Returns the values of `--set` and `--encoding`, placed so that an error names the flag.
std::vector<run::Override> overridesOf(const std::vector<std::string>& settings,
                                       const std::optional<std::string>& encoding = {});

}  // namespace dl4cpp::cli
