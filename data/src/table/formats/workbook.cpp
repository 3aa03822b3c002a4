#include "table/formats/workbook.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <map>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/core/internal/zip.h"
#include "table/formats/converted.h"
#include "table/formats/xml.h"

// The names below are those of ECMA-376, Part 1, section 18.
namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// This bounds each part once it is unpacked, and the sheet as CSV.
constexpr size_t kMaxBytes = size_t{512} << 20;
// These two are Excel's own limits.
constexpr int64_t kMaxRows = 1 << 20;
constexpr int64_t kMaxColumns = 1 << 14;
constexpr int64_t kSecondsPerDay = 86'400;
/// This is the serial number of the year 10000.
constexpr double kEndOfDates = 2'958'466;

template <class Number>
Number numberOr(std::string_view text, Number otherwise) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

std::string padded(int64_t number, size_t digits) {
  const std::string text = str(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

/// What a number format says of the meaning of a number.
struct Format {
  /// Takes the number of a built-in format.
  explicit Format(int64_t id)
      : time((id >= 18 && id <= 22) || id == 45 || id == 47),
        date((id >= 14 && id <= 17) || id == 22 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58)) {}

  explicit Format(std::string_view code) {
    std::string letters;
    for (size_t i = 0; i < code.size(); ++i) {
      const char c = code[i];
      if (code.substr(i).starts_with("[h")) return;  // A duration stays a number of days.
      if (c == '\\' || c == '_' || c == '*') ++i;
      if (c == '"' || c == '[') i = std::min(code.size(), code.find(c == '[' ? ']' : c, i + 1));
      letters += c;
    }
    time = letters.find_first_of("hsHS") != std::string::npos;
    date = letters.find_first_of(time ? "ydYD" : "ymdYMD") != std::string::npos;
    if (code.find_first_not_of('0') == std::string_view::npos) digits = std::min<size_t>(code.size(), 32);
  }

  bool time = false;
  bool date = false;
  size_t digits = 0;  ///< Zeros pad a code, such as a postcode, to this length.
};

/// Gathers the runs of a string, without the readings that Japanese text may have above it.
struct RichText {
  void add(const XmlTag& tag) {
    if (tag.name == "rPh") phonetic = tag.starts("rPh");
    if (tag.ends("t") && !phonetic) text += tag.text;
  }

  /// A carriage return is saved as `_x000D_`, since XML would drop it.
  std::string take() {
    for (size_t at = 0; (at = text.find("_x000D_", at)) != std::string::npos;) text.replace(at, 7, "\r");
    return std::exchange(text, {});
  }

  std::string text;
  bool phonetic = false;
};

class Workbook {
 public:
  explicit Workbook(const fs::path& path) : path_(path), archive_(path) {
    read("xl/_rels/workbook.xml.rels", [&](const XmlTag& tag) {
      if (!tag.starts("Relationship")) return;
      const std::string part = (fs::path("/xl") / tag["Target"]).lexically_normal().string().substr(1);
      parts_[std::string(tag["Id"])] = part;
      if (tag["Type"].ends_with("/sharedStrings")) readStrings(part);
      if (tag["Type"].ends_with("/styles")) readStyles(part);
    });
  }

  void convert(const std::optional<std::string>& sheet, TemporaryFile& csv) {
    readSheet(partOf(sheet));
    for (Row& row : rows_) {
      row.text.append(std::max<int64_t>(0, width_ - 1 - row.commas), ',') += '\n';
      csv.append(std::as_bytes(std::span(row.text)));
      row.text = std::string();
    }
  }

 private:
  struct Row {
    std::string text;
    int64_t commas = 0;
  };

  void read(const std::string& part, const std::function<void(const XmlTag&)>& visit) const {
    readXml(archive_.read(part, kMaxBytes), {path_}, visit);
  }

  void readStrings(const std::string& part) {
    RichText item;
    read(part, [&](const XmlTag& tag) {
      item.add(tag);
      if (tag.ends("si")) strings_.push_back(item.take());
    });
  }

  void readStyles(const std::string& part) {
    std::map<int64_t, Format> own;
    bool ofCells = false;
    read(part, [&](const XmlTag& tag) {
      const int64_t id = numberOr<int64_t>(tag["numFmtId"], 0);
      if (tag.name == "cellXfs") ofCells = tag.starts("cellXfs");
      if (tag.starts("numFmt")) own.emplace(id, Format(tag["formatCode"]));
      if (tag.starts("xf") && ofCells) formats_.push_back(own.contains(id) ? own.at(id) : Format(id));
    });
  }

  std::string partOf(const std::optional<std::string>& sheet) {
    std::vector<std::string> names;
    std::optional<std::string> found;
    read("xl/workbook.xml", [&](const XmlTag& tag) {
      if (tag.starts("workbookPr")) from1904_ = tag["date1904"] == "1" || tag["date1904"] == "true";
      if (!tag.starts("sheet")) return;
      names.emplace_back(tag["name"]);
      const bool wanted = sheet ? names.back() == *sheet : tag["state"].empty() || tag["state"] == "visible";
      if (wanted && !found) found = parts_[std::string(tag["id"])];
    });
    if (found) return *found;
    throw InputError({.file = path_, .name = "sheet"},
                     sheet ? str("there is no sheet ", quote(*sheet), ", but only ", join(names), '.')
                           : "the workbook shows no sheet.");
  }

  /// Days count from the end of 1899, and include a 29 February 1900, or else from 1904.
  std::string dateText(double serial, const Format& format) const {
    using namespace std::chrono;
    const int64_t total = std::llround(serial * kSecondsPerDay);
    const int64_t clock = total % kSecondsPerDay;
    std::string time = str(padded(clock / 3600, 2), ':', padded(clock / 60 % 60, 2), ':', padded(clock % 60, 2));
    if (!format.date && serial < 1) return time;
    const sys_days start = from1904_ ? 1904y / January / 1 : 1899y / December / (serial < 61 ? 31 : 30);
    const year_month_day day = start + days(total / kSecondsPerDay);
    return str(static_cast<int>(day.year()), '-', padded(static_cast<unsigned>(day.month()), 2), '-',
               padded(static_cast<unsigned>(day.day()), 2), format.time || clock != 0 ? ' ' + time : "");
  }

  std::string cellText(const std::string& value, std::string_view type, size_t style, const Place& place) const {
    if (type == "b") return value == "1" ? "TRUE" : "FALSE";
    if (type == "s") {
      const size_t index = numberOr(value, strings_.size());
      if (index >= strings_.size()) throw InputError(place, "the workbook is damaged: this cell's text is missing.");
      return strings_[index];
    }
    const double number = numberOr<double>(value, NAN);
    if ((!type.empty() && type != "n") || !std::isfinite(number)) return value;
    const Format format = style < formats_.size() ? formats_[style] : Format(0);
    if ((format.date || format.time) && number >= 0 && number < kEndOfDates) return dateText(number, format);
    if (number != std::floor(number) || std::abs(number) >= 1e18) return str(number);
    return padded(std::llround(number), number < 0 ? 0 : format.digits);
  }

  void put(int64_t line, int64_t column, const std::string& text) {
    if (text.empty()) return;
    if (line > std::ssize(rows_)) rows_.resize(line);
    Row& row = rows_[line - 1];
    if (!row.text.empty() && column <= row.commas + 1) {
      throw InputError({path_, line, column}, "the workbook is damaged: its cells are out of order.");
    }
    row.text.append(column - 1 - std::exchange(row.commas, column - 1), ',');
    appendCell(row.text, text);
    width_ = std::max(width_, column);
    bytes_ += text.size();
    if (bytes_ + rows_.size() * width_ <= kMaxBytes) return;
    throw InputError({path_}, str("the sheet would take over ", byteSize(kMaxBytes), ". Save the table as CSV."));
  }

  void readSheet(const std::string& part) {
    int64_t line = 0;
    int64_t column = 0;
    std::string type;
    size_t style = 0;
    bool formula = false;
    RichText value;
    read(part, [&](const XmlTag& tag) {
      if (tag.starts("row")) {
        line = numberOr(tag["r"], line + 1);
        column = 0;
      } else if (tag.starts("c")) {
        const std::string_view letters = tag["r"].substr(0, std::min<size_t>(4, tag["r"].find_first_of("123456789")));
        column = letters.empty() ? column + 1 : 0;
        for (const char letter : letters) column = 26 * column + letter - 'A' + 1;
        type = tag["t"];
        style = numberOr<size_t>(tag["s"], 0);
        formula = false;
        value.take();
      } else if (tag.ends("f")) {
        formula = true;
      } else if (tag.ends("v")) {
        value.text = tag.text;
      } else if (!tag.ends("c")) {
        value.add(tag);
      } else if (formula && value.text.empty() && type != "str") {
        throw InputError({path_, line, column},
                         "this formula was saved without its value. Open the workbook in a spreadsheet, and save it.");
      } else if (!value.text.empty()) {
        put(line, column, cellText(value.take(), type, style, {path_, line, column}));
      }
      if (tag.name == "row" ? line < 1 || line > kMaxRows
                            : tag.name == "c" && (line < 1 || column < 1 || column > kMaxColumns)) {
        throw InputError({path_}, "the workbook is damaged: a cell lies outside the sheet.");
      }
    });
  }

  fs::path path_;
  ZipReader archive_;
  std::map<std::string, std::string> parts_;  ///< These go by the identifier of their relationship.
  std::vector<std::string> strings_;
  std::vector<Format> formats_;  ///< These go by the number of a style.
  bool from1904_ = false;

  std::vector<Row> rows_;
  int64_t width_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

void convertWorkbook(const fs::path& path, const std::optional<std::string>& sheet, TemporaryFile& csv) {
  Workbook(path).convert(sheet, csv);
}

}  // namespace dl4cpp::data
