#include "io/input_file.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::data {
namespace {

constexpr unsigned kBufferBytes = 1 << 16;
constexpr int64_t kMaxBytesAtOnce = 1 << 22;

/// Past the first bytes, gzip data may expand this much. Deflate reaches 1032 only on one byte repeated.
constexpr int64_t kFreelyExpandedBytes = 1 << 24;
constexpr double kMaxExpansion = 400;

[[noreturn]] void failToRead(const std::filesystem::path& path) {
  throw IoError({path}, str("cannot be read: ", std::generic_category().message(errno), "."));
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : path_(path), file_(nullptr, gzclose) {
  requireFile(path);
  if (!is_regular_file(path)) throw InputError({path}, "data are read more than once, so this must be a file.");
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) failToRead(path);
  gzbuffer(file_.get(), kBufferBytes);
}

int64_t InputFile::read(void* bytes, int64_t count) {
  int64_t done = 0;
  while (done < count) {
    const int got = gzread(file_.get(), static_cast<char*>(bytes) + done, std::min(count - done, kMaxBytesAtOnce));
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) failToRead(path_);
    if (status != Z_OK) throw InputError({path_}, "the gzip data are damaged or cut short.");
    if (got <= 0) break;
    done += got;
    if (gztell(file_.get()) > kFreelyExpandedBytes && expansion() > kMaxExpansion) {
      throw UnsupportedError({path_}, str("the gzip data expand more than ", kMaxExpansion,
                                          " times. If that is as it should be, unpack the file first."));
    }
  }
  return done;
}

std::string InputFile::read(int64_t count) {
  std::string bytes(count, '\0');
  bytes.resize(read(bytes.data(), count));
  return bytes;
}

bool InputFile::isCompressed() const { return gzdirect(file_.get()) == 0; }

double InputFile::expansion() const {
  return static_cast<double>(gztell(file_.get())) / std::max(1.0, static_cast<double>(gzoffset(file_.get())));
}

}  // namespace dl4cpp::data
