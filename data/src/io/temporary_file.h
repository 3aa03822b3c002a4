#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace dl4cpp::data {

/// A file without a name in TMPDIR, or else in /var/tmp, which unlike /tmp is seldom kept in memory. It vanishes with
/// this object or its process. Any number of threads may read it at once.
class TemporaryFile {
 public:
  TemporaryFile();
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  /// This process can open the file by this name. What is written through it does not count in `size`.
  std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  int64_t size() const { return size_; }
  void append(std::span<const std::byte> bytes);
  void read(int64_t offset, std::span<std::byte> bytes) const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path folder_;
  int descriptor_;
  int64_t size_ = 0;
};

}  // namespace dl4cpp::data
