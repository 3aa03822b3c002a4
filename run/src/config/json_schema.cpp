#include <algorithm>
#include <map>

#include "dl4cpp/run/config.h"

namespace dl4cpp::run {
namespace {

/// `#/$defs/data format` is not a URI.
std::string withoutSpaces(std::string name) {
  std::ranges::replace(name, ' ', '_');
  return name;
}

/// Any of a family's `members`, as a map or, where it needs no keys, as its bare name.
Node choiceOf(const Node& members, const std::string& typeKey, const Node& commonKeys = Node::map()) {
  Node names = Node::list();
  Node choices = Node::list();
  for (Node member : members.entries()) {
    const std::string name = member.key();
    if (member.at("required").size() == 0) names.push(name);
    Node& properties = *member.find("properties");
    properties.set(typeKey, Node::map({{"const", name}}));
    for (const Node& key : commonKeys.entries()) properties.set(key.key(), key);
    // The format of data can be told from its file.
    if (typeKey != "format") member.find("required")->push(typeKey);
    choices.push(std::move(member));
  }
  if (names.size() > 0) choices.push(Node::map({{"enum", names}}));
  return Node::map({{"anyOf", choices}});
}

/// Calls `visit` on every schema within `schema`, the innermost first.
template <class Visit>
void forEachSchema(Node& schema, const Visit& visit) {
  for (const char* key : {"items", "additionalProperties"}) {
    if (Node* inner = schema.find(key); inner != nullptr && inner->isMap()) forEachSchema(*inner, visit);
  }
  for (const char* key : {"anyOf", "oneOf"}) {
    if (schema.find(key) == nullptr) continue;
    for (Node& choice : schema.find(key)->items()) forEachSchema(choice, visit);
  }
  for (const char* key : {"properties", "$defs"}) {
    Node* map = schema.find(key);
    for (size_t i = 0; map != nullptr && i < map->size(); ++i)
      forEachSchema(*map->find(map->entries()[i].key()), visit);
  }
  visit(schema);
}

void tidy(Node& schema) {
  if (const Node* target = schema.find("$ref")) schema.set("$ref", withoutSpaces(target->asString()));
  if (const Node* required = schema.find("required"); required != nullptr && required->size() == 0) {
    schema.erase("required");
  }
  // A column or a class may be named 3 or true.
  if (const Node* type = schema.find("type"); type != nullptr && *type == "string" && schema.find("title") == nullptr) {
    schema.set("type", Node::list({"string", "number", "boolean"}));
  }
}

/// Most layers have the same twenty settings. Keys that recur are defined once, and referred to.
void shareKeys(Node& root) {
  const auto forEachKey = [&](const auto& visit) {
    forEachSchema(root, [&](Node& schema) {
      Node* keys = schema.find("properties");
      for (size_t i = 0; keys != nullptr && i < keys->size(); ++i) visit(*keys, Node(keys->entries()[i]));
    });
  };
  const auto identity = [](const Node& key) { return key.key() + toJsonLine(key); };
  for (bool changed = true; changed;) {
    std::map<std::string, int> uses;
    forEachKey([&](Node& /*keys*/, const Node& key) { ++uses[identity(key)]; });
    Node shared = root.at("$defs");
    std::map<std::string, std::string> names;
    forEachKey([&](Node& keys, const Node& key) {
      if (key.find("description") == nullptr || uses[identity(key)] < 3) return;
      std::string& name = names[identity(key)];
      for (int n = 1; name.empty(); ++n) {
        const std::string candidate = str("key.", key.key(), n == 1 ? "" : str('.', n));
        if (shared.find(candidate) == nullptr) shared.set(name = candidate, key);
      }
      keys.set(key.key(), Node::map({{"$ref", "#/$defs/" + name}}));
    });
    changed = !names.empty();
    for (const auto& entry : names) root.find("$defs")->set(entry.second, shared.at(entry.second));
  }
}

}  // namespace

Node Config::jsonSchema() {
  Node place = Node::map({{"name", schemaOf<std::string>()}, {"inputs", schemaOf<std::vector<std::string>>()}});
  place.find("name")->set("description", "By default the layer's type and position, such as dense_2.");
  place.find("inputs")->set("description", "The layers or inputs that it reads. By default the layer before.");
  place.set("repeat", schemaOf<int64_t>()).set("description", "So many copies of it follow one another.");
  place.set("tie", schemaOf<Named<nn::Tie>>()).set("description", "Those of its parameters that earlier layers have.");

  Node schema = Node::map({{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "dl4cpp config"}});
  const Node config = schemaOf<Config>();
  for (const Node& entry : config.entries()) schema.set(entry.key(), entry);
  schema.set("$defs", Node::map({{"layer", choiceOf(nn::Layer::registry().schemas(), "type", place)},
                                 {"loss", choiceOf(nn::LossFunction::registry().schemas(), "type")},
                                 {"updater", choiceOf(nn::Updater::registry().schemas(), "type")},
                                 {"schedule", choiceOf(nn::ScheduleFunction::registry().schemas(), "type")},
                                 {"data_format", choiceOf(data::Source::schemas(), "format")}}));
  forEachSchema(schema, tidy);
  shareKeys(schema);
  return schema;
}

}  // namespace dl4cpp::run
