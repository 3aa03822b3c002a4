#include <cerrno>
#include <fstream>
#include <sstream>

#include "commands/commands.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/run/prediction_csv.h"
#include "outputs.h"

namespace dl4cpp::cli {
namespace {

void requireReplaceable(const PredictCommand& command, const std::optional<run::Config>& config) {
  std::vector inputs = command.model.files();
  inputs.push_back(command.data.path);
  if (config) std::ranges::copy(config->dataFiles(), std::back_inserter(inputs));
  requireHarmless(command.out, inputs);
  // The labels that lie beside an array are an input too, though nothing names them.
  if (std::filesystem::is_regular_file(command.out) && !startsAsText(command.out)) {
    throw InputError(str("writing ", command.out, " would replace a file that is not CSV. Choose another name."));
  }
}

}  // namespace

void PredictCommand::run(Console& console) const {
  const std::optional<run::Config> config = data.config();
  if (!isStandardOutput(out)) requireReplaceable(*this, config);
  const run::Model opened = layer.empty() ? model.open(config) : model.open(config).withOutput(layer);

  int64_t examples = 0;
  const auto predict = [&](const std::function<void(const std::string&)>& write) {
    std::ostringstream rows;
    run::PredictionCsv csv(rows, data.path.is_absolute() ? data.path.parent_path() : ".");
    const auto add = [&](const data::Predictions& batch) {
      csv.add(batch);
      examples += batch.size();
      write(rows.str());
      rows.str({});
    };
    const run::ReadOptions options{.encoding = data.encoding, .observer = &console};
    config ? opened.predictBatches(*config, add, options) : opened.predictBatches(data.path, add, options);
  };
  if (isStandardOutput(out)) return predict([&](const std::string& text) { console.print(text, /*exact=*/true); });
  writeFileWith(out, [&](const std::filesystem::path& temporary) {
    std::ofstream stream(temporary, std::ios::binary);
    predict([&](const std::string& text) {
      if (stream << text << std::flush) return;
      throw IoError(str("cannot write ", out, ": ", std::generic_category().message(errno), '.'));
    });
  });
  console.note(str("Wrote the predictions for ", counted(examples, "example"), " to ", out));
}

}  // namespace dl4cpp::cli
