#pragma once

#include <string>

namespace dl4cpp {

/// `text` in double quotes with JSON's escapes, which YAML shares. A byte that is not UTF-8 becomes U+FFFD.
std::string jsonString(const std::string& text);

}  // namespace dl4cpp
