#pragma once

#include "dl4cpp/core/internal/placing.h"

namespace dl4cpp::interop {

/// Runs `action`, and has an InputError from it name the part of the model concerned, as in `node "conv": ...`.
template <class Action>
decltype(auto) inPart(std::string_view kind, const std::string& name, const Action& action) {
  const auto namePart = [&](Error& error) {
    error.addContext(str(kind, ' ', quote(name)));
    error.locate({.name = name});
  };
  return amendingErrors(namePart, action);
}

/// Returns what `test` says of a file, or false if that cannot be read.
template <class Test>
bool recognises(const Test& test) {
  try {
    return test();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace dl4cpp::interop
