#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dl4cpp {

/// An open zip archive, for one thread at a time. A missing or damaged file or entry throws an InputError that names
/// it.
class ZipReader {
 public:
  explicit ZipReader(const std::filesystem::path& path);

  /// The files in the archive's order, without the folders.
  const std::vector<std::string>& names() const { return names_; }
  bool contains(std::string_view name) const;

  /// An entry's bytes, with their checksum verified. Memory follows the data found, not the size that is claimed.
  /// An entry longer than `maxBytes` is refused.
  std::string read(std::string_view name, size_t maxBytes = std::numeric_limits<size_t>::max()) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<void> archive_;
  std::vector<std::string> names_;
};

/// Writes (name, bytes) entries, uncompressed. An existing file is replaced only once the new one is complete.
void writeZip(const std::filesystem::path& path, const std::vector<std::pair<std::string, std::string>>& entries);

}  // namespace dl4cpp
