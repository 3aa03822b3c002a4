#pragma once

#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/nn/config.h"

namespace dl4cpp::nn {

/// An error in one key of a layer's config.
class KeyError : public InputError {
 public:
  KeyError(std::string_view key, const std::string& message) : InputError({.name = std::string(key)}, message) {}
};

/// Names the layer in `error`, and places it at `key` of the layer's config, or else at the layer.
void locateIn(const Vertex& vertex, std::string_view key, Error& error);

/// Throws an InputError that is located in that way.
[[noreturn]] inline void failIn(const Vertex& vertex, std::string_view key, const std::string& message) {
  InputError error(message);
  locateIn(vertex, key, error);
  throw InputError(error);
}

/// Runs `action`, and locates any InputError from it in the vertex.
template <class Action>
auto within(const Vertex& vertex, Action action) {
  return amendingErrors([&](Error& error) { locateIn(vertex, error.place().name, error); }, action);
}

}  // namespace dl4cpp::nn
