#include "dl4cpp/nd/npy.h"

#include <algorithm>
#include <bit>
#include <fstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/encoding.h"
#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/core/internal/zip.h"
#include "io/npy_header.h"
#include "ops/common.h"

namespace dl4cpp::nd {
namespace {

/// Lets a stream read bytes where they lie.
struct MemoryBuffer : std::streambuf {
  explicit MemoryBuffer(std::string_view bytes) {
    char* first = const_cast<char*>(bytes.data());
    setg(first, first, first + bytes.size());
  }
};

/// NumPy's strings are UTF-32, and `readItems` has put them in this machine's byte order.
constexpr const char* kUtf32 = std::endian::native == std::endian::little ? "UTF-32LE" : "UTF-32BE";

std::string utf32ToUtf8(std::string_view bytes) {
  std::optional<std::string> text = transcode(bytes, kUtf32, "UTF-8");
  if (!text) throw InputError("holds text that is not Unicode");
  return std::move(*text);
}

std::string utf8ToUtf32(std::string_view text) {
  std::optional<std::string> bytes = transcode(text, "UTF-8", kUtf32);
  if (!bytes) throw InputError(str("npy: string ", quote(text), " is not UTF-8"));
  return std::move(*bytes);
}

/// Reads the header and checks it against the `bytes` that the stream holds, so that nothing larger is allocated.
NpyHeader openArray(std::istream& stream, int64_t bytes) {
  NpyHeader header = readNpyHeader(stream);
  const int64_t count = elementCount(header.shape);
  const int64_t present = (bytes - header.start) / header.itemBytes;
  require(count <= present, "is cut short: shape ", header.shape, " has ", count, " elements, but ", present,
          " follow the header");
  return header;
}

void readItems(std::istream& stream, const NpyHeader& header, char* target, int64_t count) {
  const int64_t bytes = count * header.itemBytes;
  if (bytes > 0 && !stream.read(target, bytes)) throw InputError("cannot be read to its end");
  const int64_t word = header.dtype != DataType::String ? header.itemBytes : header.isUtf32 ? 4 : 1;
  for (int64_t i = 0; header.isSwapped && i < bytes; i += word) std::reverse(target + i, target + i + word);
  for (int64_t i = 0; header.dtype == DataType::Bool && i < bytes; ++i) target[i] = static_cast<char>(target[i] != 0);
}

/// Reads the next `count` elements into the memory of `target`, from element `first` on.
void readElements(std::istream& stream, const NpyHeader& header, const Tensor& target, int64_t first, int64_t count) {
  if (header.dtype != DataType::String) {
    return readItems(stream, header, static_cast<char*>(target.rawData()) + first * header.itemBytes, count);
  }
  for (std::string& text : elementsOf<std::string>(target).subspan(first, count)) {
    text.resize(header.itemBytes);
    readItems(stream, header, text.data(), 1);
    if (header.isUtf32) text = utf32ToUtf8(text);
    text.erase(text.find_last_not_of('\0') + 1);
  }
}

Tensor readAll(std::istream& stream, const NpyHeader& header) {
  Tensor result = empty(header.shape, header.dtype, header.order);
  readElements(stream, header, result, 0, result.size());
  return result;
}

template <class Action>
auto withFile(const std::filesystem::path& path, const Action& action) {
  requireFile(path);
  return inFile(path, [&] {
    require(std::filesystem::is_regular_file(path), "must be a regular file to be read in parts");
    std::ifstream stream(path, std::ios::binary);
    return action(stream, openArray(stream, static_cast<int64_t>(std::filesystem::file_size(path))));
  });
}

std::string encodeStrings(const Tensor& tensor) {
  std::vector<std::string> items = tensor.toVector<std::string>();
  int64_t width = 4;
  for (std::string& item : items) {
    item = utf8ToUtf32(item);
    width = std::max<int64_t>(width, std::ssize(item));
  }
  std::string bytes = encodeNpyHeader(DataType::String, width, tensor.shape());
  for (const std::string& item : items) bytes.append(item).append(width - item.size(), '\0');
  return bytes;
}

}  // namespace

Tensor readNpy(const std::filesystem::path& path) {
  // A pipe has no size to check the header against.
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown)) return decodeNpy(readFile(path), path.string());
  return withFile(path, readAll);
}

Shape readNpyShape(const std::filesystem::path& path) {
  return withFile(path, [](std::istream&, const NpyHeader& header) { return header.shape; });
}

Tensor readNpyRows(const std::filesystem::path& path, int64_t first, int64_t count) {
  return withFile(path, [&](std::istream& stream, const NpyHeader& header) {
    Shape shape = header.shape;
    require(!shape.empty() && first >= 0 && count >= 0 && count <= shape[0] - first, "shape ", shape, " does not have ",
            count, " rows from row ", first);
    shape[0] = count;
    Tensor result = empty(shape, header.dtype, header.order);
    // The rows are one run of the file in C order, and a run in each column in Fortran order.
    const int64_t width = AroundAxis(shape, 0).inner;
    const int64_t step = header.order == Order::C ? width : 1;
    for (int64_t run = 0; run * step * count < result.size(); ++run) {
      stream.seekg(header.start + (run * header.shape[0] + first) * step * header.itemBytes);
      readElements(stream, header, result, run * step * count, step * count);
    }
    return result;
  });
}

Tensor decodeNpy(std::string_view bytes, std::string_view source) {
  MemoryBuffer buffer(bytes);
  std::istream stream(&buffer);
  return inFile(source, [&] { return readAll(stream, openArray(stream, std::ssize(bytes))); });
}

std::string encodeNpy(const Tensor& tensor) {
  Tensor values = tensor.eval();
  if (values.dtype() == DataType::String) return encodeStrings(values);
  if (values.dtype() == DataType::BFloat16) values = values.castTo(DataType::Float32);
  values = values.contiguous();
  const int64_t itemBytes = sizeOf(values.dtype());
  std::string bytes = encodeNpyHeader(values.dtype(), itemBytes, values.shape());
  if (values.size() > 0) bytes.append(static_cast<const char*>(values.rawData()), values.size() * itemBytes);
  return bytes;
}

void writeNpy(const std::filesystem::path& path, const Tensor& tensor) { writeFile(path, encodeNpy(tensor)); }

std::map<std::string, Tensor> readNpz(const std::filesystem::path& path) {
  const ZipReader archive(path);
  std::map<std::string, Tensor> arrays;
  for (const std::string& name : archive.names()) {
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) continue;
    arrays[name.substr(0, name.size() - 4)] = inFile(path, [&] { return decodeNpy(archive.read(name), name); });
  }
  if (arrays.empty() && !archive.names().empty()) throw InputError({path}, "is a zip archive without any npy file");
  return arrays;
}

void writeNpz(const std::filesystem::path& path, const std::map<std::string, Tensor>& arrays) {
  std::vector<std::pair<std::string, std::string>> entries;
  entries.reserve(arrays.size());
  for (const auto& [name, tensor] : arrays) entries.emplace_back(name + ".npy", encodeNpy(tensor));
  writeZip(path, entries);
}

}  // namespace dl4cpp::nd
