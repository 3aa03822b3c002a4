#include "commands/commands.h"
#include "model/experiment.h"
#include "model/fitting.h"
#include "model/model.h"
#include "model/reports.h"
#include "train/run_folder.h"

namespace dl4cpp::cli {

void EvaluateCommand::run(Console& console) const {
  if (!out.empty() && RunFolder::holdsRun(out) && std::filesystem::exists(out / RunFolder::kReport)) {
    throw InputError(str(out, " holds a run, whose own report would be replaced. Choose another --out."));
  }
  const nn::ComputationGraph network = openNetwork(model);
  const data::Preprocessing preprocessing = preprocessingOf(network);
  const data::Part examples =
      openExamples(preprocessing, data, {.dtype = batchTypeFor(network.dataType()), .warn = console.warner()});

  eval::Report report = reportOn(network, preprocessing, examples);
  console.out() << report.stats() << std::flush;
  const std::filesystem::path folder = out.empty() ? RunFolder::defaultFor("evaluation", /*existing=*/false) : out;
  report.title = model.string();
  report.facts.emplace_back("Evaluated on", str(counted(examples.examples, "example"), " of ", data));
  report.write(folder);
  console.note(str("The report is ", folder / RunFolder::kReport));
}

}  // namespace dl4cpp::cli
