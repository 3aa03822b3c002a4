#include "dl4j/object.h"

#include <cctype>
#include <ranges>

namespace dl4cpp::interop::dl4j {

bool alike(std::string_view a, std::string_view b) {
  const auto letters = std::views::filter([](char c) { return c != '_'; }) |
                       std::views::transform([](char c) { return std::tolower(static_cast<unsigned char>(c)); });
  return std::ranges::equal(a | letters, b | letters);
}

Object::Object(const Node& node, std::string_view family) : fields_(&node) {
  if (const Node* name = node.find("@class")) {
    className_ = name->asString();
    if (className_.starts_with("org.deeplearning4j.") || className_.starts_with("org.nd4j.")) {
      className_.erase(0, className_.rfind('.') + 1);
    }
  } else if (node.isString()) {
    className_ = node.asString();
  } else if (node.isMap() && node.size() == 1) {
    fields_ = &node.entries().front();
    className_ = fields_->key();
  } else {
    node.expected("an object that names its class");
  }

  kind_ = className_;
  if (kind_.ends_with(family)) {
    kind_.resize(kind_.size() - family.size());
  } else if (kind_.starts_with(family)) {
    kind_.erase(0, family.size());
  }
}

const Node* Object::find(std::string_view key) const {
  const Node* value = fields_->find(key);
  return value && !value->isNull() ? value : nullptr;
}

const Node& Object::operator[](std::string_view key) const {
  const Node* value = find(key);
  if (!value) fields_->fail(str(className_.empty() ? "an object" : className_, " lacks its ", quote(key)));
  return *value;
}

void Object::refuse(std::string_view feature) const { throw UnsupportedError(str(className_, " with ", feature)); }

}  // namespace dl4cpp::interop::dl4j
