#include "io/text_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/data/metadata.h"

namespace dl4cpp::data {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kBlockBytes = 1 << 16;
constexpr char32_t kReplacement = 0xfffd;

/// Bytes 0x80 to 0x9f; the others are their own code points.
constexpr std::array<char16_t, 32> kWindows1252 = {0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021,
                                                   0x2c6,  0x2030, 0x160,  0x2039, 0x152,  0x8d,   0x17d,  0x8f,
                                                   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                                   0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};

void appendUtf8(std::string& text, char32_t code) {
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> kLead = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLead[following] | (code >> (6 * following)));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

size_t asciiLength(std::string_view text) {
  size_t length = 0;
  for (uint64_t word = 0; length + sizeof word <= text.size(); length += sizeof word) {
    std::memcpy(&word, text.data() + length, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (length < text.size() && static_cast<uint8_t>(text[length]) < 0x80) ++length;
  return length;
}

int64_t lineOfZeroByte(const std::filesystem::path& path) {
  InputFile file(path);
  for (int64_t line = 1;;) {
    const std::string block = file.read(kBlockBytes);
    const auto zero = std::ranges::find(block, '\0');
    line += std::count(block.begin(), zero, '\n');
    if (zero != block.end() || block.empty()) return line;
  }
}

}  // namespace

size_t characterLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(text[i]); };
  if (byte(0) < 0x80) return 1;
  const size_t length = byte(0) < 0xc2 ? 0 : byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : byte(0) < 0xf5 ? 4 : 0;
  if (length == 0 || length > text.size()) return 0;
  // The second byte's range rules out overlong forms, surrogates and code points past U+10FFFF.
  const uint8_t low = byte(0) == 0xe0 ? 0xa0 : byte(0) == 0xf0 ? 0x90 : 0x80;
  const uint8_t high = byte(0) == 0xed ? 0x9f : byte(0) == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < low || byte(1) > high) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

TextFile::TextFile(const std::filesystem::path& path, std::optional<Encoding> encoding)
    : file_(path), encoding_(encoding) {}

bool TextFile::read(std::string& text) {
  if (ended_) return false;
  const size_t kept = undecoded_.size();
  undecoded_.resize(kept + kBlockBytes);
  undecoded_.resize(kept + file_.read(undecoded_.data() + kept, kBlockBytes));
  ended_ = undecoded_.size() < kept + kBlockBytes;
  if (!std::exchange(started_, true)) detectEncoding();
  if (ended_ && undecoded_.ends_with("\n\x1a")) undecoded_.pop_back();  // DOS's end-of-file mark

  const size_t start = text.size();
  const bool wide = encoding_ == Encoding::Utf16Le || encoding_ == Encoding::Utf16Be;
  undecoded_.erase(0, wide ? decodeUtf16(text) : decodeBytes(text));
  if (text.find('\0', start) != std::string::npos) {
    throw InputError(str(file_.path(), wide ? "" : str(':', lineOfZeroByte(file_.path())),
                         ": there is a zero byte, so this is not a text file, or it is damaged."));
  }
  unifyLineEnds(text, start);
  return true;
}

void TextFile::detectEncoding() {
  if (undecoded_.starts_with("PK\3\4") || undecoded_.starts_with("\xd0\xcf\x11\xe0")) {
    throw UnsupportedError(str(file_.path(), ": this is a workbook or an archive, not text. Save the table as CSV."));
  }
  if (undecoded_.starts_with("\xff\xfe\0\0"sv) || undecoded_.starts_with("\0\0\xfe\xff"sv)) {
    throw UnsupportedError(str(file_.path(), ": UTF-32 is not supported. Save the file as UTF-8."));
  }
  for (const auto& [mark, encoding] : {std::pair{"\xef\xbb\xbf"sv, Encoding::Utf8},
                                       {"\xff\xfe"sv, Encoding::Utf16Le},
                                       {"\xfe\xff"sv, Encoding::Utf16Be}}) {
    while (undecoded_.starts_with(mark)) {
      undecoded_.erase(0, mark.size());
      encoding_ = encoding;
    }
  }
  if (encoding_) return;
  // Without a mark, UTF-16 shows as zeros in every other byte.
  std::array<size_t, 2> zeros{};
  const size_t sample = std::min<size_t>(undecoded_.size(), 512);
  for (size_t i = 0; i < sample; ++i) zeros[i % 2] += undecoded_[i] == '\0' ? 1 : 0;
  encoding_ = zeros[1] > sample / 4 ? Encoding::Utf16Le : zeros[0] > sample / 4 ? Encoding::Utf16Be : Encoding::Utf8;
}

size_t TextFile::decodeBytes(std::string& text) const {
  std::string_view rest = undecoded_;
  while (!rest.empty()) {
    size_t length = asciiLength(rest);
    if (length == 0 && rest.size() < 4 && !ended_) break;  // The character may go on in the next block.
    if (length == 0 && encoding_ == Encoding::Utf8) length = characterLength(rest);
    if (length > 0) {
      text += rest.substr(0, length);
    } else {
      const auto byte = static_cast<uint8_t>(rest[0]);
      appendUtf8(text, byte < 0xa0 ? kWindows1252[byte - 0x80] : byte);
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return undecoded_.size() - rest.size();
}

size_t TextFile::decodeUtf16(std::string& text) const {
  const size_t high = encoding_ == Encoding::Utf16Le ? 1 : 0;
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<uint8_t>(undecoded_[at + high]) << 8 | static_cast<uint8_t>(undecoded_[at + 1 - high]);
  };
  size_t at = 0;
  for (; at + (ended_ ? 2 : 4) <= undecoded_.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 4 <= undecoded_.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    appendUtf8(text, (code & 0x1ff800) == 0xd800 ? kReplacement : code);
  }
  return at;
}

void TextFile::unifyLineEnds(std::string& text, size_t start) {
  if (text.size() == start) return;
  size_t from = start + (afterReturn_ && text[start] == '\n' ? 1 : 0);
  afterReturn_ = text.back() == '\r';
  size_t to = start;
  while (from < text.size()) {
    const size_t stop = std::min(text.find('\r', from), text.size());
    if (to != from) std::memmove(&text[to], &text[from], stop - from);
    to += stop - from;
    if (stop == text.size()) break;
    from = stop + (text[stop + 1] == '\n' ? 2 : 1);
    text[to++] = '\n';
  }
  text.resize(to);
}

std::vector<std::string> readLines(const std::filesystem::path& file, const std::vector<int64_t>& lines) {
  std::map<int64_t, std::string> found;
  for (const int64_t line : lines) found[line];

  TextFile input(file);
  std::string block;
  int64_t line = 1;
  for (; !found.empty() && line <= found.rbegin()->first && input.read(block); block.clear()) {
    for (std::string_view rest = block; !rest.empty(); ++line) {
      const size_t end = rest.find('\n');
      if (const auto wanted = found.find(line); wanted != found.end()) wanted->second += rest.substr(0, end);
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
    }
  }
  std::vector<std::string> texts(lines.size());
  std::ranges::transform(lines, texts.begin(), [&](int64_t wanted) { return found[wanted]; });
  return texts;
}

}  // namespace dl4cpp::data
