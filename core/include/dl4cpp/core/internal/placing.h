#pragma once

#include <filesystem>
#include <string>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

// Each runs `action` and tells where an InputError from it arose. An UnsupportedError stays one.
namespace dl4cpp {

/// Passes the message through `reword`.
template <class Reword, class Action>
decltype(auto) rewording(const Reword& reword, const Action& action) {
  try {
    return action();
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(reword(std::string(error.what())));
  } catch (const InputError& error) {
    throw InputError(reword(std::string(error.what())));
  }
}

/// Puts `place()` before the message.
template <class Place, class Action>
decltype(auto) withPlace(const Place& place, const Action& action) {
  return rewording([&](const std::string& message) { return str(place(), ": ", message); }, action);
}

/// Puts the file before the message, unless that already starts with it.
template <class Action>
decltype(auto) inFile(const std::filesystem::path& file, const Action& action) {
  const auto placed = [&](const std::string& message) {
    return message.starts_with(str(file, ':')) ? message : str(file, ": ", message);
  };
  return rewording(placed, action);
}

}  // namespace dl4cpp
