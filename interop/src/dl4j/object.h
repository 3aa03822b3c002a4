#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/fields.h"
#include "dl4j/release.h"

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

class Reader;

/// This is a Java object in `configuration.json`. It views its node, and treats a null field as an absent one. Each of
/// its other fields has to be read or ignored by name, or the reader refuses it.
class Object {
 public:
  /// Views an object that does not name its class. `role` stands for that in messages.
  static Object unnamed(Reader& reader, const Node& node, std::string role);

  /// Views an object of a class hierarchy: `{"@class": "org...DenseLayer", ...}`, in 1.0.0-alpha `{"dense": {...}}`, or
  /// an enum's name. `family`, here "Layer", is what the class names start or end with.
  Object(Reader& reader, const Node& node, std::string_view family);

  /// Views the object under `key` in that way.
  Object child(std::string_view key, std::string_view family = "") const { return {*reader_, (*this)[key], family}; }
  /// Views each object of the list under `key`, which may be absent.
  std::vector<Object> children(std::string_view key, std::string_view family) const;
  Reader& reader() const { return *reader_; }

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

  /// Counts the fields, which are separated by spaces, as read. This is for those that change no result.
  void ignore(std::string_view keys) const;
  /// Refuses the field if it has another value than the only one that dl4cpp can follow.
  void allowOnly(std::string_view key, const Node& value) const;

  /// Returns whether the file is from `release` or later. Throws if that cannot be told.
  bool isSince(Release release) const;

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
  friend class Reader;
  Object(Reader& reader, const Node& node) : reader_(&reader), fields_(&node) {}

  Reader* reader_;
  const Node* fields_;
  std::string className_;
  std::string kind_;
};

/// Keeps account of the fields of one file that have been read.
class Reader {
 public:
  explicit Reader(const Releases& releases) : releases_(releases) {}

  /// Returns what `read` does, unless an object that it viewed has a field that is left unread. An UnsupportedError
  /// then names those fields.
  template <class Read>
  auto consuming(const Read& read) {
    const Viewing viewing(*this);
    auto result = read();
    refuseUnread();
    return result;
  }

  /// Returns what `read` does, whatever it leaves unread.
  template <class Read>
  auto skimming(const Read& read) {
    const Viewing viewing(*this);
    return read();
  }

 private:
  friend class Object;

  /// Gives the reader a list of viewed objects of its own, until the scope ends.
  class Viewing {
   public:
    explicit Viewing(Reader& reader) : reader_(reader), outer_(std::exchange(reader.viewed_, {})) {}
    ~Viewing() { reader_.viewed_ = std::move(outer_); }
    Viewing(const Viewing&) = delete;
    Viewing& operator=(const Viewing&) = delete;

   private:
    Reader& reader_;
    std::vector<Object> outer_;
  };

  void refuseUnread() const;

  Releases releases_;
  std::vector<Object> viewed_;
  std::unordered_set<const Node*> read_;
};

}  // namespace dl4cpp::interop::dl4j
