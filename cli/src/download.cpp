#include "download.h"

#include "dl4cpp/core/internal/plugin.h"
#include "transfer.h"

namespace dl4cpp::cli {

void fetch(const std::filesystem::path& model, Console& console) {
  const auto get = [&](const run::HttpRequest& request) {
    void* entry = loadPlugin("curl", "Install libcurl, or fetch the model otherwise and give its folder.");
    return reinterpret_cast<MakeRequest*>(entry)(request, console);
  };
  run::download(model, get, console);
}

run::Config withModelFetched(run::Config config, Console& console) {
  if (config.model.pretrained) fetch(config.model.pretrained->from, console);
  return config;
}

}  // namespace dl4cpp::cli
