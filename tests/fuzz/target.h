#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dl4cpp/core/error.h"

namespace dl4cpp::fuzz {

using Inputs = std::vector<std::string>;

/// A reader under test.
struct Target {
  /// Reads an input, and uses the result a little. It may return or throw an InputError; all else is a finding.
  void (*read)(std::string_view input);
  /// Inputs that are read without an error, made from the fixtures.
  Inputs (*seeds)();
  /// Whether inputs hold JSON, YAML or protobuf text, whose keys and values are worth changing whole.
  bool isText = true;
};

/// Returns true, so that it can initialise a variable at namespace scope.
bool addTarget(const std::string& name, Target target);
const std::map<std::string, Target>& targets();

/// Runs `action`, and returns whether it got through without an InputError.
template <class Action>
bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// An input of several named parts, each after a line `--- NAME`. A target packs them into a real zip or HDF5 file, so
/// that changes reach dl4cpp's code instead of failing a checksum.
using Parts = std::map<std::string, std::string>;
Parts splitParts(std::string_view input);
std::string joinParts(const Parts& parts);

/// A path in a temporary folder that lasts as long as the process.
std::filesystem::path scratchPath(std::string_view name);
std::filesystem::path scratchFile(std::string_view name, std::string_view content);

Parts readZip(const std::filesystem::path& file);
std::filesystem::path scratchZip(const Parts& parts);

/// The files in a folder whose names end so, in order. None if there is no such folder.
std::vector<std::filesystem::path> filesIn(const std::filesystem::path& folder, std::string_view ending = "");

}  // namespace dl4cpp::fuzz
