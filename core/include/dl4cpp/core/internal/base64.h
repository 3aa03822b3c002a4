#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dl4cpp {

/// The text has no padding.
std::string toBase64(std::span<const uint8_t> bytes);
/// Returns nothing if `text` holds another character than Base64's digits.
std::optional<std::vector<uint8_t>> fromBase64(std::string_view text);

}  // namespace dl4cpp
