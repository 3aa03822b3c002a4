#include "table/formats/converted.h"

#include "dl4cpp/core/internal/plugin.h"
#include "dl4cpp/core/internal/zip.h"
#include "io/files.h"
#include "io/input_file.h"
#include "table/formats/json_lines.h"
#include "table/formats/plugin.h"
#include "table/formats/workbook.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

bool isParquet(const fs::path& path) { return InputFile(path).read(5) == "PAR1\x15"; }

bool isXlsx(const fs::path& workbook) {
  return InputFile(workbook).read(2) == "PK" && ZipReader(workbook).contains("xl/workbook.xml");
}

}  // namespace

void appendCell(std::string& row, std::string_view text) {
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) {
    row += text;
    return;
  }
  row += '"';
  for (const char c : text) row.append(c == '"' ? 2 : 1, c);
  row += '"';
}

bool isBinaryTable(const fs::path& path) { return isParquet(path) || isWorkbook(path); }

std::shared_ptr<const ConvertedTable> convertTable(const fs::path& path, const CsvDialect& dialect) {
  const bool parquet = isParquet(path);
  const bool workbook = isWorkbook(path);
  if (dialect.sheet && !workbook) throw InputError({.file = path, .name = "sheet"}, "only a workbook has sheets.");
  if (!parquet && !workbook && !isJsonLines(path, dialect.encoding)) return nullptr;

  const auto table = std::make_shared<ConvertedTable>();
  table->hasSchema = !workbook;
  if (parquet) {
    std::string error;
    auto* convert = reinterpret_cast<ConvertTable*>(loadPlugin("parquet", str("Save ", path, " as CSV.")));
    convert(fs::absolute(path).c_str(), table->csv.path().c_str(), error);
    if (!error.empty()) throw InputError({path}, error);
  } else if (!workbook) {
    convertJsonLines(path, dialect.encoding, table->csv);
  } else if (isXlsx(path)) {
    convertWorkbook(path, dialect.sheet, table->csv);
  } else {
    throw UnsupportedError({path}, "this workbook is xls, xlsb or ods, or has a password. Save it as xlsx or CSV.");
  }
  return table;
}

}  // namespace dl4cpp::data
