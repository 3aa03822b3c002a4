#include "dl4cpp/run/compare.h"

#include "commands/commands.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/run/folder.h"
#include "outputs.h"

namespace dl4cpp::cli {

void CompareCommand::run(Console& console) const {
  if (!out.empty() && out.extension() != ".html") throw InputError({out}, "the name of a page must end in .html.");
  requireHarmless(out, runs);
  const eval::Comparison comparison = run::compare(runs);
  console.print(comparison.stats());
  const std::filesystem::path page =
      out.empty() ? run::makeNextFolder(kRunsFolder, "comparison") / "comparison.html" : out;
  writeFile(page, comparison.html());
  console.note(str("The comparison is ", page));
}

}  // namespace dl4cpp::cli
