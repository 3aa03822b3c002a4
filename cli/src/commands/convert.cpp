#include "commands/commands.h"
#include "outputs.h"

namespace dl4cpp::cli {

void ConvertCommand::run(Console& console) const {
  requireHarmless(out, model.files());
  const auto wanted = dtype.empty() ? std::nullopt : std::optional(nd::parseDataType(dtype));
  const run::Model opened = model.open();
  (wanted ? opened.convertDataType(*wanted) : opened).save(out);
  console.note(str("Wrote ", out));
}

}  // namespace dl4cpp::cli
