#include "dl4cpp/core/registry.h"

#include <algorithm>

#include "dl4cpp/core/error.h"

namespace dl4cpp {

RegistryBase::RegistryBase(std::string kind, std::string typeKey, Guess guess)
    : kind_(std::move(kind)), typeKey_(std::move(typeKey)), guess_(guess) {}

std::vector<std::string> RegistryBase::names() const {
  std::vector<std::string> result;
  for (const Entry& member : entries_) {
    if (member.listed) result.push_back(member.name);
  }
  std::ranges::sort(result);
  return result;
}

Node RegistryBase::schemas() const {
  Node result = Node::map();
  for (const std::string& name : names()) {
    const Entry& member = entry(name);
    result.append(name, member.fieldsOf(member.create().get()).schema()).set("description", member.description);
  }
  return result;
}

Node RegistryBase::reference() const { return Node::map({{"$ref", "#/$defs/" + kind_}, {"title", kind_}}); }

void RegistryBase::addEntry(Entry entry) {
  if (std::ranges::count(entries_, entry.name, &Entry::name) > 0) {
    throw InputError(str("the ", kind_, ' ', quote(entry.name), " is already registered."));
  }
  entries_.push_back(std::move(entry));
}

const RegistryBase::Entry& RegistryBase::entry(const std::string& name, const Location& location) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) throw InputError(location.place(), unknownName(kind_, name, names()));
  return *found;
}

const std::string& RegistryBase::nameOfType(const std::type_info& type) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& member) { return *member.type == type; });
  if (found == entries_.end()) {
    throw UnsupportedError(str("this ", kind_,
                               " has no name to be saved under. Add its class to its registry(), or pass a lambda to "
                               "defineActivation or defineLoss. Its type is ",
                               type.name(), '.'));
  }
  return found->name;
}

std::shared_ptr<void> RegistryBase::readObject(const Node& node) const {
  const auto build = [&](const Entry& member, const Node& settings) {
    std::shared_ptr<void> object = member.create();
    member.fieldsOf(object.get()).assign(settings, typeKey_);
    return object;
  };
  if (const Node* type = node.find(typeKey_)) return build(entry(type->asString(), type->location()), node);

  const bool knownName = node.isString() && std::ranges::count(entries_, node.asString(), &Entry::name) > 0;
  if (const std::string guessed = knownName || guess_ == nullptr ? "" : guess_(node); !guessed.empty()) {
    return build(entry(guessed, node.location()), node);
  }
  if (node.isMap())
    node.fail(str("this ", kind_, " needs the key ", quote(typeKey_), ", one of: ", join(names()), '.'));
  if (!node.isString()) node.expected(str("a name, or keys that include ", quote(typeKey_)));

  Node defaults;
  defaults.setLocation(node.location());
  return build(entry(node.asString(), node.location()), defaults);
}

Node RegistryBase::writeObject(const std::string& name, const Fields& fields) const {
  const Node settings = fields.write();
  if (settings.size() == 0) return name;
  Node result = Node::map({{typeKey_, name}});
  for (const Node& setting : settings.entries()) result.append(setting.key(), setting);
  return result;
}

}  // namespace dl4cpp
