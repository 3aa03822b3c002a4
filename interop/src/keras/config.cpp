#include "keras/config.h"

#include "dl4cpp/core/error.h"

namespace dl4cpp::interop::keras {
namespace {

void unwrap(Node& node) {
  const std::string name = classOf(node);
  if (name == "__tuple__" || name == "TensorShape" || name == "__numpy__" || name == "__tensor__") {
    const Node* inside = node.find("items") != nullptr ? node.find("items") : &node.at("config");
    const std::string key = node.key();
    Node plain = inside->isMap() ? inside->at("value") : *inside;
    Node holder = Node::map();
    node = std::move(holder.set(key, std::move(plain)));  // A node has its key from the map that it was put in.
  }
  if (node.isList()) {
    for (Node& item : node.items()) unwrap(item);
  } else if (node.isMap()) {
    // The entries are this node's own; `find` would search them again for each.
    for (const Node& entry : node.entries()) unwrap(const_cast<Node&>(entry));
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
  const Node* value = node_.find(key);
  return value != nullptr && !value->isNull() ? value : nullptr;
}

const Node& Config::at(std::string_view key) const {
  if (const Node* value = find(key)) return *value;
  throw InputError(str("its config has no ", quote(key), '.'));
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

nd::Shape integersOf(const Node& node) {
  nd::Shape values;
  forEachLeaf(node, [&](const Node& leaf) { values.push_back(leaf.isNull() ? -1 : leaf.asInt()); });
  return values;
}

nd::Tensor arrayOf(const Node& node) {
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
  unwrap(root);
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
  return module != nullptr && module->isString() && !isKerasModule(module->asString())
             ? str(module->asString(), '.', name)
             : name;
}

}  // namespace dl4cpp::interop::keras
