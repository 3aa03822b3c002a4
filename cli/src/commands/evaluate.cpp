#include "commands/commands.h"
#include "model/examples.h"
#include "model/model.h"
#include "model/reports.h"
#include "train/run_folder.h"

namespace dl4cpp::cli {

void EvaluateCommand::run(Console& console) const {
  if (!out.empty() && RunFolder::holdsRun(out) && std::filesystem::exists(out / RunFolder::kReport)) {
    throw InputError(str(out, " holds a run, whose own report would be replaced. Choose another --out."));
  }
  const nn::ComputationGraph network = openNetwork(model);
  const auto [preprocessing, examples] = Examples::open(network, data, Examples::Labels::Needed, console);

  eval::Report report = reportOn(network, preprocessing, examples);
  console.out() << report.stats() << std::flush;
  const std::filesystem::path folder = out.empty() ? RunFolder::defaultFor("evaluation", /*existing=*/false) : out;
  report.title = model.string();
  report.facts.emplace_back("Evaluated on", str(counted(examples.examples, "example"), " of ", data));
  report.write(folder);
  console.note(str("The report is ", folder / RunFolder::kReport));
}

}  // namespace dl4cpp::cli
