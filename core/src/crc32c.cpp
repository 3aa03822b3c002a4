#include "dl4cpp/core/internal/crc32c.h"

#include <array>
#include <bit>

namespace dl4cpp {

uint32_t maskedCrc32c(std::string_view bytes) {
  static constexpr auto kOfByte = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      uint32_t& crc = table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
    }
    return table;
  }();
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = crc >> 8 ^ kOfByte[static_cast<uint8_t>(crc ^ byte)];
  return std::rotr(~crc, 15) + 0xa282ead8;
}

}  // namespace dl4cpp
