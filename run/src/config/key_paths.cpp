#include "config/key_paths.h"

#include <algorithm>

#include "dl4cpp/core/error.h"

namespace dl4cpp::run {
namespace {

/// Also takes `layers[0]` for `layers.0`.
std::vector<std::string> keysOf(std::string_view path) {
  std::vector<std::string> keys(1);
  for (const char c : path) {
    if (c == '.' || c == '[') {
      keys.emplace_back();
    } else if (c != ']') {
      keys.back() += c;
    }
  }
  return keys;
}

Node& itemOf(Node& list, const std::string& key, const Node& setting) {
  std::vector<std::string> known;
  for (size_t i = 0; i < list.size(); ++i) {
    Node& item = list.items()[i];
    const Node* name = item.find("name");
    known.push_back(name != nullptr && name->isScalar() ? name->asString() : str(i));
    if (key == str(i) || key == known.back()) return item;
  }
  setting.fail(unknownName("item", key, known));
}

void collect(const Node& before, const Node& after, const std::string& path, std::vector<Difference>& found) {
  if (before == after) return;
  const auto below = [&](const std::string& key) { return path.empty() ? key : str(path, '.', key); };
  if (before.isMap() && after.isMap()) {
    for (const Node& entry : before.entries()) {
      const Node* other = after.find(entry.key());
      collect(entry, other == nullptr ? Node() : *other, below(entry.key()), found);
    }
    for (const Node& entry : after.entries()) {
      if (before.find(entry.key()) == nullptr) collect({}, entry, below(entry.key()), found);
    }
  } else if (before.isList() && after.isList()) {
    const auto item = [](const Node& list, size_t i) { return i < list.size() ? list.items()[i] : Node(); };
    for (size_t i = 0; i < std::max(before.size(), after.size()); ++i) {
      collect(item(before, i), item(after, i), below(str(i)), found);
    }
  } else {
    found.push_back({path, before, after});
  }
}

}  // namespace

void applyOverride(Node& config, const Override& change) {
  const std::string& setting = change.assignment;
  const size_t equals = setting.find('=');
  const std::vector<std::string> keys = keysOf(std::string_view(setting).substr(0, equals));
  if (equals == std::string::npos || std::ranges::count(keys, "") > 0 || keys.size() > kMaxNesting) {
    throw InputError({change.origin}, "expected KEY.PATH=VALUE, such as train.epochs=5.");
  }
  Node value = parseYaml(std::string_view(setting).substr(equals + 1), {change.origin});
  const Location location{value.location().origin};
  value.setLocation(location);

  Node* parent = &config;
  for (size_t i = 0; i + 1 < keys.size(); ++i) {
    Node* child = parent->isList() ? &itemOf(*parent, keys[i], value) : parent->find(keys[i]);
    if (child != nullptr && (child->isMap() || child->isList())) {
      parent = child;
      continue;
    }
    // A bare name, as in `updater: adam`, is short for a map with that type, and a bare source for its path.
    Node map = Node::map();
    map.setLocation(location);
    if (child != nullptr && child->isString()) map.set(keys[0] == "data" ? "path" : "type", *child);
    parent = parent->isList() ? &(*child = map) : &parent->set(keys[i], map);
  }
  if (parent->isList()) {
    itemOf(*parent, keys.back(), value) = value;
  } else {
    parent->set(keys.back(), value);
  }
}

const Node* find(const Node& config, std::string_view path) {
  const Node* node = &config;
  for (const std::string& key : keysOf(path)) {
    const Node* child = node->find(key);
    for (size_t i = 0; node->isList() && i < node->size(); ++i) child = key == str(i) ? &node->items()[i] : child;
    if (child == nullptr) return nullptr;
    node = child;
  }
  return node;
}

const Node& nearest(const Node& config, std::string_view path) {
  const Node* node = &config;
  for (const std::string& key : keysOf(path)) {
    const Node* child = node->find(key);
    if (child == nullptr) break;
    node = child;
  }
  return *node;
}

std::vector<Difference> differences(const Node& before, const Node& after) {
  std::vector<Difference> found;
  collect(before, after, "", found);
  return found;
}

}  // namespace dl4cpp::run
