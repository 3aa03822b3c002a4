#include "keras/hdf5.h"

#include <hdf5.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <highfive/H5Utility.hpp>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::interop::keras {
namespace {

constexpr double kMaxDeflateRatio = 1100;         // Just above what deflate can reach.
constexpr double kFreelyUnpackedBytes = 1 << 24;  // A small file may well be all zeros.
constexpr double kMaxChunks = 1 << 15;            // HDF5 takes several kilobytes for each one that it reads.
constexpr int kMaxArrayAxes = 8;
constexpr size_t kMaxPathBytes = 1 << 24;  // Of all paths together. Hard links may lead round in a circle.

/// Owns any HDF5 identifier.
class Id {
 public:
  Id(hid_t id, std::string_view what) : id_(id) {
    if (id < 0) throw InputError(str(what, " cannot be read. The file is damaged or cut short."));
  }
  ~Id() { H5Idec_ref(id_); }
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

void require(bool holds, std::string_view what) {
  if (!holds) throw InputError(str(what, " cannot be read. The file is damaged or cut short."));
}

/// Makes HDF5 read `bytes` where they are. By default it would copy them twice.
void lend(hid_t access, std::string& bytes) {
  H5FD_file_image_callbacks_t callbacks{
      .image_malloc = [](size_t, H5FD_file_image_op_t, void* image) { return image; },
      .image_memcpy = [](void* to, const void*, size_t, H5FD_file_image_op_t, void*) { return to; },
      .image_realloc = [](void*, size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
      .udata_copy = [](void* image) { return image; },
      .udata_free = [](void*) { return 0; },
      .udata = bytes.data(),
  };
  H5Pset_fapl_core(access, size_t{1} << 20U, false);
  H5Pset_file_image_callbacks(access, &callbacks);
  H5Pset_file_image(access, bytes.data(), bytes.size());
}

/// Returns whether the values are compressed. Throws unless HDF5's own code can read them from this file alone.
bool checkStorage(hid_t dataset, const std::string& what) {
  const Id properties(H5Dget_create_plist(dataset), what);
  if (H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) != 0) {
    throw InputError(str(what, " keeps its values outside the file, and dl4cpp does not follow that."));
  }
  bool compressed = false;
  for (int i = 0; i < H5Pget_nfilters(properties); ++i) {
    const H5Z_filter_t filter = H5Pget_filter2(properties, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) {
      throw UnsupportedError(str(what, " is compressed by a filter other than gzip."));
    }
    compressed |= filter == H5Z_FILTER_DEFLATE;
  }
  return compressed;
}

/// Returns the bytes that HDF5 unpacks to read an array of these sizes. That is whole chunks, which may be larger than
/// it.
double unpackedBytes(hid_t dataset, const std::vector<hsize_t>& sizes, size_t width, const std::string& what) {
  const Id properties(H5Dget_create_plist(dataset), what);
  std::vector<hsize_t> chunk = sizes;
  const int rank = static_cast<int>(sizes.size());
  if (H5Pget_layout(properties) == H5D_CHUNKED) require(H5Pget_chunk(properties, rank, chunk.data()) == rank, what);
  double chunks = 1;
  auto chunkBytes = static_cast<double>(width);
  for (int axis = 0; axis < rank; ++axis) {
    chunks *= std::ceil(static_cast<double>(sizes[axis]) / static_cast<double>(chunk[axis]));
    chunkBytes *= static_cast<double>(chunk[axis]);
  }
  if (!(chunks <= kMaxChunks)) throw UnsupportedError(str(what, " is stored in more than ", kMaxChunks, " chunks."));
  // HDF5 would inflate a chunk to its end, however far past the chunk's size that is.
  require(static_cast<double>(H5Dget_storage_size(dataset)) <= chunks * (2 * chunkBytes + 1024), what);
  return chunks * chunkBytes;
}

}  // namespace

struct Hdf5File::Impl {
  std::string bytes;
  std::optional<Id> file;
  double size = 0;
  double storageRead = 0;  ///< Many names may lead to one array, so the limit is on their sum.
  double archiveSize = 0;
  double unpacked = 0;
};

Hdf5File Hdf5File::open(const std::filesystem::path& file) {
  const HighFive::SilenceHDF5 quiet;
  Hdf5File result;
  result.impl_ = std::make_shared<Impl>();
  const Id access(H5Pcreate(H5P_FILE_ACCESS), "it");
  H5Pset_file_locking(access, false, true);
  result.impl_->file.emplace(H5Fopen(file.c_str(), H5F_ACC_RDONLY, access), "its HDF5 structure");
  result.impl_->size = static_cast<double>(std::filesystem::file_size(file));
  result.impl_->archiveSize = result.impl_->size;
  return result;
}

Hdf5File Hdf5File::fromBytes(std::string bytes, size_t archiveSize) {
  static std::atomic<int64_t> count;  // HDF5 takes open files of one name for the same file.
  const HighFive::SilenceHDF5 quiet;
  Hdf5File result;
  Impl& impl = *(result.impl_ = std::make_shared<Impl>(std::move(bytes)));
  require(!impl.bytes.empty(), "its file of weights");
  const Id access(H5Pcreate(H5P_FILE_ACCESS), "it");
  lend(access, impl.bytes);
  const std::string name = str("dl4cpp-keras-weights-in-memory-", count++);
  impl.file.emplace(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access), "its file of weights");
  impl.size = static_cast<double>(impl.bytes.size());
  impl.archiveSize = static_cast<double>(archiveSize);
  return result;
}

bool Hdf5File::has(const std::string& path) const {
  const HighFive::SilenceHDF5 quiet;
  if (path.find('\0') != std::string::npos) return false;
  // Each step is checked before the next is taken, since looking through a link would follow it.
  for (size_t start = path.find_first_not_of('/'); start != std::string::npos;) {
    const size_t end = path.find('/', start);
    const std::string reached = path.substr(0, end);
    const htri_t exists = H5Lexists(*impl_->file, reached.c_str(), H5P_DEFAULT);
    if (exists == 0) return false;
    H5L_info2_t link;
    require(exists > 0 && H5Lget_info2(*impl_->file, reached.c_str(), &link, H5P_DEFAULT) >= 0, quote(reached));
    if (link.type != H5L_TYPE_HARD) throw InputError(str(quote(reached), " is a link, and dl4cpp follows none."));
    start = path.find_first_not_of('/', end);
  }
  return true;
}

std::vector<std::string> Hdf5File::leaves() const {
  const HighFive::SilenceHDF5 quiet;
  using Links = std::vector<std::pair<std::string, bool>>;  // Each has its name, and whether it is hard.
  const auto collect = [](hid_t, const char* name, const H5L_info2_t* link, void* links) {
    static_cast<Links*>(links)->emplace_back(name, link->type == H5L_TYPE_HARD);
    return 0;
  };
  std::vector<std::string> found;
  std::vector<std::string> groups{""};
  size_t bytes = 0;
  while (!groups.empty()) {
    const std::string path = std::move(groups.back());
    groups.pop_back();
    const std::string what = "the group " + quote(path);
    const Id group(H5Gopen2(*impl_->file, ("/" + path).c_str(), H5P_DEFAULT), what);
    Links links;
    require(H5Literate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &links) >= 0, what);
    for (const auto& [name, hard] : links) {
      bytes += path.size() + name.size() + 1;
      H5O_info2_t object{.type = H5O_TYPE_UNKNOWN};
      require(bytes <= kMaxPathBytes && name.find('/') == std::string::npos, what);
      require(!hard || H5Oget_info_by_name3(group, name.c_str(), &object, H5O_INFO_BASIC, H5P_DEFAULT) >= 0, what);
      (object.type == H5O_TYPE_GROUP ? groups : found).push_back(path.empty() ? name : str(path, '/', name));
    }
  }
  return found;
}

std::optional<std::vector<std::string>> Hdf5File::texts(const std::string& path, const std::string& attribute) const {
  const HighFive::SilenceHDF5 quiet;
  const std::string what = str("the attribute ", attribute, " of ", quote(path));
  if (!has(path)) return std::nullopt;
  const Id group(H5Gopen2(*impl_->file, path.c_str(), H5P_DEFAULT), quote(path));
  const htri_t exists = H5Aexists(group, attribute.c_str());
  require(exists >= 0, what);
  if (exists == 0) return std::nullopt;

  const Id stored(H5Aopen(group, attribute.c_str(), H5P_DEFAULT), what);
  const Id space(H5Aget_space(stored), what);
  const Id type(H5Aget_type(stored), what);
  const hssize_t count = H5Sget_simple_extent_npoints(space);
  std::vector<std::string> result;
  if (count == 0) return result;  // h5py gives an empty list a type of numbers.
  if (H5Tget_class(type) != H5T_STRING) throw InputError(str(what, " is not text."));
  const size_t width = H5Tget_size(type);
  require(count > 0 && width > 0 && static_cast<double>(count) * static_cast<double>(width) <= impl_->size, what);

  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> items(count);
    require(H5Aread(stored, type, static_cast<void*>(items.data())) >= 0, what);
    for (const char* item : items) result.emplace_back(item == nullptr ? "" : item);
    H5Treclaim(type, space, H5P_DEFAULT, static_cast<void*>(items.data()));
    return result;
  }
  std::string items(count * width, '\0');
  require(H5Aread(stored, type, items.data()) >= 0, what);
  for (size_t at = 0; at < items.size(); at += width) result.emplace_back(&items[at], strnlen(&items[at], width));
  return result;
}

nd::Tensor Hdf5File::array(const std::string& path) {
  const HighFive::SilenceHDF5 quiet;
  const std::string what = str("the array ", quote(path));
  if (!has(path)) throw InputError(str(what, " is missing."));
  const Id dataset(H5Dopen2(*impl_->file, path.c_str(), H5P_DEFAULT), what);
  const bool compressed = checkStorage(dataset, what);

  const Id type(H5Dget_type(dataset), what);
  const H5T_class_t kind = H5Tget_class(type);
  const size_t width = H5Tget_size(type);
  // Keras writes bfloat16, which HDF5 has no type for, as two opaque bytes.
  const bool brain = kind == H5T_OPAQUE && width == 2;
  if (!brain && kind != H5T_FLOAT && kind != H5T_INTEGER) throw InputError(str(what, " does not hold numbers."));
  require(width > 0 && width <= 8 && (brain || H5Tget_offset(type) + H5Tget_precision(type) <= 8 * width), what);

  const Id space(H5Dget_space(dataset), what);
  const int rank = H5Sget_simple_extent_ndims(space);
  require(rank >= 0 && rank <= kMaxArrayAxes && H5Sget_simple_extent_type(space) != H5S_NULL, what);
  std::vector<hsize_t> sizes(rank);
  H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  auto bytes = static_cast<double>(width);
  for (const hsize_t size : sizes) bytes *= static_cast<double>(size);
  const auto storage = static_cast<double>(H5Dget_storage_size(dataset));
  impl_->storageRead += storage;
  if (bytes == 0 || bytes > storage * (compressed ? kMaxDeflateRatio : 1) || impl_->storageRead > impl_->size) {
    throw InputError(str(what, " has shape ", sizes, ", but the file does not hold that many values."));
  }
  impl_->unpacked += unpackedBytes(dataset, sizes, width, what);
  if (impl_->unpacked > kFreelyUnpackedBytes + kMaxCompression * impl_->archiveSize) {
    throw InputError(str("with ", what, ", the weights unpack to over ", kMaxCompression, " times the file's size."));
  }

  const bool wide = kind == H5T_FLOAT && width == 8;
  const nd::DataType dtype = brain ? nd::DataType::BFloat16 : wide ? nd::DataType::Float64 : nd::DataType::Float32;
  const nd::Tensor values = nd::empty({sizes.begin(), sizes.end()}, dtype);
  const hid_t memoryType = brain ? hid_t{type} : wide ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  require(H5Dread(dataset, memoryType, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.rawData()) >= 0, what);
  return brain ? values.castTo(nd::DataType::Float32) : values;
}

}  // namespace dl4cpp::interop::keras
