#include "commands/commands.h"
#include "dl4cpp/run/folder.h"

namespace dl4cpp::cli {
namespace {

/// A report is handed on, so it does not say where things lay.
std::string nameOf(const std::filesystem::path& path) {
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

}  // namespace

void EvaluateCommand::run(Console& console) const {
  if (!out.empty() && run::holdsRun(out) && std::filesystem::exists(out / run::kReportFile)) {
    throw InputError(str(out, " holds a run, whose own report would be replaced. Choose another --out."));
  }
  const std::optional<run::Config> config = data.config();
  const run::Model opened = model.open(config);
  const run::ReadOptions options{.encoding = data.encoding, .observer = &console};
  eval::Report report = config ? opened.evaluate(*config, options) : opened.evaluate(data.file(), options);
  console.print(report.stats() + report.conclusion());

  const std::filesystem::path folder = out.empty() ? run::makeNextFolder(kRunsFolder, "evaluation") : out;
  report.title = nameOf(model.path);
  report.facts.emplace_back("Evaluated on", str(counted(report.examples(), "example"), " of ", nameOf(data.path)));
  report.write(folder);
  console.note(str("The report is ", folder / run::kReportFile));
}

}  // namespace dl4cpp::cli
