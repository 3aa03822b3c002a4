#include "io/temporary_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::data {
namespace {

std::filesystem::path temporaryFolder() {
  const char* stated = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): the library never sets a variable.
  if (stated != nullptr && *stated != '\0') return stated;
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

}  // namespace

TemporaryFile::TemporaryFile() : folder_(temporaryFolder()) {
  std::string name = folder_ / "dl4cpp-XXXXXX";
  descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail();
  ::unlink(name.c_str());
}

TemporaryFile::~TemporaryFile() { ::close(descriptor_); }

void TemporaryFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t done = ::write(descriptor_, bytes.data(), bytes.size());
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) fail();
    bytes = bytes.subspan(done);
    size_ += done;
  }
}

void TemporaryFile::read(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) fail();
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void TemporaryFile::fail() const {
  throw IoError({folder_}, str("cannot keep a temporary copy of the streamed examples, which shuffling needs: ",
                               std::generic_category().message(errno),
                               ". Set TMPDIR to a folder with room, or `shuffle: false`."));
}

}  // namespace dl4cpp::data
