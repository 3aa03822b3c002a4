#include "commands/commands.h"
#include "model/model.h"

namespace dl4cpp::cli {

void ConvertCommand::run(Console& console) const {
  std::error_code absent;
  if (std::filesystem::equivalent(modelFileOf(model), out, absent)) {
    throw InputError(str("converting would replace ", model, " itself. Choose another name for the result."));
  }
  const auto wanted = dtype.empty() ? std::nullopt : std::optional(nd::parseDataType(dtype));
  openModel(model)->save(out, wanted);
  console.note(str("Wrote ", out));
}

}  // namespace dl4cpp::cli
