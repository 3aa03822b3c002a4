#include "table/formats/converted.h"

#include <dlfcn.h>

#include "dl4cpp/core/internal/zip.h"
#include "io/files.h"
#include "io/input_file.h"
#include "table/formats/json_lines.h"
#include "table/formats/plugin.h"

namespace dl4cpp::data {
namespace {

namespace fs = std::filesystem;

/// A workbook is read into memory whole.
constexpr size_t kMaxWorkbookBytes = size_t{512} << 20;

/// The plug-ins lie beside this library, and stay loaded.
ConvertTable* pluginFor(const fs::path& table, const std::string& name) {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&pluginFor), &self);
  const fs::path file = fs::path(self.dli_fname).replace_filename(str("libdl4cpp_", name, ".so"));
  void* plugin = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (void* convert = plugin != nullptr ? ::dlsym(plugin, "dl4cppConvertTable") : nullptr) {
    return reinterpret_cast<ConvertTable*>(convert);
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  throw UnsupportedError(
      {table}, str("the plug-in for this format cannot be loaded (", ::dlerror(), "). Save the table as CSV."));
}

bool isParquet(const fs::path& path) { return InputFile(path).read(5) == "PAR1\x15"; }

/// This also verifies the checksums, so that the plug-in gets no damaged bytes.
void requireSmallWorkbook(const fs::path& path) {
  const ZipReader archive(path);
  size_t left = kMaxWorkbookBytes;
  for (const std::string& name : archive.names()) {
    if (name.ends_with(".xml")) left -= archive.read(name, left).size();
  }
}

}  // namespace

bool isBinaryTable(const fs::path& path) { return isParquet(path) || isWorkbook(path); }

std::shared_ptr<const ConvertedTable> convertTable(const fs::path& path, const CsvDialect& dialect) {
  const bool parquet = isParquet(path);
  const bool workbook = isWorkbook(path);
  if (dialect.sheet && !workbook) throw InputError({.file = path, .name = "sheet"}, "only a workbook has sheets.");
  if (!parquet && !workbook && !isJsonLines(path, dialect.encoding)) return nullptr;

  const auto table = std::make_shared<ConvertedTable>();
  table->hasSchema = !workbook;
  if (!parquet && !workbook) {
    convertJsonLines(path, dialect.encoding, table->csv);
    return table;
  }
  if (InputFile(path).read(2) == "PK") requireSmallWorkbook(path);
  std::string error;
  pluginFor(path, parquet ? "parquet" : "excel")(fs::absolute(path).c_str(), dialect.sheet.value_or("").c_str(),
                                                 table->csv.path().c_str(), error);
  if (!error.empty()) throw InputError({path}, error);
  return table;
}

}  // namespace dl4cpp::data
