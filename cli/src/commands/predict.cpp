#include <cerrno>
#include <fstream>

#include "commands/commands.h"
#include "dl4cpp/core/file.h"
#include "model/examples.h"
#include "model/layout.h"
#include "model/model.h"
#include "model/prediction_table.h"

namespace dl4cpp::cli {

void PredictCommand::run(Console& console) const {
  for (const std::filesystem::path& input : {modelFileOf(model), data}) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, out, absent))
      throw InputError(str("--out would replace the input ", input, '.'));
  }
  const nn::ComputationGraph network = openNetwork(model);
  const auto [preprocessing, examples] = Examples::open(network, data, Examples::Labels::Ignored, console);

  const auto write = [&](std::ostream& stream) {
    PredictionTable table(stream, preprocessing);
    while (stream && examples.batches->hasNext()) {
      const auto [batch, outputs] = answer(network, preprocessing, examples.batches->next());
      table.add(batch, outputs);
    }
  };
  if (out.empty()) {
    write(console.out());
    return;
  }
  writeFileWith(out, [&](const std::filesystem::path& temporary) {
    std::ofstream stream(temporary, std::ios::binary);
    write(stream);
    stream.close();
    if (!stream) throw IoError(str("cannot write ", out, ": ", std::generic_category().message(errno), '.'));
  });
  console.note(str("Wrote the predictions for ", counted(examples.examples, "example"), " to ", out));
}

}  // namespace dl4cpp::cli
