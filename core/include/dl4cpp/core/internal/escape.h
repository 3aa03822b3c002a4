#pragma once

#include <string>
#include <string_view>

namespace dl4cpp {

/// Spells out, as `\x1b` or `\u202e`, what a terminal would obey instead of showing: control characters, overrides of
/// the writing direction, and bytes that are not UTF-8. The ASCII characters in `kept` stay as they are.
std::string escapeControls(std::string_view text, std::string_view kept = {});

}  // namespace dl4cpp
