#pragma once

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/fields.h"

// These serve a config with a "type" and optional constants, which is written as a bare name when it has none of them.
namespace dl4cpp::nn {

template <class Config>
Config readTagged(const Node& node) {
  Config config;
  if (node.isMap()) {
    Fields::read(node, config);
  } else {
    config.kind = fromNode<typename Config::Kind>(node);
  }
  return config;
}

template <class Config>
Node writeTagged(const Config& config) {
  Node node = Fields::of(config).write();
  return node.size() == 1 ? Node(node.at("type").asString()) : node;
}

template <class Config>
Node taggedSchema(const char* title) {
  const Config config;
  return Node::map(
      {{"title", title}, {"anyOf", Node::list({schemaOf<typename Config::Kind>(), Fields::of(config).schema()})}});
}

/// Throws if `key` was given to a `type` that has no use for it.
inline void allowOnly(bool allowed, const std::optional<double>& value, std::string_view key, const Node& type) {
  if (value && !allowed) throw InputError(str(type.asString(), " takes no ", quote(key), '.'));
}

}  // namespace dl4cpp::nn
