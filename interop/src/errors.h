#pragma once

#include <filesystem>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::interop {

/// Runs `action`, and passes the message of an input error from it through `reword`.
template <class Reword, class Action>
auto rewording(const Reword& reword, const Action& action) {
  try {
    return action();
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(reword(std::string(error.what())));
  } catch (const InputError& error) {
    throw InputError(reword(std::string(error.what())));
  }
}

/// Runs `action`, and has the message of an input error from it start with the file.
template <class Action>
auto inFile(const std::filesystem::path& file, const Action& action) {
  const auto placed = [&](const std::string& message) {
    return message.starts_with(str(file, ':')) ? message : str(file, ": ", message);
  };
  return rewording(placed, action);
}

/// What `test` says of a file, or false if that cannot be read.
template <class Test>
bool recognises(const Test& test) {
  try {
    return test();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace dl4cpp::interop
