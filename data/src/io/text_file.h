#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dl4cpp/core/internal/encoding.h"
#include "io/input_file.h"

namespace dl4cpp::data {

/// Turns blocks of bytes into UTF-8 whose lines end in '\n'. The stated encoding decides, or else a byte order mark,
/// or else the bytes are UTF-8.
class TextDecoder {
 public:
  /// Errors name `file`.
  TextDecoder(std::filesystem::path file, std::optional<std::string> encoding);

  /// Appends the text of the next block. Throws at invalid bytes, and at a zero, which no text holds.
  void decode(std::string_view bytes, std::string& text, bool last);

 private:
  void unifyLineEnds(std::string& text, size_t start);

  std::filesystem::path file_;
  Decoder decoder_;
  int64_t line_ = 1;
  bool afterReturn_ = false;
};

/// A text file, which may be gzipped, as a TextDecoder gives it.
class TextFile {
 public:
  TextFile(const std::filesystem::path& path, std::optional<std::string> encoding);

  /// Appends the next block, which ends with a whole character. Returns false once there is no more.
  bool read(std::string& text);

 private:
  InputFile file_;
  TextDecoder decoder_;
  std::string block_;
  bool started_ = false;
  bool ended_ = false;
};

/// Returns the encoding of a file that states none, for a model whose training file was in `trained`. Any bytes pass
/// for text in most old encodings, so `trained` applies only to a file that is not UTF-8 and has no byte order mark.
std::optional<std::string> inheritedEncoding(const std::filesystem::path& path,
                                             const std::optional<std::string>& trained);

}  // namespace dl4cpp::data
