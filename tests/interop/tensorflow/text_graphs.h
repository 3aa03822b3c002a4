#pragma once

#include <sstream>

#include "dl4cpp/interop/tensorflow.h"

// These write small GraphDefs as text, and import them.
namespace dl4cpp::interop {

inline nd::Graph imported(const std::string& bytes, const std::vector<std::string>& outputs = {}) {
  std::istringstream stream(bytes);
  return importTensorFlow(stream, outputs);
}

inline std::string attr(const std::string& key, const std::string& value) {
  return str("attr { key: '", key, "' value { ", value, " } } ");
}

inline std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                        const std::string& attributes = "", const std::string& field = "node") {
  std::string text = str(field, " { name: '", name, "' op: '", op, "' ", attributes);
  for (const std::string& input : inputs) text += str("input: '", input, "' ");
  return text + "}\n";
}

}  // namespace dl4cpp::interop
