#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/fields.h"

namespace dl4cpp::interop::dl4j {

/// Returns whether two names are the same but for case and underscores, as `HardTanH`, `HARDTANH` and `hard_tanh` are.
bool alike(std::string_view a, std::string_view b);

template <class Value>
using Table = std::vector<std::pair<std::string_view, Value>>;

template <class Value>
const Value* lookUp(const Table<Value>& table, std::string_view name) {
  const auto row = std::ranges::find_if(table, [&](const auto& entry) { return alike(entry.first, name); });
  return row == table.end() ? nullptr : &row->second;
}

/// Returns the member of one of our enums that is spelt like DL4J's.
template <class Enum>
std::optional<Enum> enumLike(std::string_view name) {
  const std::vector<std::string> names = enumNames(Enum{});
  const auto found = std::ranges::find_if(names, [&](const std::string& ours) { return alike(ours, name); });
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

/// This is a Java object in `configuration.json`. It views its node, and treats a null field as an absent one.
class Object {
 public:
  /// Views an object that does not name its class.
  explicit Object(const Node& node) : fields_(&node) {}

  /// Views an object of a class hierarchy: `{"@class": "org...DenseLayer", ...}`, in 1.0.0-alpha `{"dense": {...}}`, or
  /// an enum's name. `family`, here "Layer", is what the class names start or end with.
  Object(const Node& node, std::string_view family);

  /// Returns the name to use in messages. A class from outside DL4J keeps its package.
  const std::string& className() const { return className_; }
  /// Returns the class without its family, to be compared by `alike`.
  const std::string& kind() const { return kind_; }
  bool is(std::string_view kind) const { return alike(kind_, kind); }

  const Node* find(std::string_view key) const;
  /// Throws if the field is absent.
  const Node& operator[](std::string_view key) const;

  template <class T>
  T get(std::string_view key) const {
    return fromNode<T>((*this)[key]);
  }
  template <class T>
  T get(std::string_view key, T fallback) const {
    const Node* value = find(key);
    return value ? fromNode<T>(*value) : fallback;
  }
  /// Returns a null node if the field is absent.
  Node copy(std::string_view key) const { return find(key) ? *find(key) : Node(); }
  /// The result is empty if the field is absent.
  std::string text(std::string_view key) const { return get<std::string>(key, ""); }

  /// Returns the table's row for this class. Without one, throws an UnsupportedError that holds just the class name.
  template <class Value>
  const Value& in(const Table<Value>& table) const {
    const Value* value = lookUp(table, kind_);
    if (!value) throw UnsupportedError(className_);
    return *value;
  }

  /// Throws an UnsupportedError such as `SimpleRnn with layer normalization`.
  [[noreturn]] void refuse(std::string_view feature) const;

 private:
  const Node* fields_;
  std::string className_;
  std::string kind_;
};

}  // namespace dl4cpp::interop::dl4j
