#include "commands/commands.h"

namespace dl4cpp::cli {

void SchemaCommand::run(Console& console) const { console.out() << toJson(run::Config::jsonSchema()); }

}  // namespace dl4cpp::cli
