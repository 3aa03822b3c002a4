#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "dl4cpp/core/node.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::interop::keras {

/// This is what the `get_config` of a Keras object returned. A key whose value is null counts as absent. It remembers
/// which keys were asked for, so that the others can be refused.
class Config {
 public:
  explicit Config(Node node = {}) : node_(std::make_shared<Node>(node.isMap() ? std::move(node) : Node::map())) {}

  const Node* find(std::string_view key) const;
  const Node& at(std::string_view key) const;
  void set(std::string key, Node value);
  /// Looking into this does not count as asking for a key.
  const Node& node() const { return *node_; }

  /// Returns the entries that were never asked for.
  std::vector<const Node*> unread() const;
  /// Returns the same config with no key asked for yet.
  Config unreadCopy() const;

  bool flag(std::string_view key, bool otherwise = false) const;
  int64_t integer(std::string_view key) const { return at(key).asInt(); }
  int64_t integer(std::string_view key, int64_t otherwise) const;
  double number(std::string_view key, double otherwise) const;
  std::string text(std::string_view key, const std::string& otherwise = {}) const;
  /// The result is empty if the key is absent.
  nd::Shape integers(std::string_view key) const;

 private:
  std::shared_ptr<Node> node_;
  mutable std::set<std::string, std::less<>> read_;
};

/// This is a serialised object, such as a loss or a regulariser, which may be given by its name alone.
struct Object {
  explicit Object(const Node& node);

  /// The type starts with its module if that is none of Keras's, so that it is never taken for a built-in class.
  std::string type;
  Config config;
};

/// Reads one number, or lists of them to any depth, in row-major order. Null is -1.
nd::Shape integersOf(const Node& node);
/// Reads the same as an array with the shape of the lists.
nd::Tensor arrayOf(const Node& node);

/// Marks nested lists as one array among the arguments of a call. The two readers above look through the mark.
Node constantNode(Node values);
bool isConstantNode(const Node& node);

/// Parses a config, and turns what Keras wraps (tuples, NumPy arrays, constant tensors) into plain lists, or in the
/// arguments of calls into constants.
Node parseConfig(std::string_view json, std::string origin);

/// Returns the object's `class_name`, or the empty string.
std::string classOf(const Node& node);
/// Returns what `Object::type` would.
std::string typeOf(const Node& node);
/// Keras has `MeanSquaredError` and `mean_squared_error`, and registers some of its own optimizers as `Custom>Adam`.
/// This gives one spelling for all of them: lower case, without underscores.
std::string plainName(const std::string& type);

}  // namespace dl4cpp::interop::keras
