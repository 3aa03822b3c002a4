#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "dl4cpp/core/error.h"

// Bytes become text here, through iconv, and nowhere else. Text is always UTF-8.
namespace dl4cpp {

/// The encoding that a byte order mark at the start of `bytes` declares, if there is one.
std::optional<std::string> markedEncoding(std::string_view bytes);

/// `bytes` in another encoding, or nothing if they are not valid in the first or cannot be written in the second.
std::optional<std::string> transcode(std::string_view bytes, const std::string& from, const std::string& to);

/// Decodes a stream block by block. The stated encoding decides, or else a byte order mark, or else it is UTF-8.
/// As on the web, `latin1` means Windows-1252, which is what files of that name hold in practice.
class Decoder {
 public:
  explicit Decoder(std::optional<std::string> encoding = {});
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  /// Appends the text of `bytes`, without any byte order mark. A character that they cut short is completed by the next
  /// block, unless this is the `last`. Returns false at invalid bytes, having appended all that came before them.
  /// Throws an InputError if the first block has the mark of another encoding than the stated one.
  [[nodiscard]] bool decode(std::string_view bytes, std::string& text, bool last);

  /// The encoding in use, once a block has been decoded.
  const std::string& encoding() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The text of a whole file that is UTF-8 or has a byte order mark. An error names the line of any invalid bytes.
std::string decodeText(std::string_view bytes, const std::filesystem::path& file);

}  // namespace dl4cpp
