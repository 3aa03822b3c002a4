#include "cpu/fast_kernel.h"
#include "cpu/passes/passes.h"

namespace dl4cpp::nd::cpu {

void markSparse(compiler::Dataflow& flow) {
  std::vector<bool> sparse(flow.values.size());
  for (compiler::Node& node : flow.nodes) {
    const auto isSparse = [&](size_t input) -> bool { return sparse[node.inputs[input]]; };
    const FastKernel* kernel = findFastKernel(*node.op);
    node.isSparse = kernel && kernel->sparseInput && isSparse(*kernel->sparseInput);

    const OpTraits& traits = node.op->traits;
    const bool preserves = node.op->view || traits.sparsity == Sparsity::Preserves;
    sparse[node.outputs[0]] =
        traits.sparsity == Sparsity::Creates || (preserves && (isSparse(0) || (traits.commutative && isSparse(1))));
  }
}

}  // namespace dl4cpp::nd::cpu
