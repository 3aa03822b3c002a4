#include "commands/commands.h"
#include "dl4cpp/run/benchmark.h"

namespace dl4cpp::cli {

void SummaryCommand::run(Console& console) const {
  if (run::Model::isModel(model.path)) {
    if (!settings.empty()) throw InputError(str("--set changes a config, but ", model.path, " is a model."));
    return console.print(model.open().summary());
  }
  if (model.statesFacts())
    throw InputError(str("--signature and its short forms are for a model, but ", model.path, " is a config."));
  console.print(
      run::summary(withModelFetched(run::Config::read(model.path, overridesOf(settings)), console), &console));
}

}  // namespace dl4cpp::cli
