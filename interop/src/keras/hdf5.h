#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::interop::keras {

/// The weights may be this many times larger than their file, by the compression of zip and HDF5 together.
inline constexpr size_t kMaxCompression = 100;

/// Reads an HDF5 file that anyone may have written. It follows no link, reads no storage outside the file, loads no
/// filter plugin and allocates no more than the file can hold. Anything else is an InputError.
class Hdf5File {
 public:
  static Hdf5File open(const std::filesystem::path& file);
  /// `archiveSize` is that of the file from which the bytes were unpacked.
  static Hdf5File fromBytes(std::string bytes, size_t archiveSize);

  bool has(const std::string& path) const;
  /// Returns the paths of all arrays and links in the file, without a leading slash.
  std::vector<std::string> leaves() const;
  /// Reads an attribute that holds a text or a list of texts, if there is one.
  std::optional<std::vector<std::string>> texts(const std::string& path, const std::string& attribute) const;
  /// Reads an array as float64 if it is stored so, and otherwise as float32.
  nd::Tensor array(const std::string& path);

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace dl4cpp::interop::keras
