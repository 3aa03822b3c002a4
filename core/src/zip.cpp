#include "dl4cpp/core/internal/zip.h"

#include <zip.h>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/memory.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp {
namespace {

std::string describe(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

}  // namespace

ZipReader::ZipReader(const std::filesystem::path& path) : path_(path) {
  requireFile(path);
  int code = 0;
  zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (archive == nullptr) {
    throw InputError({path}, str("is not a zip archive, or is damaged or cut short (", describe(code), ")"));
  }
  archive_ = std::shared_ptr<zip_t>(archive, zip_discard);
  for (int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
    const char* name = zip_get_name(archive, i, 0);
    if (name == nullptr) throw InputError({path}, str("entry ", i, " is damaged (", zip_strerror(archive), ")"));
    if (!std::string_view(name).ends_with('/')) names_.emplace_back(name);
  }
}

bool ZipReader::contains(std::string_view name) const {
  // libzip has a hash table, where a search of the names would make reading many entries quadratic.
  return !name.ends_with('/') && name.find('\0') == std::string_view::npos &&
         zip_name_locate(static_cast<zip_t*>(archive_.get()), std::string(name).c_str(), 0) >= 0;
}

std::string ZipReader::read(std::string_view name, size_t maxBytes) const {
  if (!contains(name)) throw InputError({path_}, unknownName("entry", name, names_));
  const auto unreadable = [&](std::string_view cause) {
    return InputError({path_}, str("entry ", quote(name), " cannot be read (", cause, ")"));
  };
  auto* archive = static_cast<zip_t*>(archive_.get());
  const std::string entry(name);
  zip_stat_t claimed;
  if (zip_stat(archive, entry.c_str(), 0, &claimed) != 0) throw unreadable(zip_strerror(archive));
  if (claimed.size > maxBytes) throw unreadable(str("its ", claimed.size, " bytes are over the limit of ", maxBytes));
  // Whoever reads the bytes goes on to make something of their size from them.
  if (claimed.size > static_cast<uint64_t>(memoryLimit()) / 2) {
    throw unreadable(str("its ", claimed.size, " bytes are over half of the memory that this process has"));
  }
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(archive, entry.c_str(), 0), zip_fclose);
  if (!file) throw unreadable(zip_strerror(archive));

  // Reading on to the end is what makes libzip compare the checksum.
  std::string bytes;
  bytes.reserve(claimed.size);  // Pages that are never written take no memory.
  std::string chunk(size_t{1} << 16, '\0');
  while (const int64_t count = zip_fread(file.get(), chunk.data(), chunk.size())) {
    if (count < 0) throw unreadable(zip_file_strerror(file.get()));
    if (bytes.size() + count > claimed.size) throw unreadable("it is longer than the archive says");
    bytes.append(chunk, 0, count);
  }
  return bytes;
}

void writeZip(const std::filesystem::path& path, const std::vector<std::pair<std::string, std::string>>& entries) {
  // libzip writes no file for an archive without entries, which is just an end record.
  if (entries.empty()) return writeFile(path, "PK\5\6" + std::string(18, '\0'));

  writeFileWith(path, [&](const std::filesystem::path& temporary) {
    const auto failure = [&](std::string_view cause) {
      return IoError({path}, str("cannot be written (", cause, ")"));
    };
    int code = 0;
    std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open(temporary.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code),
                                                     zip_discard);
    if (!archive) throw failure(describe(code));
    for (const auto& [name, bytes] : entries) {
      zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
      const int64_t index = source == nullptr ? -1 : zip_file_add(archive.get(), name.c_str(), source, 0);
      if (index < 0) zip_source_free(source);
      if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0) {
        throw failure(str("entry ", quote(name), ": ", zip_strerror(archive.get())));
      }
    }
    zip_t* closing = archive.release();
    if (zip_close(closing) != 0) {
      archive.reset(closing);
      throw failure(zip_strerror(closing));
    }
  });
}

}  // namespace dl4cpp
