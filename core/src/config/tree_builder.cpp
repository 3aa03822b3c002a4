#include "config/tree_builder.h"

#include "dl4cpp/core/error.h"

namespace dl4cpp {

TreeBuilder::TreeBuilder(Origin origin, size_t bytes, size_t maxBytes, size_t maxNodes)
    : origin_(std::make_shared<const Origin>(std::move(origin))), maxNodes_(maxNodes) {
  root_.setLocation(locate(1, 1));
  if (bytes > maxBytes) throw InputError({origin_->name}, str("longer than the limit of ", maxBytes, " bytes."));
}

void TreeBuilder::add(Node node) {
  if (++count_ > maxNodes_) node.fail(str("more than the limit of ", maxNodes_, " values."));
  if (open_.empty()) {
    root_ = std::move(node);
    return;
  }
  Collection& parent = open_.back();
  if (parent.node.isList()) {
    parent.node.push(std::move(node));
  } else if (parent.key) {
    parent.node.append(parent.key->asString(), std::move(node), parent.key->location());
    parent.key.reset();
  } else {
    if (!node.isScalar()) node.expected("a key");
    if (!parent.keys.insert(node.asString()).second) {
      const int first = parent.node.at(node.asString()).keyLocation().line;
      node.fail(str("the key ", quote(node.asString()), " appears twice; it is also on line ", first, '.'));
    }
    parent.key = std::move(node);
  }
}

void TreeBuilder::open(Node collection) {
  if (depth() == kMaxNesting) collection.fail(str("nested deeper than the limit of ", kMaxNesting, '.'));
  open_.push_back({std::move(collection)});
}

Node TreeBuilder::close() {
  Node collection = std::move(open_.back().node);
  open_.pop_back();
  return collection;
}

}  // namespace dl4cpp
