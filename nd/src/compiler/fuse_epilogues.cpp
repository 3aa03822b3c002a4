#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {

void fuseEpilogues(Dataflow& /*flow*/) {}

}  // namespace dl4cpp::nd::compiler
