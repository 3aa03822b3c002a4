#include "arrays/array_file.h"
#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/core/internal/zip.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/npy.h"
#include "io/memory.h"

namespace dl4cpp::data {

StoredArray openNpy(const std::filesystem::path& file) {
  const nd::Shape shape = nd::readNpyShape(file);
  const auto read = [file, shape](int64_t first, int64_t count) {
    return count == shape.at(0) ? nd::readNpy(file) : nd::readNpyRows(file, first, count);
  };
  return {{{file}},
          shape,
          static_cast<double>(file_size(file)),
          [read] { return StoredArray::Reader(read); },
          /*seekable=*/true};
}

Archive openNpz(const std::filesystem::path& file) {
  const ZipReader zip(file);
  std::vector<std::string> keys;
  for (const std::string& name : zip.names()) {
    if (name.ends_with(".npy") && !name.starts_with("__MACOSX/")) keys.push_back(name.substr(0, name.size() - 4));
  }
  if (keys.empty()) throw InputError({file}, "this zip archive holds no npy file. Unpack it and name its content.");
  const auto open = [file, zip](const std::string& key) -> StoredArray {
    const DataPlace from{{.file = file, .name = key}, "array"};
    // The bytes and the array are both held for a moment.
    const std::string bytes = zip.read(key + ".npy", memoryLimit() / 4);
    const auto placeError = [&](Error& error) { error = from.error<Error>(error.message()); };
    const nd::Tensor array = amendingErrors(placeError, [&] { return nd::decodeNpy(bytes); });
    const auto read = [array](int64_t first, int64_t count) { return array.slice(0, first, first + count); };
    return {from, array.shape(), 0, [read] { return StoredArray::Reader(read); }};
  };
  return {keys, open};
}

}  // namespace dl4cpp::data
