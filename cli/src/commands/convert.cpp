#include "commands/commands.h"
#include "model/model.h"
#include "outputs.h"

namespace dl4cpp::cli {

void ConvertCommand::run(Console& console) const {
  requireHarmless(out, {modelFileOf(model)});
  const auto wanted = dtype.empty() ? std::nullopt : std::optional(nd::parseDataType(dtype));
  openModel(model)->save(out, wanted);
  console.note(str("Wrote ", out));
}

}  // namespace dl4cpp::cli
