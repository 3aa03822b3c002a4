#pragma once

#include <regex>
#include <string>

namespace dl4cpp::test {

/// Returns a report or an evaluation.json without the time that the run took, which no two runs share.
inline std::string untimed(const std::string& text) {
  static const std::regex kSeconds(R"(\bseconds"?: [0-9.]+)");
  return std::regex_replace(text, kSeconds, "");
}

}  // namespace dl4cpp::test
