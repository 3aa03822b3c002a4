#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dl4cpp/core/node.h"

/// A config lists its fields once:
///
///     struct Dropout {
///       double rate = 0.5;
///       void fields(Fields& f) { f("drop_rate", rate, "The share of values set to zero.").atLeast(0).below(1); }
///       void check() const;  // Optional: rules across fields. Throws an InputError, which gains the config's place.
///     };
///
/// and `fromNode`, `toNode`, `validate` and `schemaOf` all work from that list. To take in the fields of a base class
/// or a member, call its `fields`. A member may be of any type that has a `Codec`:
///
///     bool, integers, float, double, std::string, std::filesystem::path, Node, another config
///     an enum numbered from 0   with `std::vector<std::string> enumNames(E)` declared in its namespace
///     std::optional<T>          left out when empty
///     std::vector<T>            a lone value reads as a list of one
///     std::array<T, N>          a lone value fills it
///     Named<T>                  a map that keeps its order
///     std::shared_ptr<Base>     chosen by name; see registry.h
namespace dl4cpp {

template <class T>
using Named = std::vector<std::pair<std::string, T>>;

/// How a type is read, written and described. A specialisation has
///
///     static void read(const Node&, T&);
///     static Node write(const T&);
///     static Node schema();             // JSON Schema
///     static void validate(const T&);   // only if it holds configs
template <class T>
struct Codec;

template <class T>
T fromNode(const Node& node) {
  T value{};
  Codec<T>::read(node, value);
  return value;
}

/// With every default filled in.
template <class T>
Node toNode(const T& value) {
  return Codec<T>::write(value);
}

/// Holds values set from C++ to the rules that reading enforces.
template <class T>
void validate(const T& value) {
  if constexpr (requires { Codec<T>::validate(value); }) Codec<T>::validate(value);
}

template <class T>
Node schemaOf() {
  return Codec<T>::schema();
}

/// A config's schema as a Markdown table of keys, types, defaults and descriptions.
std::string referenceTable(const Node& schema);

/// One entry of a config's list. Bounds apply to a number, or to each number in a list.
class Field {
 public:
  /// The key must be given; from C++, the member must not be empty.
  Field& required();
  Field& atLeast(double bound);
  Field& above(double bound);
  Field& atMost(double bound);
  Field& below(double bound);
  /// A value that stands in place of the whole config goes to this field, so `0.1` can mean `{split: 0.1}`.
  Field& shorthand();

 private:
  friend class Fields;

  struct Type {
    void (*read)(const Node&, void*);
    Node (*write)(const void*);
    void (*validate)(const void*);
    Node (*schema)();
  };
  struct Bound {
    double value;
    bool inclusive;
  };

  Field(std::string_view key, void* member, const Type& type, std::string_view description);
  void checkBounds(const Node& value) const;

  std::string key_;
  std::string description_;
  void* member_;
  const Type* type_;
  std::optional<Bound> lower_;
  std::optional<Bound> upper_;
  bool required_ = false;
  bool shorthand_ = false;
};

/// The fields of one config object, which must outlive this.
class Fields {
 public:
  template <class Config>
  static Fields of(const Config& config) {
    Fields f;
    // One `fields` member serves reading and writing, so it cannot be const. Only `read` changes the config.
    const_cast<Config&>(config).fields(f);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    if constexpr (requires { config.check(); }) {
      f.config_ = &config;
      f.check_ = [](const void* self) { static_cast<const Config*>(self)->check(); };
    }
    return f;
  }

  /// Keys that are absent or null keep their members' values.
  template <class Config>
    requires(!std::is_const_v<Config>)
  static void read(const Node& node, Config& config) {
    of(config).assign(node);
  }

  /// Adds a field. The reference lasts until the next is added.
  template <class T>
  Field& operator()(std::string_view key, T& member, std::string_view description) {
    static constexpr Field::Type kType{
        [](const Node& node, void* value) { Codec<T>::read(node, *static_cast<T*>(value)); },
        [](const void* value) { return toNode(*static_cast<const T*>(value)); },
        [](const void* value) { dl4cpp::validate(*static_cast<const T*>(value)); }, schemaOf<T>};
    return add(key, &member, kType, description);
  }

  /// Keeps the node that the config was read from, so that a later error can point at
  /// `source.locationOf("kernel").place()`.
  void source(Node& member) { source_ = &member; }

  Node write() const;
  void validate() const;
  /// Gives the members' present values as the defaults.
  Node schema() const;

 private:
  friend class RegistryBase;

  /// `typeKey` is a key that the caller has dealt with.
  void assign(const Node& node, std::string_view typeKey = {}) const;
  Field& add(std::string_view key, void* member, const Field::Type& type, std::string_view description);

  std::vector<Field> fields_;
  Node* source_ = nullptr;
  const void* config_ = nullptr;
  void (*check_)(const void*) = nullptr;
};

namespace detail {

Node typeSchema(const char* type);
Node enumSchema(const std::vector<std::string>& names);
Node listSchema(Node item, size_t count = 0);
Node mapSchema(Node value);
int64_t readInteger(const Node& node, int64_t lowest, int64_t highest);
size_t readEnum(const Node& node, const std::vector<std::string>& names);
/// The items of a list, or a lone value. With a `count`, exactly that many, repeating a lone one.
std::vector<Node> readItems(const Node& node, size_t count = 0);

}  // namespace detail

template <class T>
  requires requires(T& config, Fields& f) { config.fields(f); }
struct Codec<T> {
  static void read(const Node& node, T& config) { Fields::read(node, config); }
  static Node write(const T& config) { return Fields::of(config).write(); }
  static void validate(const T& config) { Fields::of(config).validate(); }
  static Node schema() { return Fields::of(T{}).schema(); }
};

template <class T>
  requires std::is_arithmetic_v<T>
struct Codec<T> {
  static void read(const Node& node, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = node.asBool();
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(node.asDouble());
    } else if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(uint64_t)) {
      value = node.asUnsigned();
    } else {
      value = static_cast<T>(detail::readInteger(node, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    }
  }
  static Node write(T value) { return value; }
  static Node schema() {
    return detail::typeSchema(std::is_same_v<T, bool> ? "boolean" : std::is_integral_v<T> ? "integer" : "number");
  }
};

template <class T>
  requires std::is_enum_v<T>
struct Codec<T> {
  static void read(const Node& node, T& value) { value = static_cast<T>(detail::readEnum(node, enumNames(T{}))); }
  static Node write(T value) { return enumNames(value).at(static_cast<size_t>(value)); }
  static Node schema() { return detail::enumSchema(enumNames(T{})); }
};

template <>
struct Codec<std::string> {
  static void read(const Node& node, std::string& value) { value = node.asString(); }
  static Node write(const std::string& value) { return value; }
  static Node schema() { return detail::typeSchema("string"); }
};

template <>
struct Codec<std::filesystem::path> {
  static void read(const Node& node, std::filesystem::path& value) { value = node.asPath(); }
  static Node write(const std::filesystem::path& value) { return value.empty() ? Node() : Node(value.string()); }
  static Node schema() { return Node::map({{"type", "string"}, {"title", "path"}}); }
};

template <>
struct Codec<Node> {
  static void read(const Node& node, Node& value) { value = node; }
  static Node write(const Node& value) { return value; }
  static Node schema() { return Node::map(); }
};

template <class T>
struct Codec<std::optional<T>> {
  static void read(const Node& node, std::optional<T>& value) { Codec<T>::read(node, value.emplace()); }
  static Node write(const std::optional<T>& value) { return value ? toNode(*value) : Node(); }
  static void validate(const std::optional<T>& value) {
    if (value) dl4cpp::validate(*value);
  }
  static Node schema() { return schemaOf<T>(); }
};

template <class T>
struct Codec<std::vector<T>> {
  static void read(const Node& node, std::vector<T>& values) {
    values.clear();
    for (const Node& item : detail::readItems(node)) values.push_back(fromNode<T>(item));
  }
  static Node write(const std::vector<T>& values) {
    Node list = Node::list();
    for (const T& value : values) list.push(toNode(value));
    return list;
  }
  static void validate(const std::vector<T>& values) {
    for (const T& value : values) dl4cpp::validate(value);
  }
  static Node schema() { return detail::listSchema(schemaOf<T>()); }
};

template <class T, size_t N>
struct Codec<std::array<T, N>> {
  static void read(const Node& node, std::array<T, N>& values) {
    const std::vector<Node> items = detail::readItems(node, N);
    for (size_t i = 0; i < N; ++i) Codec<T>::read(items[i], values[i]);
  }
  static Node write(const std::array<T, N>& values) { return toNode(std::vector<T>(values.begin(), values.end())); }
  static void validate(const std::array<T, N>& values) {
    for (const T& value : values) dl4cpp::validate(value);
  }
  static Node schema() { return detail::listSchema(schemaOf<T>(), N); }
};

template <class T>
struct Codec<Named<T>> {
  static void read(const Node& node, Named<T>& values) {
    values.clear();
    for (const Node& entry : node.entries()) values.emplace_back(entry.key(), fromNode<T>(entry));
  }
  static Node write(const Named<T>& values) {
    Node map = Node::map();
    for (const auto& [name, value] : values) map.append(name, toNode(value));
    return map;
  }
  static void validate(const Named<T>& values) {
    for (const auto& entry : values) dl4cpp::validate(entry.second);
  }
  static Node schema() { return detail::mapSchema(schemaOf<T>()); }
};

}  // namespace dl4cpp
