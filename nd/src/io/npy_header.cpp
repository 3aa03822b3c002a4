#include "io/npy_header.h"

#include <bit>
#include <charconv>
#include <set>

#include "dl4cpp/nd/op.h"

namespace dl4cpp::nd {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxHeaderBytes = size_t{1} << 20;
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

/// Returns NumPy's letter for a family of dtypes.
char kindOf(DataType dtype) {
  if (dtype == DataType::String) return 'U';
  return isFloating(dtype) ? 'f' : isUnsigned(dtype) ? 'u' : isInteger(dtype) ? 'i' : 'b';
}

/// Reads the parts of a Python literal.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { check(take(token), quote(token)); }

  std::string_view text() {
    const char mark = take("\"") ? '"' : '\'';
    if (mark == '\'') expect("'");
    const size_t end = rest_.find(mark);
    check(end != std::string_view::npos, "a closing quote");
    const std::string_view content = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return content;
  }

  int64_t number() {
    take("");
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    check(error == std::errc(), "a size that fits 64 bits");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // As Python 2 wrote it.
    return value;
  }

  /// Calls `item` for each of the comma-separated items between `open` and `close`.
  template <class Item>
  void items(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!take(close)) {
      item();
      if (!take(",")) return expect(close);
    }
  }

 private:
  void check(bool found, std::string_view wanted) const {
    require(found, "the header is damaged: expected ", wanted, " at ", quote(rest_.substr(0, 20)));
  }

  std::string_view rest_;
};

/// Reads a type such as `<f4`.
void parseDescr(std::string_view descr, NpyHeader& header) {
  std::string_view code = descr;
  if (code.find_first_of("<>|=") == 0) {
    header.isSwapped = code[0] != kNativeOrder && (code[0] == '<' || code[0] == '>');
    code.remove_prefix(1);
  }
  if (code.starts_with('O')) {
    throw UnsupportedError("holds pickled Python objects. Convert the array with astype before saving it.");
  }
  uint32_t size = 0;
  const char* end = code.data() + code.size();
  if (code.size() > 1 && std::from_chars(code.data() + 1, end, size).ptr == end) {
    using enum DataType;
    header.isUtf32 = code[0] == 'U';
    header.itemBytes = int64_t{size} * (header.isUtf32 ? 4 : 1);
    header.dtype = String;
    if ((code[0] == 'U' || code[0] == 'S') && size > 0) return;
    for (const DataType dtype :
         {Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64}) {
      header.dtype = dtype;
      if (kindOf(dtype) == code[0] && sizeOf(dtype) == size) return;
    }
  }
  throw UnsupportedError(str("NumPy's dtype ", quote(descr),
                             " is not supported. Use bool, an integer, float16, float32, float64 or text."));
}

NpyHeader parseHeader(std::string_view text) {
  NpyHeader header;
  Scanner scanner(text);
  std::set<std::string_view> keys;
  scanner.items("{", "}", [&] {
    const std::string_view key = scanner.text();
    require(keys.insert(key).second, "the header has the key ", quote(key), " twice");
    scanner.expect(":");
    if (key == "descr") {
      if (scanner.take("[")) throw UnsupportedError("holds a structured array. Save each field as its own array.");
      parseDescr(scanner.text(), header);
    } else if (key == "fortran_order") {
      header.order = scanner.take("True") ? Order::F : Order::C;
      if (header.order == Order::C) scanner.expect("False");
    } else {
      require(key == "shape", "the header has the unknown key ", quote(key));
      scanner.items("(", ")", [&] { header.shape.push_back(scanner.number()); });
    }
  });
  require(keys.size() == 3, "the header must have descr, fortran_order and shape");
  require(std::ssize(header.shape) <= kMaxRank, "rank ", header.shape.size(), " is over the limit of ", kMaxRank);
  return header;
}

std::string readBytes(std::istream& stream, size_t count) {
  std::string bytes(count, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(count));
  require(stream.good(), "is cut short within its npy header");
  return bytes;
}

}  // namespace

NpyHeader readNpyHeader(std::istream& stream) {
  std::string magic(kMagic.size(), '\0');
  stream.read(magic.data(), std::ssize(kMagic));
  require(!magic.starts_with("PK"), "is a zip archive, such as an npz file, and not an npy file");
  require(magic == kMagic, "is not an npy file, as numpy.save writes");
  const int version = static_cast<uint8_t>(readBytes(stream, 2)[0]);
  if (version < 1 || version > 3) throw UnsupportedError(str("npy version ", version, " is not supported"));
  const std::string field = readBytes(stream, version == 1 ? 2 : 4);
  size_t length = 0;
  for (size_t i = field.size(); i-- > 0;) length = length << 8 | static_cast<uint8_t>(field[i]);
  require(length <= kMaxHeaderBytes, "a header of ", length, " bytes is over the limit of ", kMaxHeaderBytes);
  NpyHeader header = parseHeader(readBytes(stream, length));
  header.start = static_cast<int64_t>(kMagic.size() + 2 + field.size() + length);
  return header;
}

std::string encodeNpyHeader(DataType dtype, int64_t itemBytes, const Shape& shape) {
  const std::string sizes = str(shape);
  std::string text = str("{'descr': '", itemBytes == 1 ? '|' : kNativeOrder, kindOf(dtype),
                         dtype == DataType::String ? itemBytes / 4 : itemBytes, "', 'fortran_order': False, 'shape': (",
                         sizes.substr(1, sizes.size() - 2), shape.size() == 1 ? "," : "", "), }");
  // The elements start at a multiple of 64 bytes.
  text.append(63 - (kMagic.size() + 4 + text.size()) % 64, ' ');
  text += '\n';
  return str(kMagic, '\1', '\0', static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256), text);
}

}  // namespace dl4cpp::nd
