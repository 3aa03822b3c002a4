#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "dl4cpp/nd/tensor.h"
#include "io/place.h"

namespace dl4cpp::data {

/// An array in a file, of which only the shape has been read.
struct StoredArray {
  /// A reader gives `count` indexes of axis 0 from `first`. Each call must start where the one before it ended.
  using Reader = std::function<nd::Tensor(int64_t first, int64_t count)>;

  DataPlace from;
  nd::Shape shape;
  double bytes = 0;
  std::function<Reader()> start;
  bool seekable = false;  ///< A reader may start anywhere, at little cost.
};

StoredArray openIdx(const std::filesystem::path& file);
StoredArray openNpy(const std::filesystem::path& file);

/// Arrays by name, or HDF5 datasets by path. Those that are not opened may hold anything.
struct Archive {
  std::vector<std::string> keys;
  std::function<StoredArray(const std::string& key)> open;
};

Archive openNpz(const std::filesystem::path& file);
Archive openHdf5(const std::filesystem::path& file);

}  // namespace dl4cpp::data
