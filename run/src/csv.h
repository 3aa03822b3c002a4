#pragma once

#include <string>

#include "dl4cpp/core/node.h"

namespace dl4cpp::run {

/// Returns `text` as a cell that a spreadsheet shows as it is, and never runs as a formula.
inline std::string csvCell(std::string text) {
  const bool formula = text.size() > 1 && std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos;
  if (formula && !Node::scalar(text).isNumber()) text.insert(0, "'");
  if (text.find_first_of(",;\"\n\r\t") == std::string::npos && !text.starts_with(' ') && !text.ends_with(' ')) {
    return text;
  }
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace dl4cpp::run
