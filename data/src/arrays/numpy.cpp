#include "arrays/array_file.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/npy.h"

namespace dl4cpp::data {

StoredArray openNpy(const std::filesystem::path& file) {
  const nd::Shape shape = nd::readNpyShape(file);
  const StoredArray::Reader read = [file, shape](int64_t first, int64_t count) {
    return count == shape.at(0) ? nd::readNpy(file) : nd::readNpyRows(file, first, count);
  };
  return {file.string(), file, shape, static_cast<double>(file_size(file)), [read] { return read; }};
}

std::map<std::string, StoredArray> openNpz(const std::filesystem::path& file) {
  std::map<std::string, StoredArray> arrays;
  for (const auto& entry : nd::readNpz(file)) {
    const nd::Tensor& array = entry.second;
    const StoredArray::Reader read = [array](int64_t first, int64_t count) {
      return array.slice(0, first, first + count);
    };
    arrays[entry.first] = {str(file, ": array ", quote(entry.first)), file, array.shape(), 0, [read] { return read; }};
  }
  return arrays;
}

}  // namespace dl4cpp::data
