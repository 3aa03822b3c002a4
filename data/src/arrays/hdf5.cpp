#include <hdf5.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "arrays/array_file.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/text.h"
#include "io/memory.h"

namespace dl4cpp::data {
namespace {

/// Owns any HDF5 identifier.
class Handle {
 public:
  Handle(hid_t id, const std::string& source) : id_(id) {
    if (id < 0) throw InputError(str(source, ": this is not an HDF5 file, or it is damaged."));
  }
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Keeps HDF5 from printing its errors on this thread until the scope ends.
class Quiet {
 public:
  Quiet() {
    H5Eget_auto2(H5E_DEFAULT, &handler_, &data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  ~Quiet() { H5Eset_auto2(H5E_DEFAULT, handler_, data_); }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;

 private:
  H5E_auto2_t handler_ = nullptr;
  void* data_ = nullptr;
};

struct Elements {
  nd::DataType dtype;
  hid_t memoryType;
};

/// What to read a stored type as. h5py stores booleans as an enumeration.
std::optional<Elements> elementsFor(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  const size_t size = H5Tget_size(type);
  if (kind == H5T_FLOAT && size <= 4) return Elements{nd::DataType::Float32, H5T_NATIVE_FLOAT};
  if (kind == H5T_FLOAT) return Elements{nd::DataType::Float64, H5T_NATIVE_DOUBLE};
  if (kind != H5T_INTEGER && kind != H5T_ENUM) return std::nullopt;
  if (size == 1 && H5Tget_sign(type) == H5T_SGN_NONE) return Elements{nd::DataType::UInt8, H5T_NATIVE_UINT8};
  if (size < 4) return Elements{nd::DataType::Int32, H5T_NATIVE_INT32};
  return Elements{nd::DataType::Int64, H5T_NATIVE_INT64};
}

/// A header can state any size, since HDF5 makes up the values that were never written.
void requireStored(hid_t dataset, double count, const std::string& name) {
  constexpr double kFreelyMadeUpBytes = 1 << 24;
  const Handle creation(H5Dget_create_plist(dataset), name);
  const auto elementBytes = static_cast<double>(H5Tget_size(Handle(H5Dget_type(dataset), name)));
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) > 0) {
    throw UnsupportedError(str(name, ": its values are in other files. Copy them into one with h5repack."));
  }
  const auto stored = static_cast<double>(H5Dget_storage_size(dataset));
  if (count * elementBytes > std::max(kFreelyMadeUpBytes, stored * kMostDeflateRatio)) {
    throw InputError(str(name, ": it has ", count, " elements, but the file holds only ", stored, " bytes of them."));
  }
  if (layout != H5D_CHUNKED) return;
  std::vector<hsize_t> chunk(H5S_MAX_RANK);
  chunk.resize(std::max(0, H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data())));
  double chunkBytes = elementBytes;
  for (const hsize_t size : chunk) chunkBytes *= static_cast<double>(size);
  requireMemory(2 * chunkBytes, name, "Store it in smaller chunks.");
}

StoredArray describe(const std::filesystem::path& path, hid_t file, const std::string& key) {
  const Quiet quiet;
  const std::string name = str(path, ": dataset ", quote(key));
  const auto dataset = std::make_shared<Handle>(H5Dopen2(file, key.c_str(), H5P_DEFAULT), name);
  const std::optional<Elements> elements = elementsFor(Handle(H5Dget_type(*dataset), name));
  const Handle space(H5Dget_space(*dataset), name);
  const int rank = H5Sget_simple_extent_ndims(space);
  if (!elements || rank < 1) throw UnsupportedError(str(name, ": expected an array of numbers."));
  std::vector<hsize_t> sizes(rank);
  H5Sget_simple_extent_dims(space, sizes.data(), nullptr);

  const auto read = [=](int64_t first, int64_t count) {
    const Quiet quietly;
    std::vector<hsize_t> offset(sizes.size());
    std::vector<hsize_t> extent = sizes;
    offset[0] = first;
    extent[0] = count;
    const nd::Tensor rows = nd::empty({extent.begin(), extent.end()}, elements->dtype);
    const Handle stored(H5Dget_space(*dataset), name);
    const Handle memory(H5Screate_simple(rank, extent.data(), nullptr), name);
    if (H5Sselect_hyperslab(stored, H5S_SELECT_SET, offset.data(), nullptr, extent.data(), nullptr) < 0 ||
        H5Dread(*dataset, elements->memoryType, memory, stored, H5P_DEFAULT, rows.rawData()) < 0) {
      throw InputError(str(name, ": cannot be read. It is damaged, or compressed by a filter other than gzip."));
    }
    return rows;
  };
  double count = 1;
  for (const hsize_t size : sizes) count *= static_cast<double>(size);
  requireStored(*dataset, count, name);
  const double bytes = count * static_cast<double>(nd::sizeOf(elements->dtype));
  return StoredArray{name, path, {sizes.begin(), sizes.end()}, bytes, [read] { return StoredArray::Reader(read); }};
}

}  // namespace

Archive openHdf5(const std::filesystem::path& path) {
  requireFile(path);
  const Quiet quiet;
  const auto file = std::make_shared<Handle>(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), path.string());
  std::vector<std::string> keys;
  const auto collect = [](hid_t, const char* key, const H5O_info2_t* object, void* found) -> herr_t {
    if (object->type == H5O_TYPE_DATASET) static_cast<std::vector<std::string>*>(found)->emplace_back(key);
    return 0;
  };
  if (H5Ovisit3(*file, H5_INDEX_NAME, H5_ITER_INC, collect, &keys, H5O_INFO_BASIC) < 0) {
    throw InputError(str(path, ": the HDF5 file is damaged."));
  }
  return {keys, [path, file](const std::string& key) { return describe(path, *file, key); }};
}

}  // namespace dl4cpp::data
