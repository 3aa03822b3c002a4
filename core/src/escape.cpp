#include "dl4cpp/core/internal/escape.h"

#include <utf8proc.h>

#include <format>

namespace dl4cpp {
namespace {

bool isControl(int32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  switch (property.bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_PDF:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
    case UTF8PROC_BIDI_CLASS_PDI:
      return true;
    default:
      return property.category == UTF8PROC_CATEGORY_CC;
  }
}

std::string spellingOf(uint8_t byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  return byte == '\t' ? "\\t" : std::format("\\x{:02x}", byte);
}

}  // namespace

std::string escapeControls(std::string_view text, std::string_view kept) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    int32_t code = 0;
    const int64_t length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    if (length > 0 && (!isControl(code) || kept.find(text[0]) != std::string_view::npos)) {
      result += text.substr(0, length);
    } else {
      result += length > 1 ? std::format("\\u{:04x}", code) : spellingOf(text[0]);
    }
    text.remove_prefix(std::max<int64_t>(length, 1));
  }
  return result;
}

}  // namespace dl4cpp
