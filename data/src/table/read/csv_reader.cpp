#include "table/read/csv_reader.h"

#include <algorithm>

#include "dl4cpp/core/text.h"
#include "io/unicode.h"

namespace dl4cpp::data {
namespace {

constexpr auto kNotFound = std::string_view::npos;

bool isVisibleAscii(char c) { return static_cast<signed char>(c) > ' '; }

std::string_view trimmed(std::string_view text) {
  return text.empty() || (isVisibleAscii(text.front()) && isVisibleAscii(text.back())) ? text : trim(text);
}

[[noreturn]] void refuseLength(const std::filesystem::path& path, int64_t line) {
  throw UnsupportedError(
      {path, line}, str("the row is longer than ", kMaxRowBytes >> 20, " MB. Look for a quote that is never closed."));
}

[[noreturn]] void refuseWidth(const std::filesystem::path& path, int64_t line) {
  throw UnsupportedError({path, line}, str("the row has more than ", kMaxColumns, " cells."));
}

}  // namespace

CsvReader::CsvReader(const TableFile& file, char delimiter)
    : path_(file.path),
      file_(file.converted ? file.converted->csv.path() : file.path, file.encoding),
      countsRows_(file.converted != nullptr),
      delimiter_(delimiter),
      nextLine_(file.converted && file.converted->hasSchema ? 0 : 1) {
  while (nextLine_ < file.firstLine && !(ended_ && position_ >= buffer_.size())) {
    if (!countsRows_) {
      passLine(endOfLine());
    } else if (!next(/*emptyToo=*/true)) {
      break;
    }
  }
}

bool CsvReader::next(bool emptyToo) {
  while (true) {
    const size_t end = endOfLine();
    if (position_ >= buffer_.size()) return false;
    line_ = nextLine_;
    if (end - position_ > kMaxRowBytes) refuseLength(path_, line_);
    const std::string_view line(buffer_.data() + position_, end - position_);
    const bool quoted = line.find('"') != kNotFound;
    if (delimiter_ != ' ' && !quoted) {
      splitPlain(line);
      passLine(end);
    } else {
      while (!splitQuoted()) refill();
    }
    if (!isEmpty() || emptyToo) return true;
  }
}

bool CsvReader::isEmpty() const { return std::ranges::all_of(cells_, &std::string_view::empty); }

bool CsvReader::refill() {
  if (ended_) return false;
  buffer_.erase(0, position_);
  position_ = 0;
  if (buffer_.size() > kMaxRowBytes) refuseLength(path_, nextLine_);
  // Doubling keeps the rereading of a long row linear.
  const size_t wanted = std::min(2 * buffer_.size(), kMaxRowBytes) + 1;
  while (!ended_ && buffer_.size() < wanted) ended_ = !file_.read(buffer_);
  return true;
}

size_t CsvReader::endOfLine() {
  size_t end = buffer_.find('\n', position_);
  while (end == kNotFound && refill()) end = buffer_.find('\n', position_);
  return std::min(end, buffer_.size());
}

void CsvReader::passLine(size_t end) {
  position_ = std::min(end + 1, buffer_.size());
  ++nextLine_;
}

inline void CsvReader::addCell(std::string_view text) {
  if (cells_.size() == kMaxColumns) [[unlikely]]
    refuseWidth(path_, line_);
  cells_.push_back(trimmed(text));
}

void CsvReader::splitPlain(std::string_view line) {
  cells_.clear();
  const char delimiter = delimiter_;
  const char* start = line.data();
  const char* const end = start + line.size();
  for (const char* at = start; at != end; ++at) {
    if (*at != delimiter) continue;
    addCell({start, at});
    start = at + 1;
  }
  addCell({start, end});
}

bool CsvReader::splitQuoted() {
  cells_.clear();
  unescaped_.clear();
  const std::string_view text = std::string_view(buffer_).substr(position_);
  const bool runs = delimiter_ == ' ';
  const auto endsCell = [&](char c) { return c == delimiter_ || c == '\n' || (runs && c == '\t'); };
  size_t at = 0;
  const auto skipSpaces = [&] {
    while (at < text.size() && (text[at] == ' ' || (text[at] == '\t' && delimiter_ != '\t'))) ++at;
  };

  for (bool more = true; more;) {
    skipSpaces();
    if (text.substr(at).starts_with("=\"")) ++at;  // This tells a spreadsheet that a cell is text.
    if (at < text.size() && text[at] == '"') {
      const size_t start = ++at;
      bool escapes = false;
      while ((at = text.find('"', at)) != kNotFound && text.substr(at).starts_with("\"\"")) {
        escapes = true;
        at += 2;
      }
      if (at == kNotFound && !ended_) return false;
      if (at == kNotFound) fail("the quote that opens this cell is never closed.");
      std::string_view cell = text.substr(start, at++ - start);
      if (escapes) {
        std::string& plain = unescaped_.emplace_back();
        for (size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) plain += cell[i];
        cell = plain;
      }
      if (!runs) skipSpaces();
      if (at < text.size() && !endsCell(text[at])) {
        fail("text follows the closing quote. Inside a quoted cell, write a quote as two quotes.");
      }
      addCell(cell);
    } else {
      const size_t start = at;
      while (at < text.size() && !endsCell(text[at])) ++at;
      addCell(text.substr(start, at - start));
    }
    if (runs) skipSpaces();
    if (at == text.size() && !ended_) return false;
    more = at < text.size() && text[at] != '\n';
    if (at < text.size() && !(runs && more)) ++at;
  }
  nextLine_ += countsRows_ ? 1 : std::ranges::count(text.substr(0, at), '\n');
  position_ += at;
  return true;
}

void CsvReader::fail(std::string_view message) {
  const int64_t column = std::ssize(cells_) + 1;
  passLine(endOfLine());
  throw QuoteError({path_, line_, column}, std::string(message));
}

}  // namespace dl4cpp::data
