#include "commands/commands.h"
#include "outputs.h"

namespace dl4cpp::cli {

void ConvertCommand::run(Console& console) const {
  requireHarmless(out, model.files());
  const run::Model opened = model.open();
  (dtype.empty() ? opened : opened.convertDataType(nd::parseDataType(dtype))).save(out);
  console.note(str("Wrote ", out));
}

}  // namespace dl4cpp::cli
