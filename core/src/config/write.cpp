#include <algorithm>
#include <cmath>

#include "config/json_string.h"
#include "dl4cpp/core/node.h"

namespace dl4cpp {
namespace {

enum class Syntax : uint8_t { Yaml, Json };

/// A list or map that takes more than this is spread over several lines.
constexpr size_t kWidestInline = 100;

const std::vector<Node>& childrenOf(const Node& node) { return node.isMap() ? node.entries() : node.items(); }

bool readsBackUnquoted(const std::string& text) {
  const auto startsWord = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '/';
  };
  const auto continuesWord = [&](char c) { return startsWord(c) || (c >= '0' && c <= '9') || c == '.' || c == '-'; };
  // Readers of YAML 1.1 take these for booleans.
  const bool oldBoolean = text == "yes" || text == "no" || text == "on" || text == "off";
  return !text.empty() && startsWord(text[0]) && std::ranges::all_of(text, continuesWord) && !oldBoolean &&
         Node::scalar(text).isString();
}

std::string stringText(const std::string& text, Syntax syntax) {
  return syntax == Syntax::Yaml && readsBackUnquoted(text) ? text : jsonString(text);
}

std::string numberText(const Node& node, Syntax syntax) {
  const bool yaml = syntax == Syntax::Yaml;
  const double value = node.asDouble();
  if (std::isnan(value)) return yaml ? ".nan" : "\"NaN\"";
  if (std::isinf(value) && value > 0) return yaml ? ".inf" : "\"Infinity\"";
  if (std::isinf(value)) return yaml ? "-.inf" : "\"-Infinity\"";
  if (value == 0 && std::signbit(value)) return "-0.0";
  // Digits are kept where a double could not hold them. JSON lacks YAML's `+1`, `007` and `.5`.
  const std::string& text = node.asString();
  if (yaml) return text;
  if (value == 0 || text.find_first_of(".eE") != std::string::npos) return str(value);
  return str(value < 0 ? "-" : "", text.substr(text.find_first_not_of("+-0")));
}

/// Gives up once `text` is longer than `limit`.
void appendInline(std::string& text, const Node& node, Syntax syntax, size_t limit = std::string::npos) {
  switch (node.kind()) {
    case Node::Kind::Null:
      text += "null";
      return;
    case Node::Kind::Bool:
      text += str(node.asBool());
      return;
    case Node::Kind::Number:
      text += numberText(node, syntax);
      return;
    case Node::Kind::String:
      text += stringText(node.asString(), syntax);
      return;
    default:
      break;
  }
  text += node.isMap() ? '{' : '[';
  const char* separator = "";
  for (const Node& child : childrenOf(node)) {
    if (text.size() > limit) return;
    text += std::exchange(separator, ", ");
    if (node.isMap()) text += stringText(child.key(), syntax) + ": ";
    appendInline(text, child, syntax, limit);
  }
  text += node.isMap() ? '}' : ']';
}

/// Appends the node as one line and returns true, if that is short or it is a list of numbers.
bool tryInline(std::string& text, const Node& node, Syntax syntax) {
  const bool always = node.size() == 0 || (node.isList() && std::ranges::all_of(node.items(), &Node::isNumber));
  std::string line;
  appendInline(line, node, syntax, always ? std::string::npos : kWidestInline);
  if (!always && line.size() > kWidestInline) return false;
  text += line;
  return true;
}

/// The caller has indented the first line.
void appendYamlBlock(std::string& text, const Node& node, size_t indent) {
  size_t spaces = 0;
  for (const Node& child : childrenOf(node)) {
    text.append(std::exchange(spaces, indent), ' ');
    text += node.isMap() ? stringText(child.key(), Syntax::Yaml) + ": " : "- ";
    if (tryInline(text, child, Syntax::Yaml)) {
      text += '\n';
      continue;
    }
    if (node.isMap()) {
      text.back() = '\n';
      text.append(indent + 2, ' ');
    }
    appendYamlBlock(text, child, indent + 2);
  }
}

void appendJsonBlock(std::string& text, const Node& node, size_t indent) {
  if (tryInline(text, node, Syntax::Json)) return;
  text += node.isMap() ? '{' : '[';
  const char* separator = "\n";
  for (const Node& child : childrenOf(node)) {
    text.append(std::exchange(separator, ",\n")).append(indent + 2, ' ');
    if (node.isMap()) text += jsonString(child.key()) + ": ";
    appendJsonBlock(text, child, indent + 2);
  }
  text.append("\n").append(indent, ' ') += node.isMap() ? '}' : ']';
}

}  // namespace

std::string toString(const Node& node) {
  std::string text;
  appendInline(text, node, Syntax::Yaml);
  return text;
}

std::string toYaml(const Node& node) {
  if (node.size() == 0) return toString(node) + '\n';
  std::string text;
  appendYamlBlock(text, node, 0);
  return text;
}

std::string toJson(const Node& node) {
  std::string text;
  appendJsonBlock(text, node, 0);
  return text + '\n';
}

std::string toJsonLine(const Node& node) {
  std::string text;
  appendInline(text, node, Syntax::Json);
  return text;
}

}  // namespace dl4cpp
