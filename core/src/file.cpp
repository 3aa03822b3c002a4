#include "dl4cpp/core/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/internal/encoding.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = size_t{1} << 16;
constexpr size_t kMaxNeighbours = 1000;

std::string lastCause() { return std::generic_category().message(errno); }

/// An open file. Failures name `shown`, which differs from the path for a temporary file.
class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags, const char* verb, const fs::path& shown)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)), failure_(str("cannot ", verb, ' ', shown, ": ")) {
    check(number_);
  }
  ~Descriptor() { ::close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  std::string read(size_t maxBytes) const {
    std::string content;
    while (content.size() < maxBytes) {
      const size_t start = content.size();
      content.resize(start + std::min(kChunkBytes, maxBytes - start));
      const ssize_t count = ::read(number_, content.data() + start, content.size() - start);
      content.resize(start + check(count));
      if (count == 0) break;
    }
    return content;
  }

  void write(std::string_view content) const {
    while (!content.empty()) content.remove_prefix(check(::write(number_, content.data(), content.size())));
  }

  /// Some file systems cannot sync a folder, and say EINVAL.
  void sync() const {
    if (::fsync(number_) != 0 && errno != EINVAL) check(-1);
  }

 private:
  /// An interrupted call moved no bytes.
  size_t check(ssize_t result) const {
    if (result < 0 && errno != EINTR) throw IoError(failure_ + lastCause() + '.');
    return std::max<ssize_t>(result, 0);
  }

  int number_;
  std::string failure_;
};

fs::path folderOf(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

/// ` Did you mean "iris.csv"?`, or nothing.
std::string similarNeighbour(const fs::path& file) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator it(folderOf(file), error), end; !error && it != end; it.increment(error)) {
    if (it->path().filename() != file.filename()) names.push_back(it->path().filename().string());
    if (names.size() == kMaxNeighbours) break;
  }
  const std::string message = unknownName("file", file.filename().string(), names);
  const size_t start = message.rfind(" Did you mean");
  return start == std::string::npos ? "" : message.substr(start);
}

}  // namespace

void requireFile(const fs::path& file) {
  if (::access(file.c_str(), R_OK) != 0) {
    if (errno == ENOENT) throw InputError({file}, str("no such file.", similarNeighbour(file)));
    throw InputError({file}, str(lastCause(), '.'));
  }
  if (fs::is_directory(file)) throw InputError({file}, "expected a file, but this is a folder.");
}

std::string readFile(const fs::path& file, size_t maxBytes) {
  requireFile(file);
  if (!fs::is_regular_file(file) || fs::file_size(file) <= maxBytes) {
    // A pipe has no size, so it is read one byte past the limit.
    std::string content = readFileStart(file, std::max(maxBytes, maxBytes + 1));
    if (content.size() <= maxBytes) return content;
  }
  throw InputError({file}, str("longer than the limit of ", maxBytes, " bytes."));
}

std::string readFileStart(const fs::path& file, size_t bytes) {
  requireFile(file);
  return Descriptor(file, O_RDONLY, "read", file).read(bytes);
}

bool startsAsText(const fs::path& file) {
  const std::string start = readFileStart(file, 256);
  return markedEncoding(start) || start.find('\0') == std::string::npos;
}

void writeFile(const fs::path& file, std::string_view content) {
  writeFileWith(file, [&](const fs::path& temporary) {
    Descriptor(temporary, O_WRONLY | O_CREAT | O_TRUNC, "write", file).write(content);
  });
}

void writeFileWith(const fs::path& file, const std::function<void(const fs::path&)>& write) {
  std::error_code error;
  const fs::file_status old = fs::status(file, error);
  if (fs::is_directory(old) || !file.has_filename()) throw InputError(str("cannot write ", file, ": it is a folder."));
  if (fs::is_other(old)) {  // A pipe or a device must not be replaced.
    write(file);
    return;
  }

  static std::atomic<int> serial = 0;
  const fs::path target = fs::exists(old) ? fs::canonical(file) : file;
  const fs::path folder = folderOf(target);
  const fs::path temporary = folder / str('.', target.filename(), '.', ::getpid(), '-', serial++, ".partial");
  try {
    fs::create_directories(folder);
    write(temporary);
    Descriptor(temporary, O_RDONLY, "write", file).sync();
    if (fs::exists(old)) fs::permissions(temporary, old.permissions(), error);
    fs::rename(temporary, target);
  } catch (const fs::filesystem_error& failure) {
    fs::remove(temporary, error);
    throw IoError(str("cannot write ", file, ": ", failure.code().message(), '.'));
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
  Descriptor(folder, O_RDONLY | O_DIRECTORY, "write", file).sync();
}

}  // namespace dl4cpp
