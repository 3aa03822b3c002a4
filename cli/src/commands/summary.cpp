#include "commands/commands.h"
#include "dl4cpp/run/benchmark.h"

namespace dl4cpp::cli {

void SummaryCommand::run(Console& console) const {
  if (run::Model::isModel(model.path)) {
    if (!settings.empty()) throw InputError(str("--set changes a config, but ", model.path, " is a model."));
    console.out() << model.open().summary();
    return;
  }
  if (!model.signature.empty()) throw InputError(str("--signature is for a model, but ", model.path, " is a config."));
  console.out() << run::summary(run::Config::read(model.path, overridesOf(settings)), &console);
}

}  // namespace dl4cpp::cli
