#include "dl4cpp/core/internal/base64.h"

#include <array>

namespace dl4cpp {
namespace {

constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string toBase64(std::span<const uint8_t> bytes) {
  std::string text;
  uint32_t pending = 0;
  int bits = 0;
  for (const uint8_t byte : bytes) {
    pending = pending << 8 | byte;
    for (bits += 8; bits >= 6; bits -= 6) text += kDigits[pending >> (bits - 6) & 63];
  }
  if (bits > 0) text += kDigits[pending << (6 - bits) & 63];
  return text;
}

std::optional<std::vector<uint8_t>> fromBase64(std::string_view text) {
  std::array<int, 256> values{};
  values.fill(-1);
  for (int digit = 0; digit < 64; ++digit) values[static_cast<uint8_t>(kDigits[digit])] = digit;
  std::vector<uint8_t> bytes;
  uint32_t pending = 0;
  int bits = 0;
  for (const char digit : text) {
    const int value = values[static_cast<uint8_t>(digit)];
    if (value < 0) return std::nullopt;
    pending = pending << 6 | value;
    for (bits += 6; bits >= 8; bits -= 8) bytes.push_back(static_cast<uint8_t>(pending >> (bits - 8)));
  }
  return bytes;
}

}  // namespace dl4cpp
