#include "dl4cpp/nd/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/zip.h"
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

constexpr char32_t kLastCodePoint = 0x10ffff;

std::string utf32ToUtf8(std::string_view bytes) {
  std::string text;
  for (size_t i = 0; i < bytes.size(); i += 4) {
    char32_t point = 0;
    std::memcpy(&point, &bytes[i], 4);
    require(point <= kLastCodePoint, "holds text that is not Unicode");
    const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | point >> (6 * more));
    for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) text += static_cast<char>(0x80 | (point >> shift & 0x3f));
  }
  return text;
}

std::string utf8ToUtf32(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size();) {
    const auto first = static_cast<uint8_t>(text[i++]);
    const int ones = std::countl_one(first);
    char32_t point = first & 0x7f >> ones;
    bool isValid = ones != 1 && ones <= 4;
    for (int part = 1; isValid && part < ones; ++part) {
      isValid = i < text.size() && (text[i] & 0xc0) == 0x80;
      if (isValid) point = point << 6 | (text[i++] & 0x3f);
    }
    require(isValid && point <= kLastCodePoint, "npy: string ", quote(text), " is not UTF-8");
    bytes.append(reinterpret_cast<const char*>(&point), 4);
  }
  return bytes;
}

void readElements(std::istream& stream, const NpyHeader& header, char* target, int64_t bytes) {
  if (bytes > 0 && !stream.read(target, bytes)) throw InputError("cannot be read to its end");
  const int64_t word = header.dtype != DataType::String ? header.itemBytes : header.isUtf32 ? 4 : 1;
  for (int64_t i = 0; header.isSwapped && i < bytes; i += word) std::reverse(target + i, target + i + word);
  for (int64_t i = 0; header.dtype == DataType::Bool && i < bytes; ++i) target[i] = static_cast<char>(target[i] != 0);
}

Tensor readArray(std::istream& stream, const std::function<int64_t()>& bytesLeft) {
  const NpyHeader header = readNpyHeader(stream);
  const int64_t count = elementCount(header.shape);
  const int64_t present = bytesLeft() / header.itemBytes;
  require(count <= present, "is cut short: shape ", header.shape, " has ", count, " elements, but ", present,
          " follow the header");
  Tensor result = empty(header.shape, header.dtype, header.order);
  if (header.dtype != DataType::String) {
    readElements(stream, header, static_cast<char*>(result.rawData()), count * header.itemBytes);
    return result;
  }
  for (std::string& text : elementsOf<std::string>(result)) {
    text.resize(header.itemBytes);
    readElements(stream, header, text.data(), header.itemBytes);
    if (header.isUtf32) text = utf32ToUtf8(text);
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return result;
}

Tensor readNamed(std::istream& stream, std::string_view source, const std::function<int64_t()>& bytesLeft) {
  try {
    return readArray(stream, bytesLeft);
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(str(source, ": ", error.what()));
  } catch (const InputError& error) {
    throw InputError(str(source, ": ", error.what()));
  }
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
  requireFile(path);
  // A pipe has no size to check the header against.
  if (!std::filesystem::is_regular_file(path)) return decodeNpy(readFile(path), path.string());
  std::ifstream stream(path, std::ios::binary);
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path));
  return readNamed(stream, path.string(), [&] { return size - static_cast<int64_t>(stream.tellg()); });
}

Tensor decodeNpy(std::string_view bytes, std::string_view source) {
  MemoryBuffer buffer(bytes);
  std::istream stream(&buffer);
  return readNamed(stream, source, [&] { return buffer.in_avail(); });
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
    arrays[name.substr(0, name.size() - 4)] = decodeNpy(archive.read(name), str(path, ": ", name));
  }
  require(!arrays.empty() || archive.names().empty(), path, ": is a zip archive without any npy file");
  return arrays;
}

void writeNpz(const std::filesystem::path& path, const std::map<std::string, Tensor>& arrays) {
  std::vector<std::pair<std::string, std::string>> entries;
  entries.reserve(arrays.size());
  for (const auto& [name, tensor] : arrays) entries.emplace_back(name + ".npy", encodeNpy(tensor));
  writeZip(path, entries);
}

}  // namespace dl4cpp::nd
