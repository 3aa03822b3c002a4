#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::data {

/// An array in a file, of which only the shape has been read.
struct StoredArray {
  /// Reads `count` indexes of axis 0 from `first`. Each call must start where the one before it ended.
  using Reader = std::function<nd::Tensor(int64_t first, int64_t count)>;

  std::string name;  ///< For messages.
  std::filesystem::path file;
  nd::Shape shape;
  double bytes = 0;
  std::function<Reader()> start;
};

StoredArray openIdx(const std::filesystem::path& file);
StoredArray openNpy(const std::filesystem::path& file);

/// The arrays of an archive by name; in HDF5, the numeric datasets by path.
std::map<std::string, StoredArray> openNpz(const std::filesystem::path& file);
std::map<std::string, StoredArray> openHdf5(const std::filesystem::path& file);

}  // namespace dl4cpp::data
