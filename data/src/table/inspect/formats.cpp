#include "table/inspect/formats.h"

#include <algorithm>
#include <array>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"
#include "io/input_file.h"
#include "io/unicode.h"

namespace dl4cpp::data {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kBytesToTell = 1 << 14;

struct Magic {
  std::string_view start;
  const char* format;
};

constexpr std::array<Magic, 16> kMagics{{
    {"ARROW1\0"sv, "an Arrow or Feather file"},
    {"FEA1\0"sv, "a Feather file"},
    {"Obj\1", "an Avro file"},
    {"SQLite format 3\0"sv, "an SQLite database"},
    {"\x80\4\x95", "a Python pickle"},
    {"\x80\5\x95", "a Python pickle"},
    {"X\n\0\0\0"sv, "an R data file"},
    {"RDX3\n", "an R data file"},
    {"$FL2", "an SPSS file"},
    {"<stata_dta>", "a Stata file"},
    {"MATLAB 5.0 MAT-file", "a MATLAB file"},
    {"%PDF-", "a PDF document"},
    {"BZh91AY&SY", "compressed with bzip2"},
    {"\xfd\x37zXZ", "compressed with xz"},
    {"\x28\xb5\x2f\xfd", "compressed with Zstandard"},
    {"7z\xbc\xaf", "a 7-Zip archive"},
}};

/// Returns null for text that may be a table.
const char* formatOfText(std::string_view text) {
  const std::string start = folded(text.substr(0, 64));
  if (start.starts_with("{\"") || start.starts_with("[{\"") || start.starts_with("[[")) return "JSON";
  if (start.starts_with("<?xml")) return "XML";
  if (start.starts_with("<!doctypehtml") || start.starts_with("<html") || start.starts_with("<table")) return "HTML";
  if (start.starts_with("versionhttps://git-lfs")) return "a Git LFS pointer in place of the data";
  for (text = trim(text); text.starts_with('%');) text = trim(text.substr(std::min(text.find('\n'), text.size())));
  return folded(text.substr(0, 9)) == "@relation" ? "an ARFF file" : nullptr;
}

}  // namespace

void requireDelimitedText(const std::filesystem::path& path) {
  const std::string start = InputFile(path).read(kBytesToTell);
  const auto* magic = std::ranges::find_if(kMagics, [&](const Magic& known) { return start.starts_with(known.start); });
  if (const char* format = magic != kMagics.end() ? magic->format : formatOfText(start)) {
    throw UnsupportedError(
        {path}, str("this is ", format, ", which dl4cpp does not read. Save the table as CSV, JSON Lines or Parquet."));
  }
}

}  // namespace dl4cpp::data
