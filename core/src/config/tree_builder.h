#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "dl4cpp/core/node.h"

namespace dl4cpp {

/// Assembles a tree from a parser's events, and enforces the limits. In a map, keys and values come in turn.
class TreeBuilder {
 public:
  TreeBuilder(Origin origin, size_t bytes, size_t maxBytes, size_t maxNodes = kMaxNodes);

  Location locate(int line, int column) const { return {origin_, line, column}; }
  bool expectsKey() const { return !open_.empty() && open_.back().node.isMap() && !open_.back().key; }
  size_t depth() const { return open_.size(); }

  void add(Node node);
  /// Starts an empty list or map, which takes what is added until `close` returns it.
  void open(Node collection);
  Node close();

  Node finish() { return std::move(root_); }

 private:
  struct Collection {
    Node node;
    std::optional<Node> key;
    std::unordered_set<std::string> keys;
  };

  std::shared_ptr<const Origin> origin_;
  std::vector<Collection> open_;
  Node root_;
  size_t maxNodes_;
  size_t count_ = 0;
};

}  // namespace dl4cpp
