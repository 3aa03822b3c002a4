#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

#include "commands/commands.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/run/prediction_writer.h"
#include "outputs.h"

namespace dl4cpp::cli {
namespace {

void requireReplaceable(const PredictCommand& command, const std::optional<run::Config>& config) {
  std::vector inputs = command.model.files();
  inputs.push_back(command.data.path);
  if (config) std::ranges::copy(config->dataFiles(), std::back_inserter(inputs));
  requireHarmless(command.out, inputs);
  if (!std::filesystem::is_regular_file(command.out)) return;
  // Any other file may be someone's data, such as the labels that lie beside an array.
  const std::string start = readFileStart(command.out, 1 << 16);
  if (!start.empty() && start.substr(0, start.find('\n')).find("prediction") == std::string::npos) {
    throw InputError(
        str("writing ", command.out, " would replace a file that holds no predictions. Choose another name."));
  }
}

bool endsAsJsonLines(const std::filesystem::path& file) {
  return file.extension() == ".jsonl" || file.extension() == ".ndjson";
}

}  // namespace

void PredictCommand::run(Console& console) const {
  const std::optional<run::Config> config = data.config();
  if (!isStandardOutput(out)) requireReplaceable(*this, config);
  const run::Model opened = layer.empty() ? model.open(config) : model.open(config).withOutput(layer);

  int64_t examples = 0;
  const auto predictEach = [&](const std::function<void(const data::Predictions&)>& take) {
    const auto add = [&](const data::Predictions& batch) {
      examples += batch.size();
      take(batch);
    };
    const run::ReadOptions options{.encoding = data.encoding, .observer = &console, .keep = keep, .future = future};
    config ? opened.predictBatches(*config, add, options) : opened.predictBatches(data.file(), add, options);
  };

  const data::Signature& signature = opened.signature();
  if (!signature.outputs.empty() && !signature.outputs[0].maskColors.empty()) {
    if (isStandardOutput(out)) throw InputError("the model predicts masks. Name a folder for them with --out.");
    predictEach([&](const data::Predictions& batch) { run::writeMasks(batch, signature, data.path, out); });
    return console.note(str("Wrote ", counted(examples, "mask"), " to ", out));
  }

  const auto predict = [&](const std::function<void(const std::string&)>& write) {
    using enum run::PredictionWriter::Format;
    std::ostringstream rows;
    run::PredictionWriter writer(
        rows, {.format = format == "jsonl" || (format.empty() && endsAsJsonLines(out)) ? JsonLines : Csv,
               .keep = keep,
               .rowPerStep = future,
               .root = data.path.is_absolute() ? data.path.parent_path() : "."});
    predictEach([&](const data::Predictions& batch) {
      writer.add(batch);
      write(rows.str());
      rows.str({});
    });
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
