#include "dl4j/export/java.h"

#include <ranges>

namespace dl4cpp::interop::dl4j {
namespace {

Node javaObject(const std::string& name, JavaFields fields) {
  std::erase_if(fields, [](const auto& field) { return field.second.isNull(); });
  fields.emplace(fields.begin(), "@class", name);
  return Node::map(std::move(fields));
}

}  // namespace

Node confObject(std::string_view name, JavaFields fields) {
  return javaObject(str("org.deeplearning4j.nn.conf.", name), std::move(fields));
}

Node nd4jObject(std::string_view name, JavaFields fields) {
  return javaObject(str("org.nd4j.linalg.", name), std::move(fields));
}

Node javaArray(const nd::Shape& shape, const std::vector<double>& values) {
  return Node::map({{"dataType", "DOUBLE"}, {"shape", toNode(shape)}, {"data", toNode(values)}});
}

Node OwnKeys::operator[](std::string_view key) {
  taken_.emplace(key);
  return keys_.find(key) != nullptr ? keys_.at(key) : Node();
}

void OwnKeys::ignore(std::string_view keys) {
  for (const auto key : std::views::split(keys, ' ')) taken_.emplace(key.begin(), key.end());
}

void OwnKeys::refuse(std::string_view feature) const { throw UnsupportedError(str(type_, " with ", feature)); }

void OwnKeys::requireAllTaken() const {
  if (!keys_.isMap()) return;
  for (const Node& entry : keys_.entries()) {
    const Node* usual = defaults_.find(entry.key());
    if (entry.key() == "type" || taken_.contains(entry.key()) || (usual != nullptr && *usual == entry)) continue;
    refuse(str(entry.key(), ": ", entry));
  }
}

}  // namespace dl4cpp::interop::dl4j
