#include "table/formats/json_lines.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "dl4cpp/core/node.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "table/formats/converted.h"
#include "table/read/csv_reader.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBytesAtOnce = 1 << 16;
/// Each row has a cell for every key, so a file whose lines all have other keys would grow with the square of its size.
constexpr size_t kMaxKeys = 1 << 14;

class Lines {
 public:
  Lines(const fs::path& path, const std::optional<std::string>& encoding) : path_(path), file_(path, encoding) {}

  /// The line is valid until the next call.
  std::optional<std::string_view> next() {
    ++number;
    size_t end = buffer_.find('\n', start_);
    for (bool more = true; end == std::string::npos && more;) {
      buffer_.erase(0, std::exchange(start_, 0));
      const size_t searched = buffer_.size();
      if (searched > kMaxRowBytes) {
        throw UnsupportedError({path_, number}, str("the line is longer than ", kMaxRowBytes >> 20, " MB."));
      }
      more = file_.read(buffer_);
      end = buffer_.find('\n', searched);
    }
    if (start_ >= buffer_.size()) return std::nullopt;
    end = std::min(end, buffer_.size());
    const std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
    start_ = std::min(end + 1, buffer_.size());
    return trim(line);
  }

  int64_t number = 0;

 private:
  fs::path path_;
  TextFile file_;
  std::string buffer_;
  size_t start_ = 0;
};

std::string cellOf(const Node& value) {
  if (value.isNull()) return {};
  if (value.isScalar()) return value.asString();
  std::vector<std::string> items;
  for (const Node& item : value.items()) items.push_back(item.isScalar() ? item.asString() : toJsonLine(item));
  return join(items, "|");
}

/// Turns lines into rows, and numbers the columns as they first appear.
class Flattener {
 public:
  /// Returns a cell for each key so far.
  std::vector<std::string> cellsOf(std::string_view line, const Place& place) {
    std::vector<std::string> cells(names.size());
    if (line.empty()) return cells;
    try {
      const Node object = parseJson(line);
      if (!object.isMap()) throw InputError("the line is not a JSON object.");
      add(object, "", cells);
    } catch (const InputError& error) {
      throw InputError({place.file, place.line, error.place().column}, error.message());
    }
    return cells;
  }

  std::vector<std::string> names;

 private:
  void add(const Node& object, const std::string& prefix, std::vector<std::string>& cells) {
    for (const Node& entry : object.entries()) {
      if (entry.isMap()) {
        add(entry, str(prefix, entry.key(), '.'), cells);
        continue;
      }
      const auto [column, isNew] = columns_.try_emplace(prefix + entry.key(), names.size());
      if (isNew) names.push_back(column->first);
      if (names.size() > kMaxKeys) throw InputError(str("the lines have more than ", kMaxKeys, " different keys."));
      cells.resize(names.size());
      cells[column->second] = cellOf(entry);
    }
  }

  std::unordered_map<std::string, size_t> columns_;
};

void appendRow(std::string& text, const std::vector<std::string>& cells) {
  const size_t start = text.size();
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i > 0) text += ',';
    appendCell(text, cells[i]);
  }
  std::replace(text.begin() + static_cast<int64_t>(start), text.end(), '\0', ' ');
  text += '\n';
}

}  // namespace

bool isJsonLines(const fs::path& path, const std::optional<std::string>& encoding) {
  // Other files are told from their bytes, since they need not be text at all.
  if (InputFile(path).read(64).find('{') == std::string::npos) return false;
  try {
    Lines lines(path, encoding);
    std::optional<std::string_view> line = lines.next();
    while (line && line->empty()) line = lines.next();
    return line && line->starts_with('{') && line->ends_with('}') && line->find("\":") != std::string_view::npos;
  } catch (const InputError&) {
    return false;
  }
}

void convertJsonLines(const fs::path& path, const std::optional<std::string>& encoding, TemporaryFile& csv) {
  Flattener flattener;
  for (Lines lines(path, encoding); const auto line = lines.next();) flattener.cellsOf(*line, {path, lines.number});

  std::string text;
  appendRow(text, flattener.names);
  for (Lines lines(path, encoding); const auto line = lines.next();) {
    appendRow(text, line->empty() ? std::vector<std::string>() : flattener.cellsOf(*line, {path, lines.number}));
    if (text.size() >= kBytesAtOnce) csv.append(std::as_bytes(std::span<const char>(std::exchange(text, {}))));
  }
  csv.append(std::as_bytes(std::span(text)));
}

}  // namespace dl4cpp::data
