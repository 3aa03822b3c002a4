#include <algorithm>
#include <bit>
#include <map>

#include "arrays/array_file.h"
#include "dl4cpp/core/text.h"
#include "io/input_file.h"
#include "io/memory.h"

// An IDX file has two zero bytes, a type code, the rank, a 32-bit size for each axis, then the elements. All is
// big-endian.
namespace dl4cpp::data {
namespace {

struct Header {
  nd::DataType dtype;
  nd::Shape shape;
};

Header readHeader(InputFile& file) {
  using enum nd::DataType;
  static const std::map<char, nd::DataType> kTypes = {{0x08, UInt8}, {0x09, Int8},    {0x0b, Int16},
                                                      {0x0c, Int32}, {0x0d, Float32}, {0x0e, Float64}};
  const std::string magic = file.read(4);
  if (magic.size() < 4 || magic[0] != 0 || magic[1] != 0 || !kTypes.contains(magic[2]) || magic[3] == 0) {
    throw InputError({file.path()}, "this is not an IDX file.");
  }
  const int rank = static_cast<uint8_t>(magic[3]);
  if (rank > nd::kMaxRank)
    throw InputError({file.path()}, str("rank ", rank, " is over the limit of ", nd::kMaxRank, '.'));
  Header header{kTypes.at(magic[2]), nd::Shape(rank)};
  for (int64_t& size : header.shape) {
    const std::string bytes = file.read(4);
    if (bytes.size() < 4) throw InputError({file.path()}, "the file ends within its header.");
    for (const char byte : bytes) size = size << 8 | static_cast<uint8_t>(byte);
  }
  return header;
}

nd::Tensor readRows(InputFile& file, Header header, int64_t count) {
  header.shape[0] = count;
  const nd::Tensor rows = nd::empty(header.shape, header.dtype);
  const int64_t elementSize = nd::sizeOf(header.dtype);
  const int64_t size = rows.size() * elementSize;
  auto* bytes = static_cast<char*>(rows.rawData());
  if (file.read(bytes, size) < size) throw InputError({file.path()}, "the file ends before its last example.");
  if (std::endian::native == std::endian::little && elementSize > 1) {
    for (char* element = bytes; element != bytes + size; element += elementSize) {
      std::reverse(element, element + elementSize);
    }
  }
  return rows;
}

}  // namespace

StoredArray openIdx(const std::filesystem::path& path) {
  InputFile file(path);
  const Header header = readHeader(file);
  auto bytes = static_cast<double>(nd::sizeOf(header.dtype));
  for (const int64_t size : header.shape) bytes *= static_cast<double>(size);
  if (!(bytes <= static_cast<double>(file_size(path)) * (file.isCompressed() ? kMaxDeflateRatio : 1))) {
    throw InputError({path}, str("the file is too short for the shape ", header.shape, " that its header states."));
  }
  const auto start = [path]() -> StoredArray::Reader {
    const auto input = std::make_shared<InputFile>(path);
    return [input, header = readHeader(*input)](int64_t, int64_t count) { return readRows(*input, header, count); };
  };
  return {{{path}}, header.shape, bytes, start};
}

}  // namespace dl4cpp::data
