#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dl4cpp/data/config.h"
#include "io/input_file.h"

namespace dl4cpp::data {

/// A text file as valid UTF-8 whose lines end in '\n', without a byte order mark. Unless it is UTF-16, bytes that are
/// not UTF-8 are read as Windows-1252, which is what files called Latin-1 hold in practice.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path, std::optional<Encoding> encoding = {});

  /// Appends the next block, which ends with a whole character. False once there is no more.
  bool read(std::string& text);

 private:
  void detectEncoding();
  size_t decodeBytes(std::string& text) const;
  size_t decodeUtf16(std::string& text) const;
  void unifyLineEnds(std::string& text, size_t start);

  InputFile file_;
  std::optional<Encoding> encoding_;
  std::string undecoded_;
  bool started_ = false;
  bool ended_ = false;
  bool afterReturn_ = false;
};

/// The bytes in the UTF-8 character at the start of `text`, or 0 if there is none.
size_t characterLength(std::string_view text);

}  // namespace dl4cpp::data
