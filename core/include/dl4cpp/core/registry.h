#pragma once

#include <functional>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "dl4cpp/core/fields.h"

/// A family of configs whose members are chosen by name:
///
///     struct Updater {
///       virtual ~Updater() = default;
///       virtual void fields(Fields& f);
///       static Registry<Updater>& registry();  // returns a function-local `static Registry<Updater> r("updater")`
///     };
///     const bool kRegistered = Updater::registry().add<Adam>("adam", "Steps by running moments of the gradient.");
///
/// A `std::shared_ptr<Updater>` (or `<const Updater>`) then reads `{type: adam, beta1: 0.8}` or plain `adam`.
/// An object's name is found from its class, or from `std::string typeName() const` where the base has that.
namespace dl4cpp {

/// The part of a `Registry` that does not depend on the family.
class RegistryBase {
 public:
  /// Names the member that a node without a type means, such as `constant` for a number. Empty where there is none.
  using Guess = std::string (*)(const Node&);

  /// `kind` names the family in messages, and `typeKey` is the key that chooses a member.
  explicit RegistryBase(std::string kind, std::string typeKey = "type", Guess guess = nullptr);

  /// Sorted, and without the unlisted ones.
  std::vector<std::string> names() const;
  /// A map from each name to that member's schema, which has its `description`.
  Node schemas() const;
  /// The schema of a field that holds any member.
  Node reference() const;

 protected:
  struct Entry {
    std::string name;
    std::string description;
    const std::type_info* type;
    std::function<std::shared_ptr<void>()> create;
    Fields (*fieldsOf)(const void*);
    bool listed = true;
  };

  void addEntry(Entry entry);
  const Entry& entry(const std::string& name, const Location& location = {}) const;
  const std::string& nameOfType(const std::type_info& type) const;
  std::shared_ptr<void> readObject(const Node& node) const;
  Node writeObject(const std::string& name, const Fields& fields) const;

 private:
  std::string kind_;
  std::string typeKey_;
  Guess guess_;
  std::vector<Entry> entries_;
};

/// Add members before other threads read configs.
template <class Base>
class Registry : public RegistryBase {
 public:
  using RegistryBase::RegistryBase;

  /// `name` will mean `T(arguments...)`. Returns true, so that it can initialise a variable at namespace scope.
  template <class T, class... Arguments>
  bool add(std::string name, std::string description, Arguments... arguments) {
    addEntry(entryFor<T>(std::move(name), std::move(description), arguments...));
    return true;
  }

  /// A member that is read and written, but that no message, schema or reference offers.
  template <class T>
  bool addUnlisted(std::string name) {
    Entry member = entryFor<T>(std::move(name), {});
    member.listed = false;
    addEntry(std::move(member));
    return true;
  }

  std::shared_ptr<Base> create(const std::string& name) const {
    return std::static_pointer_cast<Base>(entry(name).create());
  }

  std::string nameOf(const Base& object) const {
    if constexpr (requires { object.typeName(); }) {
      return std::string(object.typeName());
    } else {
      return nameOfType(typeid(object));
    }
  }

  std::shared_ptr<Base> read(const Node& node) const { return std::static_pointer_cast<Base>(readObject(node)); }

  /// A member without fields is written as its bare name.
  Node write(const Base& object) const { return writeObject(nameOf(object), Fields::of(object)); }

 private:
  template <class T, class... Arguments>
  static Entry entryFor(std::string name, std::string description, Arguments... arguments) {
    return {std::move(name), std::move(description), &typeid(T),
            [=]() -> std::shared_ptr<void> { return std::shared_ptr<Base>(new T(arguments...)); },
            [](const void* object) { return Fields::of(*static_cast<const Base*>(object)); }};
  }
};

template <class Base>
struct Codec<std::shared_ptr<Base>> {
  static void read(const Node& node, std::shared_ptr<Base>& object) { object = Base::registry().read(node); }
  static Node write(const std::shared_ptr<Base>& object) { return object ? Base::registry().write(*object) : Node(); }
  static void validate(const std::shared_ptr<Base>& object) {
    if (object) Fields::of(*object).validate();
  }
  static Node schema() { return Base::registry().reference(); }
};

}  // namespace dl4cpp
