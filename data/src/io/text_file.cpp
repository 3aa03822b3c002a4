#include "io/text_file.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/data/metadata.h"

namespace dl4cpp::data {
namespace {

constexpr int64_t kBlockBytes = 1 << 16;

/// The library's search for a byte is several times as fast as a loop over all of them.
int64_t countLineEnds(std::string_view text) {
  int64_t count = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

/// Returns how many bytes at the start are whole 8-byte words that are all ASCII, or with `ascii` false, that are not.
size_t runLength(std::string_view bytes, bool ascii) {
  size_t length = 0;
  for (uint64_t word = 0; length + sizeof word <= bytes.size(); length += sizeof word) {
    std::memcpy(&word, bytes.data() + length, sizeof word);
    if (((word & 0x8080808080808080) == 0) != ascii) break;
  }
  return length;
}

/// A decoder copies ASCII several times as fast as it converts, but only if that is all that it is given. Most of a
/// table is ASCII, so this gives it those runs apart. A decoder takes a stream in pieces of any size.
bool decodeByRuns(Decoder& decoder, std::string_view bytes, std::string& text, bool last) {
  for (bool ascii = true; bytes.size() >= sizeof(uint64_t); ascii = !ascii) {
    const size_t length = runLength(bytes, ascii);
    if (length > 0 && !decoder.decode(bytes.substr(0, length), text, false)) return false;
    bytes.remove_prefix(length);
  }
  return decoder.decode(bytes, text, last);
}

}  // namespace

TextDecoder::TextDecoder(std::filesystem::path file, std::optional<std::string> encoding)
    : file_(std::move(file)), decoder_(inFile(file_, [&] { return Decoder(std::move(encoding)); })) {}

void TextDecoder::decode(std::string_view bytes, std::string& text, bool last) {
  const size_t start = text.size();
  const bool valid = inFile(file_, [&] { return decodeByRuns(decoder_, bytes, text, last); });
  unifyLineEnds(text, start);
  const std::string_view added = std::string_view(text).substr(start);
  const size_t zero = added.find('\0');
  line_ += countLineEnds(added.substr(0, zero));
  if (zero != std::string_view::npos) {
    throw InputError({file_, line_, 0, "encoding"},
                     "there is a zero byte, so this is not a text file, or it is damaged. If it is UTF-16 without a "
                     "byte order mark, set `encoding` to utf16le or utf16be.");
  }
  if (!valid) {
    throw InputError({file_, line_, 0, "encoding"},
                     str("this line is not valid ", decoder_.encoding(), ". Set `encoding` to the one that the file ",
                         "was saved in, such as windows-1252, windows-1251 or shift_jis."));
  }
}

void TextDecoder::unifyLineEnds(std::string& text, size_t start) {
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

TextFile::TextFile(const std::filesystem::path& path, std::optional<std::string> encoding)
    : file_(path), decoder_(path, std::move(encoding)) {}

bool TextFile::read(std::string& text) {
  if (ended_) return false;
  block_.resize(kBlockBytes);
  block_.resize(file_.read(block_.data(), kBlockBytes));
  ended_ = std::ssize(block_) < kBlockBytes;
  if (!std::exchange(started_, true) && (block_.starts_with("PK\3\4") || block_.starts_with("\xd0\xcf\x11\xe0"))) {
    throw UnsupportedError({file_.path()}, "this is an archive, not text. Unpack it.");
  }
  decoder_.decode(block_, text, ended_);
  if (ended_ && text.ends_with("\n\x1a")) text.pop_back();  // DOS programs end a file with this mark.
  return true;
}

std::optional<std::string> inheritedEncoding(const std::filesystem::path& path,
                                             const std::optional<std::string>& trained) {
  if (!trained) return std::nullopt;
  InputFile file(path);
  std::string block = file.read(kBlockBytes);
  if (markedEncoding(block)) return std::nullopt;
  Decoder utf8;
  for (std::string text;; text.clear(), block = file.read(kBlockBytes)) {
    // UTF-16 of ASCII letters is valid UTF-8 too, but shows by its zeros.
    if (!utf8.decode(block, text, block.empty()) || text.find('\0') != std::string::npos) return trained;
    if (block.empty()) return std::nullopt;
  }
}

std::vector<std::string> readLines(const std::filesystem::path& file, const std::vector<int64_t>& lines,
                                   const std::optional<std::string>& encoding) {
  std::map<int64_t, std::string> found;
  for (const int64_t line : lines) found[line];

  TextFile input(file, inheritedEncoding(file, encoding));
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
