#include "commands/commands.h"

namespace dl4cpp::cli {

void GenerateCommand::run(Console& console) const {
  const run::Model opened = model.open();
  run::GenerateOptions streaming = options;
  // The prompt is shown only once it has been accepted.
  streaming.onText = [&, pending = prompt](std::string_view text) mutable {
    console.print(str(std::exchange(pending, ""), text), /*exact=*/true);
  };
  run::generate(opened, prompt, streaming);
  console.print("\n");
}

}  // namespace dl4cpp::cli
