#include <algorithm>

#include "cpu/fast_kernel.h"
#include "cpu/passes/passes.h"

namespace dl4cpp::nd::cpu {

void markSparse(compiler::Dataflow& flow) {
  std::vector<double> densities(flow.values.size(), 1);
  for (compiler::Node& node : flow.nodes) {
    const auto densityOf = [&](size_t input) { return densities[node.inputs[input]]; };
    const auto sizeOf = [&](size_t input) {
      return static_cast<double>(elementCount(flow.values[node.inputs[input]].spec.shape));
    };
    const auto isZero = [&](size_t input) {
      const Trace::Value& value = flow.values[node.inputs[input]];
      return value.source == Trace::Source::Constant && value.spec.shape.empty() && value.array.item() == 0;
    };
    const FastKernel* kernel = findFastKernel(*node.op);
    if (kernel && kernel->sparseInput) node.density = densityOf(*kernel->sparseInput);

    const OpTraits& traits = node.op->traits;
    double& density = densities[node.outputs[0]];
    if (traits.sparsity == Sparsity::Creates) {
      density = std::min(0.5, densityOf(0));
    } else if (traits.sparsity == Sparsity::Selects) {
      density = sizeOf(1) / std::max(sizeOf(0), 1.0);
    } else if (traits.sparsity == Sparsity::Preserves || node.op->view) {
      density = std::min(densityOf(0), traits.commutative ? densityOf(1) : 1);
    } else if (node.op->name == "select" && isZero(2)) {
      density = densityOf(1);  // This is a mask.
    }
  }
}

}  // namespace dl4cpp::nd::cpu
