#include "outputs.h"

#include <algorithm>

#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/run/folder.h"

namespace dl4cpp::cli {

namespace fs = std::filesystem;

void requireHarmless(const fs::path& output, const std::vector<fs::path>& inputs) {
  if (!fs::is_regular_file(output)) return;
  const fs::path target = fs::canonical(output);
  for (const fs::path& input : inputs) {
    if (!fs::is_regular_file(input) && !fs::is_directory(input)) continue;
    const fs::path place = fs::canonical(input);
    if (std::ranges::mismatch(place, target).in1 != place.end()) continue;
    throw InputError(str("writing ", output, " would replace ", place == target ? "" : "a file in ", "the input ",
                         input, ". Choose another name."));
  }
  if (run::isRunFile(target)) {
    throw InputError(str("writing ", output, " would replace a file of a training run. Choose another name."));
  }
}

bool isStandardOutput(const fs::path& output) {
  return output.empty() || output == "/dev/stdout" || output == "/dev/fd/1" || output == "/proc/self/fd/1";
}

}  // namespace dl4cpp::cli
