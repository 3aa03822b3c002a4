#pragma once

#include "dl4cpp/nn/config.h"

namespace dl4cpp::nn {

/// A fault in one key of a layer's config.
class KeyError : public InputError {
 public:
  KeyError(std::string_view key, const std::string& message) : InputError(message), key_(key) {}
  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// `lenet.yaml:9:36: layer "conv2": `, pointing at `key` where the config has it.
std::string placeOf(const Vertex& vertex, std::string_view key = {});

/// Runs `action`, and puts the vertex's place before the message of any InputError.
template <class Action>
auto within(const Vertex& vertex, Action action) {
  try {
    return action();
  } catch (const KeyError& error) {
    throw InputError(placeOf(vertex, error.key()) + error.what());
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(placeOf(vertex) + error.what());
  } catch (const InputError& error) {
    throw InputError(placeOf(vertex) + error.what());
  }
}

}  // namespace dl4cpp::nn
