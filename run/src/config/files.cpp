#include "config/files.h"

#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "dl4cpp/run/folder.h"
#include "dl4cpp/run/model.h"

namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = size_t{1} << 16U;
constexpr size_t kSampleBytes = 4096;

void add(uint32_t& checksum, std::string_view bytes) {
  checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void addFile(uint32_t& checksum, const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string chunk(kChunkBytes, '\0');
  while (stream.read(chunk.data(), kChunkBytes).gcount() > 0)
    add(checksum, {chunk.data(), static_cast<size_t>(stream.gcount())});
}

void addFolder(uint32_t& checksum, const fs::path& folder, int64_t version) {
  std::set<fs::path> files;
  const auto options = fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, options), end; entry != end; entry.increment(unreadable)) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (hidden || (entry->is_directory(unreadable) && holdsRun(*entry))) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(unreadable) && entry->path().extension() != ".yaml") {
      files.insert(*entry);
    }
  }
  for (const fs::path& file : files) {
    add(checksum, str(file.lexically_relative(folder), '/', fs::file_size(file), '/'));
    if (version > 1) {
      addFile(checksum, file);
      continue;
    }
    std::string start(kSampleBytes, '\0');
    std::ifstream(file, std::ios::binary).read(start.data(), kSampleBytes);
    add(checksum, start);
  }
}

}  // namespace

std::vector<fs::path> filesOf(const std::vector<std::shared_ptr<const data::Source>>& sources) {
  std::vector<fs::path> paths;
  for (const auto& source : sources) {
    if (source) std::ranges::copy(source->paths(), std::back_inserter(paths));
  }
  return paths;
}

uint32_t checksumOf(const fs::path& path) {
  uint32_t checksum = 0;
  if (fs::is_regular_file(path)) addFile(checksum, path);
  if (fs::is_directory(path)) addFolder(checksum, path, 2);
  return checksum;
}

uint32_t checksumOfFiles(const Config& config, int64_t version) {
  std::vector<fs::path> paths = filesOf({config.data->train, config.data->validation});
  if (config.model.pretrained) paths.push_back(Model::fileOf(config.model.pretrained->from));
  uint32_t checksum = 0;
  for (const fs::path& path : paths) {
    if (fs::is_regular_file(path)) addFile(checksum, path);
    if (fs::is_directory(path)) addFolder(checksum, path, version);
  }
  return checksum;
}

}  // namespace dl4cpp::run
