#include "commands/commands.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/run/starter_config.h"
#include "outputs.h"

namespace dl4cpp::cli {

void InitCommand::run(Console& console) const {
  const std::filesystem::path file = isStandardOutput(out) ? "" : out;
  if (std::filesystem::is_regular_file(file)) {
    throw InputError(str(file, " exists already. Remove it, or choose another --out."));
  }
  const std::string yaml = run::starterConfig(data, {label, encoding, file, &console});
  if (file.empty()) return console.print(yaml, /*exact=*/true);
  writeFile(file, yaml);
  console.note(str("Wrote ", file, ". Next: dl4cpp train ", file));
}

}  // namespace dl4cpp::cli
