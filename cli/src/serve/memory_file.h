#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace dl4cpp::cli {

/// Gives bytes a path while it lives, for a reader that takes one. Nothing is written to a disk.
class MemoryFile {
 public:
  MemoryFile(std::string_view bytes, std::string name);

  const std::string& path() const { return path_; }
  /// Returns a message with the name in place of the path, which would mean nothing to a person.
  std::string renamedIn(std::string message) const;

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::string path_;
  std::string name_;
};

}  // namespace dl4cpp::cli
