#include "file/archive.h"

#include <hdf5.h>
#include <zlib.h>

#include <atomic>
#include <cstdlib>
#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>
#include <utility>

#include "dl4cpp/core/node.h"

namespace dl4cpp::nn {
namespace {

constexpr const char* kChecksum = "crc32";

class ElementType : public HighFive::DataType {
 public:
  explicit ElementType(nd::DataType dtype) {
    _hid = H5Tcopy(dtype == nd::DataType::Float64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT);
    if (!nd::isHalf(dtype)) return;
    const size_t exponent = dtype == nd::DataType::Float16 ? 5 : 8;
    H5Tset_fields(_hid, 15, 15 - exponent, exponent, 0, 15 - exponent);
    H5Tset_size(_hid, 2);
    H5Tset_ebias(_hid, (size_t{1} << (exponent - 1)) - 1);
  }
};

/// HDF5 gives slashes and a lone dot a meaning.
std::string escaped(const std::string& name) {
  std::string result;
  for (const char c : name) result += c == '%' ? "%25" : c == '/' ? "%2F" : c == '\0' ? "%00" : std::string(1, c);
  return result == "." ? "%2E" : result;
}

std::string joined(const ArchivePath& path) {
  std::string result;
  for (const std::string& name : path) result += '/' + escaped(name);
  return result;
}

uint32_t checksum(const void* data, size_t bytes) { return crc32_z(0, static_cast<const Bytef*>(data), bytes); }

size_t bytesOf(const nd::Tensor& values) { return values.size() * nd::sizeOf(values.dtype()); }

std::vector<size_t> dimensionsOf(const nd::Tensor& values) { return {values.shape().begin(), values.shape().end()}; }

/// Runs `action` with HDF5 kept quiet, and turns its errors into `Failure`s.
template <class Failure, class Action>
auto guarded(const std::string& what, Action action) {
  const HighFive::SilenceHDF5 quiet;
  try {
    return action();
  } catch (const HighFive::Exception& error) {
    throw Failure(str(what, " (", error.what(), ")."));
  }
}

/// The memory in which HDF5 builds a file. It is ours, so that it can outlast the file and need not be copied.
struct FileImage {
  H5FD_file_image_callbacks_t callbacks() {
    return {
        .image_malloc = [](size_t bytes, H5FD_file_image_op_t, void* self) { return resize(self, bytes); },
        .image_realloc = [](void*, size_t bytes, H5FD_file_image_op_t, void* self) { return resize(self, bytes); },
        .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
        .udata_copy = [](void* self) { return self; },
        .udata_free = [](void*) { return 0; },
        .udata = this,
    };
  }

  /// Unlike a vector, `realloc` grows a large block without copying it.
  static void* resize(void* self, size_t bytes) {
    auto& image = *static_cast<FileImage*>(self);
    char* moved = static_cast<char*>(std::realloc(image.data.get(), bytes));
    if (moved == nullptr) return nullptr;
    std::ignore = image.data.release();
    image.data.reset(moved);
    image.size = bytes;
    return moved;
  }

  std::unique_ptr<char, void (*)(void*)> data{nullptr, std::free};
  size_t size = 0;
};

}  // namespace

struct ArchiveWriter::File {
  static HighFive::File create(H5FD_file_image_callbacks_t callbacks) {
    static std::atomic<int64_t> count;  // HDF5 takes open files of one name for the same file.
    HighFive::RawPropertyList<HighFive::PropertyType::FILE_ACCESS> access;
    access.add(H5Pset_fapl_core, size_t{1} << 20U, false);
    access.add(H5Pset_file_image_callbacks, &callbacks);
    // From this version of the format on, HDF5's own records have checksums.
    access.add(H5Pset_libver_bounds, H5F_LIBVER_V18, H5F_LIBVER_V18);
    return HighFive::File(str("dl4cpp-model-in-memory-", count++), HighFive::File::Truncate, access);
  }

  void add(const ArchivePath& path, const HighFive::DataSpace& space, const HighFive::DataType& type, const void* data,
           size_t bytes) {
    HighFive::DataSet set = file.value().createDataSet(joined(path), space, type);
    set.write_raw(static_cast<const char*>(data), type);
    set.createAttribute(kChecksum, checksum(data, bytes));
  }

  FileImage image;
  std::optional<HighFive::File> file = create(image.callbacks());
};

constexpr const char* kCannotWrite = "the model file could not be put together";

ArchiveWriter::ArchiveWriter() : file_(guarded<IoError>(kCannotWrite, [] { return std::make_unique<File>(); })) {}

ArchiveWriter::~ArchiveWriter() = default;

void ArchiveWriter::attribute(const std::string& name, int64_t value) {
  guarded<IoError>(kCannotWrite, [&] { file_->file.value().createAttribute(name, value); });
}

void ArchiveWriter::text(const ArchivePath& path, const std::string& text) {
  guarded<IoError>(kCannotWrite, [&] {
    const HighFive::FixedLengthStringType type(text.size(), HighFive::StringPadding::NullPadded,
                                               HighFive::CharacterSet::Utf8);
    file_->add(path, HighFive::DataSpace::Scalar(), type, text.data(), text.size());
  });
}

void ArchiveWriter::array(const ArchivePath& path, const nd::Tensor& values) {
  const nd::Tensor dense = values.contiguous();
  guarded<IoError>(kCannotWrite, [&] {
    file_->add(path, HighFive::DataSpace(dimensionsOf(dense)), ElementType(dense.dtype()), dense.rawData(),
               bytesOf(dense));
  });
}

std::string_view ArchiveWriter::finish() {
  return guarded<IoError>(kCannotWrite, [&] {
    file_->file.value().flush();
    const ssize_t size = H5Fget_file_image(file_->file.value().getId(), nullptr, 0);
    file_->file.reset();
    if (size <= 0 || std::cmp_greater(size, file_->image.size)) throw IoError(str(kCannotWrite, '.'));
    return std::string_view(file_->image.data.get(), size);
  });
}

struct ArchiveReader::File {
  static HighFive::File open(const std::filesystem::path& path) {
    HighFive::RawPropertyList<HighFive::PropertyType::FILE_ACCESS> access;
    access.add(H5Pset_file_locking, false, true);  // A model is replaced whole, and some file systems cannot lock.
    return HighFive::File(path.string(), HighFive::File::ReadOnly, access);
  }

  bool has(const ArchivePath& path) const {
    std::string reached;
    for (const std::string& name : path) {
      reached += '/' + escaped(name);
      const htri_t exists = H5Lexists(file.getId(), reached.c_str(), H5P_DEFAULT);
      if (exists < 0) throw InputError(str(reached, " cannot be read."));
      if (exists == 0) return false;
      if (file.getLinkType(reached) != HighFive::LinkType::Hard) throw InputError(str(reached, " is a link."));
    }
    return true;
  }

  HighFive::DataSet dataSet(const ArchivePath& path) const {
    if (!has(path)) throw InputError(str(joined(path), " is missing."));
    HighFive::DataSet set = file.getDataSet(joined(path));
    const auto properties = set.getCreatePropertyList();
    if (H5Pget_layout(properties.getId()) != H5D_CONTIGUOUS || H5Pget_external_count(properties.getId()) != 0) {
      throw InputError(str(joined(path), " is not stored plainly in the file."));
    }
    return set;
  }

  template <class Holder>
  static int64_t number(const Holder& holder, const std::string& name) {
    const HighFive::Attribute attribute = holder.getAttribute(name);
    if (attribute.getDataType().getClass() != HighFive::DataTypeClass::Integer) {
      throw InputError(str("the attribute ", name, " is not a whole number."));
    }
    return attribute.read<int64_t>();
  }

  static void read(const HighFive::DataSet& set, void* data, size_t bytes) {
    set.read_raw(static_cast<char*>(data), set.getDataType());
    if (number(set, kChecksum) != checksum(data, bytes))
      throw InputError(str(set.getPath(), " does not match its checksum."));
  }

  HighFive::File file;
};

ArchiveReader::ArchiveReader(const std::filesystem::path& file)
    : file_(guarded<InputError>("it is not a whole HDF5 file",
                                [&] { return std::make_unique<File>(File{File::open(file)}); })) {}

ArchiveReader::~ArchiveReader() = default;

std::optional<int64_t> ArchiveReader::attribute(const std::string& name) const {
  return guarded<InputError>(str("the attribute ", name, " cannot be read"), [&] {
    return file_->file.hasAttribute(name) ? std::optional(File::number(file_->file, name)) : std::nullopt;
  });
}

bool ArchiveReader::has(const ArchivePath& path) const {
  return guarded<InputError>(joined(path) + " cannot be read", [&] { return file_->has(path); });
}

std::string ArchiveReader::text(const ArchivePath& path) const {
  return guarded<InputError>(joined(path) + " cannot be read", [&] {
    const HighFive::DataSet set = file_->dataSet(path);
    const HighFive::DataType type = set.getDataType();
    if (!type.isFixedLenStr() || set.getElementCount() != 1 || type.getSize() > file_->file.getFileSize()) {
      throw InputError(str(joined(path), " is not a text that the file can hold."));
    }
    std::string text(type.getSize(), '\0');
    File::read(set, text.data(), text.size());
    return text;
  });
}

bool ArchiveReader::holds(const ArchivePath& path, nd::DataType dtype) const {
  return guarded<InputError>(joined(path) + " cannot be read",
                             [&] { return file_->dataSet(path).getDataType() == ElementType(dtype); });
}

void ArchiveReader::read(const ArchivePath& path, const nd::Tensor& values) const {
  guarded<InputError>(joined(path) + " cannot be read", [&] {
    const HighFive::DataSet set = file_->dataSet(path);
    if (set.getDimensions() != dimensionsOf(values) || set.getDataType() != ElementType(values.dtype())) {
      throw InputError(str(joined(path), " should be ", values.dtype(), " of shape ", values.shape(), '.'));
    }
    File::read(set, values.rawData(), bytesOf(values));
  });
}

}  // namespace dl4cpp::nn
