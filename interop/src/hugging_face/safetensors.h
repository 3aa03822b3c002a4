#pragma once

#include <filesystem>
#include <map>

#include "dl4cpp/core/node.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::interop::hugging_face {

/// The arrays in a folder's `model.safetensors`, or in the files that its index lists. Each is read when it is asked
/// for.
class Safetensors {
 public:
  explicit Safetensors(const std::filesystem::path& folder);

  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// Returns the array as float32.
  nd::Tensor read(const std::string& name) const;

 private:
  struct Entry {
    std::filesystem::path file;
    int64_t start;  ///< The file's data begin at this byte.
    Node header;
  };

  void addFile(const std::filesystem::path& file);

  std::map<std::string, Entry> entries_;
};

}  // namespace dl4cpp::interop::hugging_face
