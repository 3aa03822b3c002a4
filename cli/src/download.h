#pragma once

#include "console.h"
#include "dl4cpp/run/config.h"

namespace dl4cpp::cli {

/// Fetches a model that is named `hf:OWNER/NAME` into the cache. Nothing else in the program uses the network.
void fetch(const std::filesystem::path& model, Console& console);
/// Does so for the model that a config starts from, and returns the config.
run::Config withModelFetched(run::Config config, Console& console);

}  // namespace dl4cpp::cli
