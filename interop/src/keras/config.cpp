#include "keras/config.h"

#include <cctype>

#include "dl4cpp/core/error.h"

namespace dl4cpp::interop::keras {
namespace {

constexpr const char* kConstantKey = "constant of the call";

void unwrap(Node& node, bool inCall) {
  const std::string name = classOf(node);
  if (name == "__tuple__" || name == "TensorShape" || name == "__numpy__" || name == "__tensor__") {
    const Node* inside = node.find("items") != nullptr ? node.find("items") : &node.at("config");
    const std::string key = node.key();
    Node plain = inside->isMap() ? inside->at("value") : *inside;
    if (inCall && plain.isList() && (name == "__numpy__" || name == "__tensor__"))
      plain = constantNode(std::move(plain));
    Node holder = Node::map();
    node = std::move(holder.set(key, std::move(plain)));  // A node has its key from the map that it was put in.
  }
  if (node.isList()) {
    for (Node& item : node.items()) unwrap(item, inCall);
  } else if (node.isMap()) {
    // The entries are this node's own; `find` would search them again for each.
    for (const Node& entry : node.entries()) unwrap(const_cast<Node&>(entry), inCall || entry.key() == "inbound_nodes");
  }
}

/// Python writes NaN and the infinities bare, which JSON does not allow. In quotes, `Node::asDouble` reads them.
std::string withQuotedSpecials(std::string_view json) {
  std::string result;
  bool inString = false;
  while (!json.empty()) {
    size_t length = inString && json[0] == '\\' ? 2 : 1;
    if (json[0] == '"') inString = !inString;
    for (const std::string_view special : {"NaN", "Infinity", "-Infinity"}) {
      if (!inString && json.starts_with(special)) length = special.size();
    }
    const std::string_view part = json.substr(0, length);
    result += length > 2 ? quote(part) : part;
    json.remove_prefix(part.size());
  }
  return result;
}

template <class Visit>
void forEachLeaf(const Node& node, const Visit& visit) {
  if (!node.isList()) return visit(node);
  for (const Node& item : node.items()) forEachLeaf(item, visit);
}

bool isKerasModule(std::string_view module) {
  const std::string_view package = module.substr(0, module.find('.'));
  return package == "keras" || package == "tf_keras" || package == "tensorflow" || package == "builtins";
}

}  // namespace

const Node* Config::find(std::string_view key) const {
  read_.emplace(key);
  const Node* value = node_->find(key);
  return value != nullptr && !value->isNull() ? value : nullptr;
}

const Node& Config::at(std::string_view key) const {
  if (const Node* value = find(key)) return *value;
  throw InputError(str("its config has no ", quote(key), '.'));
}

void Config::set(std::string key, Node value) {
  if (node_.use_count() > 1) node_ = std::make_shared<Node>(*node_);
  node_->set(std::move(key), std::move(value));
}

std::vector<const Node*> Config::unread() const {
  std::vector<const Node*> entries;
  for (const Node& entry : node_->entries()) {
    if (!read_.contains(entry.key())) entries.push_back(&entry);
  }
  return entries;
}

Config Config::unreadCopy() const {
  Config copy = *this;
  copy.read_.clear();
  return copy;
}

bool Config::flag(std::string_view key, bool otherwise) const {
  const Node* value = find(key);
  return value == nullptr ? otherwise : value->isNumber() ? value->asDouble() != 0 : value->asBool();
}

int64_t Config::integer(std::string_view key, int64_t otherwise) const {
  return find(key) != nullptr ? integer(key) : otherwise;
}

double Config::number(std::string_view key, double otherwise) const {
  return find(key) != nullptr ? at(key).asDouble() : otherwise;
}

std::string Config::text(std::string_view key, const std::string& otherwise) const {
  return find(key) != nullptr ? at(key).asString() : otherwise;
}

nd::Shape Config::integers(std::string_view key) const {
  return find(key) != nullptr ? integersOf(at(key)) : nd::Shape();
}

Object::Object(const Node& node) : type(typeOf(node)) {
  const Node* given = node.find("config");
  if (given != nullptr && given->isMap()) config = Config(*given);
}

Node constantNode(Node values) { return Node::map({{kConstantKey, std::move(values)}}); }

bool isConstantNode(const Node& node) { return node.find(kConstantKey) != nullptr; }

nd::Shape integersOf(const Node& node) {
  if (isConstantNode(node)) return integersOf(node.at(kConstantKey));
  nd::Shape values;
  forEachLeaf(node, [&](const Node& leaf) { values.push_back(leaf.isNull() ? -1 : leaf.asInt()); });
  return values;
}

nd::Tensor arrayOf(const Node& node) {
  if (isConstantNode(node)) return arrayOf(node.at(kConstantKey));
  std::vector<double> values;
  forEachLeaf(node, [&](const Node& leaf) {
    values.push_back(leaf.kind() == Node::Kind::Bool ? static_cast<double>(leaf.asBool()) : leaf.asDouble());
  });
  nd::Shape shape;
  for (const Node* list = &node; list->isList() && list->size() > 0; list = list->items().data()) {
    shape.push_back(static_cast<int64_t>(list->size()));
  }
  if (values.empty() || nd::elementCount(shape) != std::ssize(values)) node.expected("an array of numbers");
  return nd::array(values, shape);
}

Node parseConfig(std::string_view json, std::string origin) {
  const bool hasSpecials = json.find("NaN") != json.npos || json.find("Infinity") != json.npos;
  Node root = parseJson(hasSpecials ? withQuotedSpecials(json) : json, {std::move(origin)});
  unwrap(root, /*inCall=*/false);
  return root;
}

std::string classOf(const Node& node) {
  const Node* name = node.find("class_name");
  return name != nullptr && name->isString() ? name->asString() : "";
}

std::string typeOf(const Node& node) {
  if (!node.isMap()) return node.asString();
  std::string name = node.at("class_name").asString();
  if (name == "function" && node.at("config").isString()) name = node.at("config").asString();
  const Node* module = node.find("module");
  // A user's class that was registered has no module, and may have the name of one of Keras's.
  const Node* registered = node.find("registered_name");
  if (module != nullptr && module->isNull() && registered != nullptr && registered->isString() &&
      registered->asString().find('>') != std::string::npos) {
    return registered->asString();
  }
  return module != nullptr && module->isString() && !isKerasModule(module->asString())
             ? str(module->asString(), '.', name)
             : name;
}

std::string plainName(const std::string& type) {
  std::string plain;
  for (const unsigned char c : type.substr(type.starts_with("Custom>") ? type.find('>') + 1 : 0)) {
    if (c != '_') plain += static_cast<char>(std::tolower(c));
  }
  return plain;
}

}  // namespace dl4cpp::interop::keras
