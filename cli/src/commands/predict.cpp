#include <cerrno>
#include <fstream>

#include "commands/commands.h"
#include "config/files.h"
#include "dl4cpp/core/file.h"
#include "model/examples.h"
#include "model/layout.h"
#include "model/model.h"
#include "model/prediction_table.h"
#include "outputs.h"

namespace dl4cpp::cli {
namespace {

void requireReplaceable(const PredictCommand& command) {
  std::vector inputs{modelFileOf(command.model), command.data};
  if (Examples::isConfig(command.data)) {
    const data::DataConfig config = RunConfig::read(command.data).data.value_or(data::DataConfig());
    for (const auto& source : {config.train, config.validation, config.test}) {
      for (const std::filesystem::path& path : pathsOf(source)) inputs.push_back(path);
    }
  }
  requireHarmless(command.out, inputs);
  // Such as the labels that lie beside an array.
  if (std::filesystem::is_regular_file(command.out) &&
      readFileStart(command.out, 256).find('\0') != std::string::npos) {
    throw InputError(str("writing ", command.out, " would replace a file that is not CSV. Choose another name."));
  }
}

}  // namespace

void PredictCommand::run(Console& console) const {
  if (!isStandardOutput(out)) requireReplaceable(*this);
  const nn::ComputationGraph network = openNetwork(model);
  const auto [preprocessing, examples] = Examples::open(network, data, Examples::Labels::Ignored, console);

  const auto write = [&](std::ostream& stream) {
    PredictionTable table(stream, preprocessing);
    while (stream && examples.batches->hasNext()) {
      const auto [batch, outputs] = answer(network, preprocessing, examples.batches->next());
      table.add(batch, outputs);
    }
  };
  if (isStandardOutput(out)) {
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
