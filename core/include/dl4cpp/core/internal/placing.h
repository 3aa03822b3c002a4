#pragma once

#include <filesystem>
#include <string>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

// These run `action`, and add to an InputError from it what the caller knows of where it arose.
namespace dl4cpp {

/// Calls `amend` on the error before it travels on.
template <class Amend, class Action>
decltype(auto) amendingErrors(const Amend& amend, const Action& action) {
  try {
    return action();
  } catch (InputError& error) {
    amend(error);
    throw;
  }
}

/// Puts `context()` before the message.
template <class Context, class Action>
decltype(auto) withContext(const Context& context, const Action& action) {
  return amendingErrors([&](Error& error) { error.addContext(str(context())); }, action);
}

/// Places the error in `file`.
template <class Action>
decltype(auto) inFile(const std::filesystem::path& file, const Action& action) {
  return amendingErrors([&](Error& error) { error.locate({file}); }, action);
}

}  // namespace dl4cpp
