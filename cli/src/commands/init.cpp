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
  run::StarterOptions options{label, encoding, file, &console, ignore, known, {}, horizon, sheet, from};
  fetch(from, console);
  if (!task.empty() && task != "forecast") options.task = fromNode<data::Task>(task);
  if (task == "forecast") options.horizon = horizon.value_or(1);
  const std::string yaml = run::starterConfig(data, options);
  if (file.empty()) return console.print(yaml, /*exact=*/true);
  writeFile(file, yaml);
  console.note(str("Wrote ", file, ". Next: dl4cpp train ", file));
}

}  // namespace dl4cpp::cli
