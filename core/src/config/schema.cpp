#include <algorithm>

#include "dl4cpp/core/fields.h"

namespace dl4cpp {
namespace {

std::string code(const Node& value) { return str('`', value, '`'); }

std::string typeText(const Node& schema) {
  if (const Node* title = schema.find("title")) return title->asString();
  if (const Node* names = schema.find("enum")) {
    std::vector<std::string> parts;
    std::ranges::transform(names->items(), std::back_inserter(parts), code);
    return join(parts);
  }
  if (const Node* choices = schema.find("anyOf")) {
    const Node& list = choices->items().back();
    const Node* count = list.find("maxItems");
    return str(count == nullptr ? "list" : toString(*count), count == nullptr ? " of " : " × ",
               typeText(list.at("items")));
  }
  if (const Node* properties = schema.find("properties")) {
    std::vector<std::string> keys;
    std::ranges::transform(properties->entries(), std::back_inserter(keys), &Node::key);
    return str("`{", join(keys), "}`");
  }
  if (const Node* value = schema.find("additionalProperties")) return "map of " + typeText(*value);
  const Node* type = schema.find("type");
  return type == nullptr ? "any" : type->asString();
}

std::string boundsText(const Node& schema) {
  std::string text;
  for (const auto& [key, sign] : {std::pair{"minimum", "≥"}, std::pair{"exclusiveMinimum", ">"},
                                  std::pair{"maximum", "≤"}, std::pair{"exclusiveMaximum", "<"}}) {
    if (const Node* bound = schema.find(key)) text += str(text.empty() ? " " : ", ", sign, ' ', *bound);
  }
  return text;
}

std::string tableRow(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    row += ' ';
    for (const char c : cell) row += str(c == '|' ? "\\" : "", c);
    row += " |";
  }
  return row + '\n';
}

}  // namespace

Node detail::typeSchema(const char* type) { return Node::map({{"type", type}}); }

Node detail::enumSchema(const std::vector<std::string>& names) { return Node::map({{"enum", Node::listOf(names)}}); }

Node detail::listSchema(Node item, size_t count) {
  Node list = Node::map({{"type", "array"}, {"items", item}});
  if (count > 0) list.set("maxItems", count);
  return Node::map({{"anyOf", Node::list({std::move(item), std::move(list)})}});
}

Node detail::mapSchema(Node value) {
  return Node::map({{"type", "object"}, {"additionalProperties", std::move(value)}});
}

Node Fields::schema() const {
  Node properties = Node::map();
  Node required = Node::list();
  Node types = Node::list({"object"});
  for (const Field& field : fields_) {
    Node& property = properties.append(field.key_, field.type_->schema());
    if (const Node* type = property.find("type"); field.shorthand_ && type != nullptr) types.push(*type);
    property.set("description", field.description_);
    if (field.lower_) property.set(field.lower_->inclusive ? "minimum" : "exclusiveMinimum", field.lower_->value);
    if (field.upper_) property.set(field.upper_->inclusive ? "maximum" : "exclusiveMaximum", field.upper_->value);
    if (field.required_) {
      required.push(field.key_);
    } else if (Node value = field.type_->write(field.member_); !value.isNull()) {
      property.set("default", std::move(value));
    }
  }
  return Node::map({{"type", types.size() == 1 ? "object" : types},
                    {"properties", properties},
                    {"required", required},
                    {"additionalProperties", false}});
}

std::string referenceTable(const Node& schema) {
  std::string table = tableRow({"Key", "Type", "Default", "Meaning"}) + "|---|---|---|---|\n";
  const std::vector<Node>& required = schema.at("required").items();
  for (const Node& property : schema.at("properties").entries()) {
    const Node* value = property.find("default");
    std::string fallback = value != nullptr && (value->isScalar() || value->size() > 0) ? code(*value) : "";
    if (std::ranges::count(required, Node(property.key())) > 0) fallback = "required";
    table += tableRow({code(property.key()), typeText(property) + boundsText(property), fallback,
                       property.at("description").asString()});
  }
  return table;
}

}  // namespace dl4cpp
