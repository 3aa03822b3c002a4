#pragma once

#include <array>
#include <filesystem>
#include <vector>

namespace dl4cpp::data {

/// Tells whether some files, which are read more than once, are still those that they were.
class FileStamps {
 public:
  void add(const std::filesystem::path& file);

  /// Returns what `read` gives, or throws if a file has been changed, replaced or removed since it was added.
  template <class Read>
  auto checked(Read read) const {
    check();
    auto result = read();
    check();
    return result;
  }

 private:
  using Stamp = std::array<int64_t, 4>;

  static Stamp stampOf(const std::filesystem::path& file);
  void check() const;

  std::vector<std::pair<std::filesystem::path, Stamp>> files_;
};

}  // namespace dl4cpp::data
