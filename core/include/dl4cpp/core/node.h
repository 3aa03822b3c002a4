#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp {

/// Where a config's text came from.
struct Origin {
  std::string name;              ///< As shown in messages.
  std::filesystem::path folder;  ///< Where its relative paths start; empty for the working directory.
};

/// A place in a config. Lines and columns start at 1, and are 0 where unknown.
struct Location {
  std::shared_ptr<const Origin> origin;
  int line = 0;
  int column = 0;

  /// The place for an error about `key`. It has no file if the node was made in C++.
  Place place(std::string key = {}) const;
};

/// A tree of YAML or JSON values. Maps keep their order, and copies are deep.
/// An accessor that meets the wrong kind throws an InputError that names the place.
class Node {
 public:
  enum class Kind : uint8_t { Null, Bool, Number, String, List, Map };

  Node() = default;
  Node(std::string text) : kind_(Kind::String), text_(std::move(text)) {}
  Node(const char* text) : Node(std::string(text)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Node(T value) : kind_(std::is_same_v<T, bool> ? Kind::Bool : Kind::Number), text_(str(value)) {}

  Node(const Node&) = default;
  Node(Node&&) noexcept = default;
  ~Node() = default;
  /// `other` may be a part of this node. Its key comes with it, so replace a map's entry through `set`.
  Node& operator=(Node other) noexcept;

  static Node list(std::vector<Node> items = {});
  static Node map(std::vector<std::pair<std::string, Node>> entries = {});

  template <class Range>
  static Node listOf(const Range& values) {
    Node result = list();
    for (const auto& value : values) result.push(value);
    return result;
  }

  /// What `text` means unquoted in YAML: null, a boolean, a number, or else a string.
  static Node scalar(std::string text);

  Kind kind() const { return kind_; }
  bool isNull() const { return kind_ == Kind::Null; }
  bool isNumber() const { return kind_ == Kind::Number; }
  bool isString() const { return kind_ == Kind::String; }
  bool isScalar() const { return kind_ >= Kind::Bool && kind_ <= Kind::String; }
  bool isList() const { return kind_ == Kind::List; }
  bool isMap() const { return kind_ == Kind::Map; }

  bool asBool() const;
  int64_t asInt() const;
  uint64_t asUnsigned() const;
  /// Also reads the strings "NaN", "Infinity" and "-Infinity", which stand for those values in JSON.
  double asDouble() const;
  /// The text of any scalar, as it was written.
  const std::string& asString() const;
  /// Absolute. A relative path starts at the origin's folder, and `~/` at the home folder.
  std::filesystem::path asPath() const;

  /// How many items or entries there are; 0 for anything else.
  size_t size() const { return children_.size(); }

  /// A list's items.
  const std::vector<Node>& items() const;
  std::vector<Node>& items();
  /// Appends to a list. A null node becomes one.
  Node& push(Node item);

  /// A map's values in order. Each knows its `key()`.
  const std::vector<Node>& entries() const;
  const std::string& key() const { return key_; }
  /// Null where the key is absent or this is not a map.
  const Node* find(std::string_view key) const;
  Node* find(std::string_view key);
  /// Throws where the key is absent.
  const Node& at(std::string_view key) const;
  /// Adds or replaces an entry, and returns the stored value. A null node becomes a map.
  Node& set(std::string key, Node value);
  /// Adds an entry without looking for its key first.
  Node& append(std::string key, Node value, Location keyLocation = {});
  void erase(std::string_view key);

  const Location& location() const { return location_; }
  const Location& keyLocation() const { return keyLocation_; }
  /// Where the value of `key` is, or this node where it has none.
  const Location& locationOf(std::string_view key) const;
  void setLocation(Location location) { location_ = std::move(location); }

  /// Throws an InputError that starts with this node's place.
  [[noreturn]] void fail(std::string_view message) const;
  /// Fails with `"key": expected <what>, but found ...`.
  [[noreturn]] void expected(std::string_view what) const;

  /// Compares values: not places, the order of a map's keys, or the spelling of numbers. NaN equals NaN.
  bool operator==(const Node& other) const;

 private:
  Kind kind_ = Kind::Null;
  std::string text_;
  std::string key_;
  std::vector<Node> children_;
  Location location_;
  Location keyLocation_;
};

/// Text beyond these limits is refused, as is a key that appears twice in a map.
inline constexpr size_t kMaxYamlBytes = size_t{2} << 20;
inline constexpr size_t kMaxJsonBytes = size_t{64} << 20;
inline constexpr size_t kMaxNodes = 2'000'000;
inline constexpr size_t kMaxAliasedNodes = 200'000;
inline constexpr size_t kMaxNesting = 100;

Node parseYaml(std::string_view text, Origin origin = {"<yaml>"});
Node parseJson(std::string_view text, Origin origin = {"<json>"});
Node readYaml(const std::filesystem::path& file);
Node readJson(const std::filesystem::path& file);

/// Both read back as an equal tree, except that JSON turns NaN and the infinities into strings.
std::string toYaml(const Node& node);
std::string toJson(const Node& node);
/// The same JSON on one line, without a line end.
std::string toJsonLine(const Node& node);

/// The node as one line of YAML, for messages.
std::string toString(const Node& node);

}  // namespace dl4cpp
