#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace dl4cpp::data {

/// The bytes of a file from start to end, unpacked if it is gzipped. Gzip data that expand beyond reason are refused.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Reads fewer than `count` bytes only at the end.
  int64_t read(void* bytes, int64_t count);
  std::string read(int64_t count);

  bool isCompressed() const;
  /// Returns how many bytes have been read so far for each byte of the file.
  double expansion() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace dl4cpp::data
