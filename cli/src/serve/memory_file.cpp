#include "serve/memory_file.h"

#include <sys/mman.h>

#include <cerrno>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp::cli {

MemoryFile::MemoryFile(std::string_view bytes, std::string name)
    : file_(::fdopen(::memfd_create("dl4cpp", MFD_CLOEXEC), "w"), std::fclose), name_(std::move(name)) {
  if (!file_ || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0)
    throw IoError({name_}, str("there is no room for this: ", std::generic_category().message(errno), '.'));
  path_ = str("/proc/self/fd/", ::fileno(file_.get()));
}

std::string MemoryFile::renamedIn(std::string message) const {
  // A path that was made relative to the root lacks its first slash.
  for (const std::string& own : {path_, path_.substr(1)}) {
    for (size_t at = 0; (at = message.find(own, at)) != std::string::npos; at += name_.size())
      message.replace(at, own.size(), name_);
  }
  return message;
}

}  // namespace dl4cpp::cli
