#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/file.h"

namespace dl4cpp::test {

/// A fresh temporary folder, removed when the scope ends.
class Scratch {
 public:
  Scratch() {
    std::string pattern = (std::filesystem::temp_directory_path() / "dl4cpp-test-XXXXXX").string();
    if (::mkdtemp(pattern.data()) == nullptr) throw IoError("cannot make " + pattern);
    path_ = std::filesystem::canonical(pattern);
  }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  /// Makes a file, with any folders above it, and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const {
    writeFile(path_ / name, content);
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace dl4cpp::test
