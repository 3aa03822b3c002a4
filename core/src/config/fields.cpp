#include "dl4cpp/core/fields.h"

#include <algorithm>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/internal/placing.h"

namespace dl4cpp {
namespace {

bool isEmpty(const Node& value) { return value.isScalar() ? value.asString().empty() : value.size() == 0; }

}  // namespace

Field::Field(std::string_view key, void* member, const Type& type, std::string_view description)
    : key_(key), description_(description), member_(member), type_(&type) {}

Field& Field::required() {
  required_ = true;
  return *this;
}

Field& Field::atLeast(double bound) {
  lower_ = {bound, true};
  return *this;
}

Field& Field::above(double bound) {
  lower_ = {bound, false};
  return *this;
}

Field& Field::atMost(double bound) {
  upper_ = {bound, true};
  return *this;
}

Field& Field::below(double bound) {
  upper_ = {bound, false};
  return *this;
}

Field& Field::shorthand() {
  shorthand_ = true;
  return *this;
}

void Field::checkBounds(const Node& value) const {
  if (value.isList()) {
    for (Node item : value.items()) {
      item.setLocation(value.location());
      checkBounds(item);
    }
  }
  if (!value.isNumber()) return;
  const double number = value.asDouble();
  const bool highEnough = !lower_ || number > lower_->value || (lower_->inclusive && number == lower_->value);
  const bool lowEnough = !upper_ || number < upper_->value || (upper_->inclusive && number == upper_->value);
  if (highEnough && lowEnough) return;
  std::vector<std::string> rules;
  if (lower_) rules.push_back(str(lower_->inclusive ? "at least " : "above ", lower_->value));
  if (upper_) rules.push_back(str(upper_->inclusive ? "at most " : "below ", upper_->value));
  value.fail(str(quote(key_), " must be ", join(rules, " and "), ", but is ", value, '.'));
}

Field& Fields::add(std::string_view key, void* member, const Field::Type& type, std::string_view description) {
  fields_.push_back(Field(key, member, type, description));
  return fields_.back();
}

void Fields::assign(const Node& node, std::string_view typeKey) const {
  const auto shorthand = std::ranges::find_if(fields_, &Field::shorthand_);
  if (!node.isMap() && (node.isNull() || shorthand != fields_.end())) {
    Node full = Node::map();
    full.setLocation(node.location());
    if (!node.isNull()) full.set(shorthand->key_, node);
    assign(full, typeKey);
    return;
  }

  for (const Node& entry : node.entries()) {
    if (!typeKey.empty() && entry.key() == typeKey) continue;
    if (std::ranges::find(fields_, entry.key(), &Field::key_) != fields_.end()) continue;
    std::vector<std::string> keys;
    std::ranges::transform(fields_, std::back_inserter(keys), &Field::key_);
    if (!typeKey.empty()) keys.emplace_back(typeKey);
    const char* hint = entry.key().find(':') == std::string::npos ? "" : " A colon needs a space after it.";
    throw InputError(entry.keyLocation().place(entry.key()), unknownName("key", entry.key(), keys) + hint);
  }

  for (const Field& field : fields_) {
    const Node* given = node.find(field.key_);
    if (given == nullptr || given->isNull()) {
      if (field.required_) node.fail(str("the key ", quote(field.key_), " is missing. ", field.description_));
      continue;
    }
    field.type_->read(*given, field.member_);
    if (field.required_ && !given->isMap() && isEmpty(*given)) given->fail(quote(field.key_) + " may not be empty.");
    if (field.lower_ || field.upper_) {
      Node value = field.type_->write(field.member_);
      value.setLocation(given->location());
      field.checkBounds(value);
    }
  }

  if (source_ != nullptr) *source_ = node;
  if (check_ == nullptr) return;
  amendingErrors([&](Error& error) { error.locate(node.location().place(node.key())); }, [&] { check_(config_); });
}

Node Fields::write() const {
  Node map = Node::map();
  for (const Field& field : fields_) {
    if (Node value = field.type_->write(field.member_); !value.isNull()) map.append(field.key_, std::move(value));
  }
  return map;
}

void Fields::validate() const {
  for (const Field& field : fields_) {
    field.type_->validate(field.member_);
    if (!field.required_ && !field.lower_ && !field.upper_) continue;
    Node value;
    try {
      value = field.type_->write(field.member_);
    } catch (const UnsupportedError&) {
      continue;  // It holds an object of an unregistered class, which is fine until it is saved.
    }
    if (field.required_ && !value.isMap() && isEmpty(value)) {
      throw InputError(str(quote(field.key_), " must be set. ", field.description_));
    }
    field.checkBounds(value);
  }
  if (check_ != nullptr) check_(config_);
}

int64_t detail::readInteger(const Node& node, int64_t lowest, int64_t highest) {
  const int64_t value = node.asInt();
  if (value < lowest || value > highest) node.expected(str("a whole number from ", lowest, " to ", highest));
  return value;
}

size_t detail::readEnum(const Node& node, const std::vector<std::string>& names) {
  if (!node.isScalar()) node.expected("one of " + join(names));
  const auto found = std::ranges::find(names, node.asString());
  if (found == names.end()) node.fail(unknownName(node.key().empty() ? "name" : node.key(), node.asString(), names));
  return found - names.begin();
}

std::vector<Node> detail::readItems(const Node& node, size_t count) {
  std::vector<Node> items = node.isList() ? node.items() : std::vector{node};
  if (count == 0 || items.size() == count) return items;
  if (items.size() != 1) node.expected(str("one value or a list of ", count));
  items.resize(count, Node(items[0]));
  return items;
}

}  // namespace dl4cpp
