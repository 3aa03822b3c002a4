#include <fcntl.h>
#include <hdf5.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>
#include <map>
#include <optional>
#include <ranges>

#include "arrays/array_file.h"
#include "arrays/hdf5_filters.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/text.h"
#include "io/memory.h"

namespace dl4cpp::data {
namespace {

constexpr std::string_view kDamaged = "this is not an HDF5 file, or it is damaged.";
constexpr std::string_view kBeingWritten =
    "another program has the file open for writing, and it cannot be read before that program closes it.";
constexpr int kMaxLinksInChain = 4;
constexpr size_t kMaxAliases = 1 << 14;
/// One read may touch this many chunks. HDF5 takes several kilobytes for each.
constexpr double kMaxChunks = 1 << 15;

/// Runs `action` with HDF5 kept quiet. If HDF5 fails, the error says `fault` of `source`.
template <class Action>
auto guarded(const DataPlace& source, std::string_view fault, Action action) {
  const HighFive::SilenceHDF5 quiet;
  try {
    return action();
  } catch (const HighFive::Exception&) {
    throw source.error(fault);
  }
}

struct Elements {
  template <class T>
  static Elements of() {
    return {nd::dataTypeOf<T>(), HighFive::AtomicType<T>()};
  }

  nd::DataType dtype;
  HighFive::DataType inMemory;
};

/// Returns what to read a stored type as. h5py stores booleans as an enumeration.
std::optional<Elements> elementsFor(const HighFive::DataType& type) {
  using Kind = HighFive::DataTypeClass;
  const Kind kind = type.getClass();
  const size_t size = type.getSize();
  if (kind == Kind::Float) return size <= 4 ? Elements::of<float>() : Elements::of<double>();
  if (kind != Kind::Integer && kind != Kind::Enum) return std::nullopt;
  if (size == 1 && H5Tget_sign(type.getId()) == H5T_SGN_NONE) return Elements::of<uint8_t>();
  return size < 4 ? Elements::of<int32_t>() : Elements::of<int64_t>();
}

/// A header can state any size, since HDF5 makes up the values that were never written.
void requireStored(const HighFive::DataSet& dataset, double count, const DataPlace& from) {
  constexpr double kFreelyMadeUpBytes = 1 << 24;
  const HighFive::DataSetCreateProps creation = dataset.getCreatePropertyList();
  const auto elementBytes = static_cast<double>(dataset.getDataType().getSize());
  const H5D_layout_t layout = H5Pget_layout(creation.getId());
  if (layout == H5D_VIRTUAL || H5Pget_external_count(creation.getId()) > 0) {
    throw from.error<UnsupportedError>("its values are in other files. Copy them into one with h5repack.");
  }
  const auto stored = static_cast<double>(H5Dget_storage_size(dataset.getId()));
  if (count * elementBytes > std::max(kFreelyMadeUpBytes, stored * kMaxDeflateRatio)) {
    throw from.error("it has ", count, " elements, but the file holds only ", stored, " bytes of them.");
  }
}

/// Returns how many examples to ask HDF5 for at once. Throws for chunks that would take too much memory even for one.
size_t examplesPerRead(const HighFive::DataSet& dataset, const std::vector<size_t>& sizes, const DataPlace& from) {
  const HighFive::DataSetCreateProps creation = dataset.getCreatePropertyList();
  if (H5Pget_layout(creation.getId()) != H5D_CHUNKED) return sizes[0];
  std::vector<hsize_t> chunk(sizes.size(), 1);
  H5Pget_chunk(creation.getId(), static_cast<int>(chunk.size()), chunk.data());
  const auto chunksAlong = [&](size_t axis) {
    return std::ceil(static_cast<double>(sizes[axis]) / static_cast<double>(chunk[axis]));
  };
  auto chunkBytes = static_cast<double>(dataset.getDataType().getSize());
  for (const hsize_t size : chunk) chunkBytes *= static_cast<double>(size);
  requireMemory(2 * chunkBytes, from, "Store it in smaller chunks.");

  double perExample = 1;
  for (size_t axis = 1; axis < sizes.size(); ++axis) perExample *= std::max(chunksAlong(axis), 1.0);
  if (!(perExample <= kMaxChunks)) {
    throw from.error<UnsupportedError>("an example lies in more than ", kMaxChunks,
                                       " chunks. Store it in larger ones.");
  }
  // HDF5 would inflate a chunk to its end, however far past the chunk's size that is.
  const auto stored = static_cast<double>(H5Dget_storage_size(dataset.getId()));
  if (stored > chunksAlong(0) * perExample * (2 * chunkBytes + 1024)) throw from.error(kDamaged);
  return chunk[0] * static_cast<size_t>(std::max(kMaxChunks / 32 / perExample, 1.0));
}

StoredArray describe(const HighFive::DataSet& dataset, const DataPlace& from) {
  const std::optional<Elements> elements = elementsFor(dataset.getDataType());
  const std::vector<size_t> sizes = dataset.getDimensions();
  if (!elements || sizes.empty()) throw from.error<UnsupportedError>("expected an array of numbers.");
  double total = 1;
  for (const size_t size : sizes) total *= static_cast<double>(size);
  requireStored(dataset, total, from);
  const HighFive::DataSetCreateProps creation = dataset.getCreatePropertyList();
  requireFilters(creation.getId(), from);
  const size_t perRead = examplesPerRead(dataset, sizes, from);

  const auto read = [=](int64_t first, int64_t count) {
    std::vector<size_t> offset(sizes.size());
    std::vector<size_t> extent = sizes;
    extent[0] = count;
    nd::Tensor rows = nd::empty({extent.begin(), extent.end()}, elements->dtype);
    for (int64_t done = 0; done < count; done += static_cast<int64_t>(extent[0])) {
      offset[0] = first + done;
      extent[0] = std::min<size_t>(count - done, perRead - offset[0] % perRead);
      auto* values = static_cast<char*>(rows[done].rawData());
      guarded(from, "it cannot be read, since it is damaged.",
              [&] { dataset.select(offset, extent).read_raw(values, elements->inMemory); });
    }
    return rows;
  };
  const double bytes = total * static_cast<double>(nd::sizeOf(elements->dtype));
  // To read a few examples of a compressed dataset takes unpacking their whole chunks.
  const bool seekable = H5Pget_nfilters(creation.getId()) == 0;
  return {from, {sizes.begin(), sizes.end()}, bytes, [read] { return StoredArray::Reader(read); }, seekable};
}

/// The names in a file. Links to other files are left out, so that reading one file never opens another.
struct Links {
  std::map<std::string, std::string> datasets;  ///< Each name has a path of hard links here.
  std::map<std::string, std::string> soft;      ///< Each soft link has its target here.
};

herr_t addLink(hid_t file, const char* name, const H5L_info2_t* link, void* found) {
  Links& links = *static_cast<Links*>(found);
  if (link->type == H5L_TYPE_SOFT) {
    std::string target(link->u.val_size, '\0');
    if (H5Lget_val(file, name, target.data(), target.size(), H5P_DEFAULT) < 0) return -1;
    const auto path = std::filesystem::path(name).parent_path() / target.substr(0, target.find('\0'));
    links.soft[name] = path.lexically_normal().relative_path().string();
  } else if (link->type == H5L_TYPE_HARD) {
    H5O_info2_t object{};
    if (H5Oget_info_by_name3(file, name, &object, H5O_INFO_BASIC, H5P_DEFAULT) < 0) return -1;
    if (object.type == H5O_TYPE_DATASET) links.datasets[name] = name;
  }
  return 0;
}

/// Returns the path of each dataset under every name that it has.
std::map<std::string, std::string> datasetsIn(const HighFive::File& file) {
  Links links;
  if (H5Lvisit2(file.getId(), H5_INDEX_NAME, H5_ITER_INC, addLink, &links) < 0) {
    throw HighFive::FileException("its objects cannot be listed");
  }
  // Each round follows one more link of a chain. The limits end a loop of links.
  for (int round = 0; round < kMaxLinksInChain; ++round) {
    std::map<std::string, std::string> found;
    for (const auto& [name, target] : links.soft) {
      if (links.datasets.contains(target)) found.emplace(name, links.datasets[target]);
      const std::string group = target + '/';
      for (auto entry = links.datasets.lower_bound(group);
           entry != links.datasets.end() && entry->first.starts_with(group) && found.size() < kMaxAliases; ++entry) {
        found.emplace(name + entry->first.substr(target.size()), entry->second);
      }
    }
    links.datasets.merge(found);
  }
  return links.datasets;
}

/// A program that writes a file locks it, though what it has flushed can be read.
struct WithoutLocking {
  static void apply(hid_t list) { H5Pset_file_locking(list, false, true); }
};

HighFive::File openHdf5File(const std::filesystem::path& path) {
  try {
    // This process may have the file open already, and HDF5 refuses to open it again with other settings.
    return HighFive::File(path.string(), HighFive::File::ReadOnly);
  } catch (const HighFive::FileException&) {
    HighFive::FileAccessProps access;
    access.add(WithoutLocking());
    return HighFive::File(path.string(), HighFive::File::ReadOnly, access);
  }
}

bool isLocked(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool locked = ::flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  ::close(descriptor);
  return locked;
}

}  // namespace

Archive openHdf5(const std::filesystem::path& path) {
  requireFile(path);
  const std::string_view fault = isLocked(path) ? kBeingWritten : kDamaged;
  return guarded({{path}}, fault, [&] {
    const HighFive::File file = openHdf5File(path);
    const std::map<std::string, std::string> datasets = datasetsIn(file);
    const auto open = [path, file, datasets, fault](const std::string& key) {
      const DataPlace from{{.file = path, .name = key}, "dataset"};
      return guarded(from, fault, [&] { return describe(file.getDataSet(datasets.at(key)), from); });
    };
    const auto keys = std::views::keys(datasets);
    return Archive{{keys.begin(), keys.end()}, open};
  });
}

}  // namespace dl4cpp::data
