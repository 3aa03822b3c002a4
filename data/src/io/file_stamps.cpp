#include "io/file_stamps.h"

#include <sys/stat.h>

#include "dl4cpp/core/error.h"

namespace dl4cpp::data {

FileStamps::Stamp FileStamps::stampOf(const std::filesystem::path& file) {
  struct stat status = {};
  if (::stat(file.c_str(), &status) != 0) return {};
  return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void FileStamps::add(const std::filesystem::path& file) { files_.emplace_back(file, stampOf(file)); }

void FileStamps::check() const {
  for (const auto& [file, stamp] : files_) {
    if (stampOf(file) != stamp) throw IoError({file}, "the file was changed or replaced while it was being streamed.");
  }
}

}  // namespace dl4cpp::data
