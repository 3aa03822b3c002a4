#include "dl4cpp/core/internal/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <numeric>
#include <utility>

#include "dl4cpp/core/text.h"

namespace dl4cpp {
namespace {

using namespace std::string_view_literals;
using Pair = std::pair<std::string_view, std::string_view>;

constexpr const char* kUtf8 = "UTF-8";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
constexpr std::array<Pair, 5> kMarks = {{{kByteOrderMark, kUtf8},
                                         {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                         {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                         {"\xFF\xFE", "UTF-16LE"},
                                         {"\xFE\xFF", "UTF-16BE"}}};
constexpr std::array<Pair, 4> kAliases = {
    {{"utf8", kUtf8}, {"utf16le", "UTF-16LE"}, {"utf16be", "UTF-16BE"}, {"latin1", "WINDOWS-1252"}}};

std::string iconvName(const std::string& name) {
  const auto* alias = std::ranges::find(kAliases, name, &Pair::first);
  return alias == kAliases.end() ? name : std::string(alias->second);
}

const Pair* markOf(std::string_view bytes) {
  const auto* mark = std::ranges::find_if(kMarks, [&](const Pair& pair) { return bytes.starts_with(pair.first); });
  return mark == kMarks.end() ? nullptr : mark;
}

bool isAscii(std::string_view bytes) {
  return (std::reduce(bytes.begin(), bytes.end(), char{0}, std::bit_or<char>()) & 0x80) == 0;
}

/// An iconv descriptor.
class Converter {
 public:
  Converter(const std::string& from, const std::string& to) {
    // To iconv, an empty name is the locale's encoding, and a suffix such as //IGNORE hides invalid bytes.
    const bool plain = !from.empty() && from.find('/') == std::string::npos;
    if (plain) handle_ = iconv_open(iconvName(to).c_str(), iconvName(from).c_str());
    if (plain && reinterpret_cast<intptr_t>(handle_) != -1) return;
    throw InputError({.name = "encoding"}, str("unknown encoding ", quote(from), ". Use a name that iconv knows, ",
                                               "such as utf-8, windows-1252, windows-1251, shift_jis or gbk."));
  }
  ~Converter() { iconv_close(handle_); }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;

  /// Appends what it can of `bytes` to `output`, and leaves the rest in `bytes`. Returns 0, EILSEQ if the rest starts
  /// with invalid bytes, or EINVAL if it is an unfinished character.
  int convert(std::string_view& bytes, std::string& output, bool last) {
    char* input = const_cast<char*>(bytes.data());
    size_t left = bytes.size();
    int status = left == 0 ? 0 : call(&input, &left, output);
    // Some encodings hold a letter back until they know that no accent follows.
    if (status == 0 && last) status = call(nullptr, nullptr, output);
    bytes.remove_prefix(bytes.size() - left);
    return status;
  }

 private:
  int call(char** input, size_t* left, std::string& output) {
    for (;;) {
      std::array<char, 1 << 14> buffer;
      char* end = buffer.data();
      size_t space = buffer.size();
      const int status = iconv(handle_, input, left, &end, &space) == static_cast<size_t>(-1) ? errno : 0;
      output.append(buffer.data(), end);
      if (status != E2BIG) return status;
    }
  }

  iconv_t handle_ = nullptr;
};

}  // namespace

std::optional<std::string> markedEncoding(std::string_view bytes) {
  const Pair* mark = markOf(bytes);
  return mark == nullptr ? std::nullopt : std::optional<std::string>(mark->second);
}

std::optional<std::string> transcode(std::string_view bytes, const std::string& from, const std::string& to) {
  std::string output;
  if (Converter(from, to).convert(bytes, output, /*last=*/true) != 0) return std::nullopt;
  return output;
}

struct Decoder::State {
  void start(std::string_view bytes) {
    const Pair* mark = markOf(bytes);
    if (!encoding) encoding = mark == nullptr ? kUtf8 : mark->second;
    converter.emplace(*encoding, kUtf8);
    isUtf8 = iconvName(*encoding) == kUtf8;
    if (mark == nullptr) return;
    const std::optional<std::string> decoded = transcode(mark->first, *encoding, kUtf8);
    if (decoded == "" || decoded == kByteOrderMark) return;
    throw InputError({.line = 1, .name = "encoding"}, str("the file starts with the byte order mark of ", mark->second,
                                                          ", but `encoding` says ", *encoding, ". Leave it out."));
  }

  std::optional<std::string> encoding;
  std::optional<Converter> converter;
  std::string unfinished;
  bool isUtf8 = false;
};

Decoder::Decoder(std::optional<std::string> encoding) : state_(std::make_unique<State>()) {
  state_->encoding = std::move(encoding);
}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

bool Decoder::decode(std::string_view bytes, std::string& text, bool last) {
  State& state = *state_;
  const bool first = !state.converter;
  if (first) state.start(bytes);
  if (state.isUtf8 && state.unfinished.empty() && isAscii(bytes)) {  // Most of a table is, and iconv is slow to copy.
    text += bytes;
    return true;
  }
  const size_t start = text.size();
  std::string_view rest = state.unfinished += bytes;
  const int status = state.converter->convert(rest, text, last);
  state.unfinished.erase(0, state.unfinished.size() - rest.size());
  while (first && std::string_view(text).substr(start).starts_with(kByteOrderMark)) {
    text.erase(start, kByteOrderMark.size());
  }
  return status == 0 || (status == EINVAL && !last);
}

const std::string& Decoder::encoding() const { return state_->encoding.value(); }

std::string decodeText(std::string_view bytes, const std::filesystem::path& file) {
  Decoder decoder;
  std::string text;
  if (decoder.decode(bytes, text, /*last=*/true)) return text;
  throw InputError({file, 1 + std::ranges::count(text, '\n')},
                   str("this line is not valid ", decoder.encoding(), ". Save the file as UTF-8."));
}

}  // namespace dl4cpp
