#include "commands/commands.h"
#include "outputs.h"

namespace dl4cpp::cli {

void ConvertCommand::run(Console& console) const {
  requireHarmless(out, model.files());
  const run::Model opened = model.open();
  const run::Model converted = dtype.empty() ? opened : opened.convertDataType(nd::parseDataType(dtype));
  if (bare && out.extension() != ".onnx") throw InputError("--bare is for ONNX, so end the name in .onnx.");
  if (out.extension() == ".zip" && converted.network() != nullptr) {
    for (const std::string& difference : converted.saveDl4j(out)) console.onWarning(difference);
  } else {
    bare ? converted.saveOnnx(out, {.bare = true}) : converted.save(out);
  }
  for (const data::OutputSignature& output : converted.signature().outputs) {
    if (!bare || !output.temperature) continue;
    console.onWarning(
        str("the bare network is not calibrated. For the probabilities that `predict` gives, divide the logits of ",
            quote(output.name), " by ", *output.temperature, '.'));
  }
  console.note(str("Wrote ", out));
}

}  // namespace dl4cpp::cli
