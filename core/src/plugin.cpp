#include "dl4cpp/core/internal/plugin.h"

#include <dlfcn.h>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"

namespace dl4cpp {
namespace {

/// It is found as the library loads, since the loader's path may be relative to a working folder that changes.
const std::filesystem::path kPluginFolder = [] {
  Dl_info self{};
  ::dladdr(&kPluginFolder, &self);
  std::error_code ignored;
  return std::filesystem::canonical(self.dli_fname, ignored).replace_filename("dl4cpp");
}();

}  // namespace

void* loadPlugin(std::string_view name, std::string_view remedy, PluginScope scope) {
  const std::filesystem::path file = kPluginFolder / str("libdl4cpp_", name, ".so");
  void* plugin = ::dlopen(file.c_str(), RTLD_NOW | (scope == PluginScope::Global ? RTLD_GLOBAL : RTLD_LOCAL));
  if (void* entry = plugin != nullptr ? ::dlsym(plugin, "dl4cppPlugin") : nullptr) return entry;
  const char* cause = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps the message for each thread.
  throw UnsupportedError(str("the ", name, " plug-in cannot be loaded (", cause, "). ", remedy));
}

}  // namespace dl4cpp
