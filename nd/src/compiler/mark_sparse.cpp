#include <algorithm>

#include "compiler/ir.h"

namespace dl4cpp::nd::compiler {
namespace {

bool isOneOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op->name) > 0;
}

}  // namespace

void markSparse(Dataflow& flow) {
  std::vector<bool> sparse(flow.values.size());
  for (Node& node : flow.nodes) {
    const auto isSparse = [&](size_t input) { return sparse[node.inputs[input]]; };
    if (isOneOf(node, {"linear", "convolution_adjoint"}) && isSparse(0)) node.attributes.set({"sparse", true});
    if (isOneOf(node, {"linear_weight_gradient"}) && isSparse(1)) node.attributes.set({"sparse", true});

    const bool makesZeros = isOneOf(node, {"relu", "relu_gradient", "max_pool_gradient"});
    const bool keepsZeros = ((node.op->view || isOneOf(node, {"minimum"})) && isSparse(0)) ||
                            (isOneOf(node, {"mul"}) && (isSparse(0) || isSparse(1)));
    if (makesZeros || keepsZeros) sparse[node.outputs[0]] = true;
  }
}

}  // namespace dl4cpp::nd::compiler
