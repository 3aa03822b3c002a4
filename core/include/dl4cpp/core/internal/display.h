#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Text for people, in any locale.
namespace dl4cpp {

/// `60,000`
std::string grouped(int64_t count);

/// `1 epoch`, `1,200 epochs`
std::string counted(int64_t count, std::string_view noun);

/// As printf's `%.*f` writes it.
std::string fixed(double value, int decimals);
/// As printf's `%.*g` writes it.
std::string significant(double value, int digits);

/// `512 bytes`, `1.5 MB`
std::string byteSize(double bytes);

inline bool startsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

/// Of UTF-8 text.
size_t characterCount(std::string_view text);

}  // namespace dl4cpp
