#include "commands/commands.h"

namespace dl4cpp::cli {

void SchemaCommand::run(Console& console) const { console.print(toJson(run::Config::jsonSchema())); }

}  // namespace dl4cpp::cli
